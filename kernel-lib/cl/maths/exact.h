// Functions whose results are exact: rounding, comparison, and taking numbers apart.

real NAME(copysign)(real x, real y) {
    return flip(__fabs(x), sign_of(y));
}

real NAME(fmax)(real x, real y) {
    return pick(y != y, x, __greater(x, y));
}

real NAME(fmin)(real x, real y) {
    return pick(y != y, x, __lesser(x, y));
}

real NAME(maxmag)(real x, real y) {
    return pick(__fabs(x) > __fabs(y), x, pick(__fabs(y) > __fabs(x), y, NAME(fmax)(x, y)));
}

real NAME(minmag)(real x, real y) {
    return pick(__fabs(x) < __fabs(y), x, pick(__fabs(y) < __fabs(x), y, NAME(fmin)(x, y)));
}

real NAME(fdim)(real x, real y) {
    return pick(x <= y, 0, x - y);
}

real NAME(round)(real x) {
    // A full half would carry the largest number below one half up to one.
    real almost_half = as_real(as_word(K(0.5)) - 1);
    return __trunc(x + flip(almost_half, sign_of(x)));
}

real NAME(fract)(real x, private real *whole) {
    *whole = __floor(x);
    real fraction = __lesser(as_real(as_word(K(1.0)) - 1), x - *whole);
    return pick((x == 0) | (__fabs(x) == INF), as_real(sign_of(x)), fraction);
}

real NAME(modf)(real x, private real *whole) {
    *whole = __trunc(x);
    return NAME(copysign)(pick(__fabs(x) == INF, 0, x - *whole), x);
}

real NAME(nan)(word code) {
    return as_real(as_word(QUIET_NAN) | (code & FRACTION_MASK));
}

real NAME(nextafter)(real x, real y) {
    real outward = as_real(as_word(x) + 1), inward = as_real(as_word(x) - 1);
    real next = pick(flip(y, sign_of(x)) > __fabs(x), outward, inward);
    next = pick(x == 0, as_real(sign_of(y) | 1), next);
    return pick((x != x) | (y != y), x + y, pick(x == y, y, next));
}

static inline int limit_exponent(int exponent) {
    return min(max(exponent, 1 - BIAS), BIAS);
}

real NAME(ldexp)(real x, int exponent) {
    // The largest factor comes last: if an earlier product is rounded, the result is zero anyway.
    int last = limit_exponent(exponent), middle = limit_exponent(exponent - last);
    int first = limit_exponent(exponent - last - middle);
    return x * power_of_two(first) * power_of_two(middle) * power_of_two(last);
}

// Brings a positive denormal into the normal range, and gives the `offset` for `exponent_of`.
static inline word normalised_bits(real magnitude, private real *offset) {
    bool denormal = magnitude < MIN_NORMAL;
    *offset = pick(denormal, EXPONENT_OFFSET + FRACTION_BITS, EXPONENT_OFFSET);
    return as_word(pick(denormal, magnitude * INTEGRAL, magnitude));
}

// Gives `ordinary` if `x` is positive and finite, and otherwise what any logarithm of `x` is.
static inline real with_log_limits(real x, real ordinary) {
    return pick(x > 0, pick(x < INF, ordinary, x), pick(x == 0, -INF, QUIET_NAN));
}

real NAME(logb)(real x) {
    real offset;
    word bits = normalised_bits(__fabs(x), &offset);
    return with_log_limits(__fabs(x), exponent_of(bits, offset));
}

int NAME(ilogb)(real x) {
    // The conversion saturates to FP_ILOGB0 and INT_MAX.
    return (int)pick(x != x, INF, NAME(logb)(x));
}

real NAME(frexp)(real x, private int *exponent) {
    real offset;
    word bits = normalised_bits(__fabs(x), &offset);
    bool ordinary = (x != 0) & (__fabs(x) < INF);
    *exponent = (int)pick(ordinary, exponent_of(bits, offset - 1), 0);
    return pick(ordinary, as_real((bits & FRACTION_MASK) | as_word(K(0.5)) | sign_of(x)), x);
}
