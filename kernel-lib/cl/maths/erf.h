// The error function and its complement.

real NAME(erf)(real x) {
    real a = __lesser(BY_TYPE(4.0f, 6.0), __fabs(x));
    real far = -expm1_moderate(erf_far(__greater(K(0.0), a - 1)));
    return flip(pick(a < 1, __mul_add(a, erf_near(a * a), a), far), sign_of(x));
}

real NAME(erfc)(real x) {
    real a = __lesser(BY_TYPE(10.25f, 28.0), __fabs(x)), divisor = a + 3;
    real upper_tail = erfc_scaled((a - 3) / divisor) / divisor * exp_of_pair(exact_product(a, -a), 0);
    return pick(x == 0, 1, pick(x < 0, 2 - upper_tail, upper_tail));
}
