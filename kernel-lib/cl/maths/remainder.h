// fmod, remainder and remquo. All are exact.

// Divides magnitudes whose quotient is below 2^FRACTION_BITS, and gives the remainder.
static inline real divide_once(real a, real b, private real *quotient) {
    real estimate = __trunc(a / b), rest = __fma(-estimate, b, a);
    bool overshot = rest < 0;
    *quotient = pick(overshot, estimate - 1, estimate);
    return pick(a < b, a, pick(overshot, rest + b, rest));
}

// Reduces `a` modulo `256 b`, which keeps the low bits of the quotient that remquo reports.
real NAME(shrink_dividend_cold)(real a, real b) {
    const real stride = BY_TYPE(0x1p20f, 0x1p48);
    real smallest = 256 * b, divisor = smallest, quotient;
    while (divisor * stride < a) divisor *= stride;
    for (; divisor >= smallest; divisor *= 1 / stride) a = divide_once(a, divisor, &quotient);
    return a;
}

static inline real divide_magnitudes(real a, real b, private real *quotient) {
    if ((a > b * (INTEGRAL / 2)) & (b > 0) & (a < INF)) a = NAME(shrink_dividend_cold)(a, b);
    return divide_once(a, b, quotient);
}

real NAME(fmod)(real x, real y) {
    real quotient;
    return flip(divide_magnitudes(__fabs(x), __fabs(y), &quotient), sign_of(x));
}

real NAME(remquo)(real x, real y, private int *low_quotient) {
    real b = __fabs(y), quotient, rest = divide_magnitudes(__fabs(x), b, &quotient);
    bool round_up = (rest > b - rest) | ((rest == b - rest) & is_odd(quotient));
    quotient = pick(round_up, quotient + 1, quotient);
    real low = quotient - 128 * __floor(quotient * K(0x1p-7));
    *low_quotient = (int)flip(low, sign_of(x) ^ sign_of(y));
    return flip(pick(round_up, rest - b, rest), sign_of(x));
}

real NAME(remainder)(real x, real y) {
    int low_quotient;
    return NAME(remquo)(x, y, &low_quotient);
}
