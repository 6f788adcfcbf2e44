// The error function and its complement.

// Past the end of its interval the quotient rises above one, so large arguments give exactly one.
real NAME(erf)(real x) {
    const real end = BY_TYPE(4.25f, 6.25);
    x = limit(x, -end, end);
    return limit(x * erf_quotient(x * x), -1, 1);
}

real NAME(erfc)(real x) {
    real a = __lesser(BY_TYPE(10.25f, 28.0), __fabs(x)), divisor = a + 3;
    real upper_tail = erfc_scaled((a - 3) / divisor) / divisor * exp_of_pair(exact_product(a, -a), 0);
    return pick(x == 0, 1, pick(x < 0, 2 - upper_tail, upper_tail));
}
