// The common functions.

real NAME(clamp)(real x, real low, real high) {
    return NAME(fmin)(NAME(fmax)(x, low), high);
}

real NAME(degrees)(real angle) {
    return angle * DEGREES_PER_RADIAN;
}

real NAME(radians)(real angle) {
    return angle * RADIANS_PER_DEGREE;
}

real NAME(mix)(real x, real y, real blend) {
    return __mul_add(y - x, blend, x);
}

real NAME(step)(real edge, real x) {
    return pick(x < edge, 0, 1);
}

real NAME(smoothstep)(real low, real high, real x) {
    real t = NAME(clamp)((x - low) / (high - low), 0, 1);
    return t * t * __mul_add(t, K(-2.0), K(3.0));
}

real NAME(sign)(real x) {
    return pick(__fabs(x) > 0, flip(1, sign_of(x)), pick(x == 0, x, 0));
}
