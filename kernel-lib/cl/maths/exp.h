// Exponentials. Each splits its argument so that the result is 2^n times a number near one.

// Beyond these, exp gives zero or infinity. The upper one leaves room for sinh and cosh.
#define EXP_MIN BY_TYPE(-104.0f, -746.0)
#define EXP_MAX BY_TYPE(90.0f, 711.0)

// Like ROUNDER, but the sum's low bits are n plus the biases of two factors.
#define EXP_ROUNDER (ROUNDER + 2 * BIAS)

// Multiplies by 2^n in two steps, so that denormal and infinite results need no case of their own.
static inline real scale(real x, real rounded) {
    word first = as_word(rounded) >> 1 << FRACTION_BITS;
    word second = (as_word(rounded) << FRACTION_BITS) - first;
    return x * as_real(first) * as_real(second);
}

// Gives `x - n log(2)`. `rounded` becomes `n + EXP_ROUNDER`.
static inline real reduce_exp(real x, private real *rounded) {
    *rounded = __mul_add(x, LOG2_E, EXP_ROUNDER);
    real n = *rounded - EXP_ROUNDER;
    return __mul_add(n, -LN_2_2, __mul_add(n, -LN_2_1, x));
}

static inline real expm1_near_zero(real r) {
    return __mul_add(r * r, expm1_tail(r), r);
}

// `exp(x) / 2^halvings` to about one ULP, for functions that add errors of their own.
static inline real exp_of_pair(Pair x, real halvings) {
    real high = limit(x.high, EXP_MIN, EXP_MAX), rounded;
    real r = reduce_exp(high, &rounded) + pick(high == x.high, x.low, 0);
    return scale(1 + expm1_near_zero(r), rounded - halvings);
}

real NAME(exp)(real x) {
    real rounded, r = reduce_exp(limit(x, EXP_MIN, EXP_MAX), &rounded);
    return scale(__mul_add(r, exp_tail(r), K(1.0)), rounded);
}

real NAME(exp2)(real x) {
    x = limit(x, -BIAS - FRACTION_BITS - 1, BIAS + 1);
    real rounded = x + EXP_ROUNDER, r = x - (rounded - EXP_ROUNDER);
    return scale(__mul_add(r, exp2_tail(r), K(1.0)), rounded);
}

real NAME(exp10)(real x) {
    x = limit(x, BY_TYPE(-46, -324), BY_TYPE(39, 309));
    real rounded = __mul_add(x, LOG2_10, EXP_ROUNDER), n = rounded - EXP_ROUNDER;
    real r = __mul_add(n, -LOG10_2_2, __mul_add(n, -LOG10_2_1, x));
    return scale(__mul_add(r, exp10_tail(r), K(1.0)), rounded);
}

// For arguments whose 2^n is a normal number.
static inline real expm1_moderate(real x) {
    real rounded, r = reduce_exp(x, &rounded);
    real power = as_real((as_word(rounded) - BIAS) << FRACTION_BITS);
    return __mul_add(power, expm1_near_zero(r), power - 1);
}

real NAME(expm1)(real x) {
    real rounded, r = reduce_exp(limit(x, -40, BY_TYPE(89, 710)), &rounded);
    // Half of 2^n is finite whenever the result is.
    real power = as_real((as_word(rounded) - BIAS - 1) << FRACTION_BITS);
    real result = 2 * __mul_add(power, expm1_near_zero(r), power - K(0.5));
    return pick(__fabs(x) < K(0x1p-60), x, result);
}
