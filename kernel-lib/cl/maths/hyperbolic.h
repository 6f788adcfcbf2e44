// Hyperbolic functions and their inverses.

// From here on, adding one to a square changes nothing.
#define SQUARE_SWAMPS_ONE BY_TYPE(0x1p13f, 0x1p28)

real NAME(sinh)(real x) {
    real a = __fabs(x), z = a * a, rising = exp_of_pair((Pair){a, 0}, 1);
    return flip(pick(a < 1, __mul_add(a * z, sinh_tail(z), a), rising - K(0.25) / rising), sign_of(x));
}

real NAME(cosh)(real x) {
    real rising = exp_of_pair((Pair){__fabs(x), 0}, 1);
    return rising + K(0.25) / rising;
}

real NAME(tanh)(real x) {
    real excess = expm1_moderate(2 * __lesser(K(20.0), __fabs(x)));
    return flip(excess / (excess + 2), sign_of(x));
}

real NAME(asinh)(real x) {
    real a = __fabs(x), near = a + a * a / (1 + __sqrt(__mul_add(a, a, K(1.0))));
    bool far = a > SQUARE_SWAMPS_ONE;
    return flip(log1p_doubled(pick(far, a - 1, near), pick(far, 1, 0)), sign_of(x));
}

real NAME(acosh)(real x) {
    real excess = x - 1, near = excess + __sqrt(__mul_add(excess, excess, 2 * excess));
    bool far = x > SQUARE_SWAMPS_ONE;
    return pick(x < 1, QUIET_NAN, log1p_doubled(pick(far, excess, near), pick(far, 1, 0)));
}

real NAME(atanh)(real x) {
    real a = __fabs(x), result = K(0.5) * log1p_doubled(2 * a / (1 - a), 0);
    return flip(pick(a > 1, QUIET_NAN, result), sign_of(x));
}
