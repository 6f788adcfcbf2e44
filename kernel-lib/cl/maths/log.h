// Logarithms. Each writes its argument as 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).

// The exponent is raised by this much, which leaves room below for those of denormals.
#define HEADROOM 64
#define SPLIT_OFFSET (EXPONENT_OFFSET + HEADROOM)

// The bits of a positive number, as if the exponent field went on below zero.
static inline word continued_bits(real a) {
    return pick_word(a < MIN_NORMAL, as_word(a * INTEGRAL) - ((word)FRACTION_BITS << FRACTION_BITS), as_word(a));
}

// Gives f, which is finite whatever the bits are.
static inline real split_bits(word bits, real offset, private real *e) {
    bits += as_word(K(1.0)) - as_word(SQRT_HALF) + ((word)HEADROOM << FRACTION_BITS);
    *e = exponent_of(bits, offset);
    return as_real((bits & FRACTION_MASK) + as_word(SQRT_HALF)) - 1;
}

// Unless `x` is positive and finite, `e` becomes what any logarithm of `x` is.
static inline real split(real x, private real *e) {
    real special = pick(x > 0, pick(x < INF, SPLIT_OFFSET + FRACTION_BITS, -INF), pick(x == 0, INF, QUIET_NAN));
    bool ordinary = is_positive_normal(x);
    real normal = pick(ordinary, x, x * INTEGRAL), offset = pick(ordinary, SPLIT_OFFSET, special);
    return split_bits(as_word(normal), offset, e);
}

// `log1p(f) - f + extra`.
static inline real log_correction(real f, real extra) {
#if PRECISION == 32
    return __mul_add(f * f, log_tail(f), extra);
#else
    // log1p(f) is 2 atanh(s), and 2 s is f - s f.
    real s = f / (2 + f), z = s * s;
    return __mul_add(s, __mul_add(z, atanh_tail(z), -f), extra);
#endif
}

real NAME(log)(real x) {
    real e, f = split(x, &e);
    return __mul_add(e, LN_2, log_correction(f, f));
}

real NAME(log2)(real x) {
    real e, f = split(x, &e);
    return __mul_add(log_correction(f, f), LOG2_E, e);
}

real NAME(log10)(real x) {
    real e, f = split(x, &e);
    return __mul_add(e, LOG10_2, log_correction(f, f) * LOG10_E);
}

// `log1p(x) + doublings log(2)`.
static inline real log1p_doubled(real x, real doublings) {
    real sum = 1 + x, lost = (x - (sum - 1)) / sum;
    real e, f = split_bits(as_word(sum), SPLIT_OFFSET - doublings, &e);
    real low = log_correction(f, __mul_add(e, LN_2_2, lost));
    return with_log_limits(sum, __mul_add(e, LN_2_1, f + low));
}

real NAME(log1p)(real x) {
    return pick(x == 0, x, log1p_doubled(x, 0));
}

// The logarithm of `continued_bits`, with enough extra bits that any finite power can be made from it.
static inline Pair log_pair_of_bits(word bits) {
    real e, f = split_bits(bits, SPLIT_OFFSET, &e);
    real inverse = 1 / (2 + f), s = f * inverse, z = s * s, twice = 2 * s;
    real s_low = __fma(-s, f, f - twice) * inverse;
    real high = __mul_add(e, LN_2_1, twice), lost = __mul_add(e, LN_2_1, -high) + twice;
    real low = __mul_add(s_low, __mul_add(z, K(2.0), K(2.0)), __mul_add(e, LN_2_2, lost));
#if PRECISION == 32
    low = __mul_add(s * z, atanh_tail(z), low);
#else
    Pair cube = exact_product(s, z);
    real linear = high;
    high = __fma(cube.high, TWO_THIRDS_1, linear);
    lost = __fma(cube.high, TWO_THIRDS_1, linear - high);
    low += __mul_add(__mul_add(s, __fma(s, s, -z), cube.low), TWO_THIRDS_1, lost);
    low = __mul_add(cube.high, __mul_add(z, atanh_far_tail(z), TWO_THIRDS_2), low);
#endif
    return ordered_sum(high, low);
}

static inline Pair log_pair(real x) {
    Pair logarithm = log_pair_of_bits(continued_bits(x));
    return (Pair){with_log_limits(x, logarithm.high), logarithm.low};
}
