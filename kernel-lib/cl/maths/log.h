// Logarithms. Each writes its argument as 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).

// Gives f, from the bits of a positive normal number.
static inline real split_bits(word bits, real offset, private real *e) {
    bits += as_word(K(1.0)) - as_word(SQRT_HALF);
    *e = exponent_of(bits, offset);
    return as_real((bits & FRACTION_MASK) + as_word(SQRT_HALF)) - 1;
}

static inline real split(real x, private real *e) {
    real offset;
    word bits = normalised_bits(x, &offset);
    return split_bits(bits, offset, e);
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
    return with_log_limits(x, __mul_add(e, LN_2, log_correction(f, f)));
}

real NAME(log2)(real x) {
    real e, f = split(x, &e);
    return with_log_limits(x, __mul_add(log_correction(f, f), LOG2_E, e));
}

real NAME(log10)(real x) {
    real e, f = split(x, &e);
    real low = __mul_add(log_correction(f, f), LOG10_E, e * LOG10_2_2);
    return with_log_limits(x, __mul_add(e, LOG10_2_1, low));
}

// `log1p(x) + doublings log(2)`.
static inline real log1p_doubled(real x, real doublings) {
    real sum = 1 + x, lost = (x - (sum - 1)) / sum;
    real e, f = split_bits(as_word(sum), EXPONENT_OFFSET - doublings, &e);
    real low = log_correction(f, __mul_add(e, LN_2_2, lost));
    return with_log_limits(sum, __mul_add(e, LN_2_1, f + low));
}

real NAME(log1p)(real x) {
    return pick(x == 0, x, log1p_doubled(x, 0));
}

// The logarithm with enough extra bits that any finite power of `x` can be made from it.
static inline Pair log_pair(real x) {
    real e, f = split(x, &e);
    real inverse = 1 / (2 + f), s = f * inverse, z = s * s;
    real s_low = __fma(-s, f, __mul_add(K(-2.0), s, f)) * inverse;
    Pair sum = ordered_sum(e * LN_2_1, 2 * s);
    real low = __mul_add(s_low, __mul_add(z, K(2.0), K(2.0)), __mul_add(e, LN_2_2, sum.low));
#if PRECISION == 32
    low = __mul_add(s * z, atanh_tail(z), low);
#else
    Pair cube = exact_product(s, z), term = exact_product(cube.high, TWO_THIRDS_1);
    low += __mul_add(__mul_add(s, __fma(s, s, -z), cube.low), TWO_THIRDS_1, term.low);
    sum = ordered_sum(sum.high, term.high);
    low = __mul_add(cube.high, __mul_add(z, atanh_far_tail(z), TWO_THIRDS_2), low + sum.low);
#endif
    sum = ordered_sum(sum.high, low);
    return (Pair){with_log_limits(x, sum.high), sum.low};
}
