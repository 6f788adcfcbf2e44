// Inverse trigonometric functions, in radians or in half turns.

static inline real in_unit(real radians, bool half_turns) {
    return pick(half_turns, radians * INVERSE_PI, radians);
}

// Angles are reflected after the change of unit, so that multiples of an eighth of a turn stay exact.
static inline real turn_less(real half_turn_count, real angle, bool half_turns) {
    real radians = 2 * half_turn_count * HALF_PI_1 - (angle - 2 * half_turn_count * HALF_PI_2);
    return pick(half_turns, half_turn_count - angle, radians);
}

// `asin(a)` up to one half. Beyond that it gives `acos(a) / 2`.
static inline real asin_folded(real a, bool half_turns) {
    bool near = a <= K(0.5);
    real z = pick(near, a * a, __mul_add(a, K(-0.5), K(0.5))), s = pick(near, a, __sqrt(z));
    return in_unit(__mul_add(s * z, asin_tail(z), s), half_turns);
}

static inline real arcsine(real x, bool half_turns) {
    real a = __fabs(x), angle = asin_folded(a, half_turns);
    return flip(pick(a <= K(0.5), angle, turn_less(K(0.5), 2 * angle, half_turns)), sign_of(x));
}

static inline real arccosine(real x, bool half_turns) {
    real a = __fabs(x), angle = asin_folded(a, half_turns);
    real far = pick(x < 0, turn_less(1, 2 * angle, half_turns), 2 * angle);
    return pick(a <= K(0.5), turn_less(K(0.5), flip(angle, sign_of(x)), half_turns), far);
}

// The angle of the point (b, a) in the first quadrant, given the smaller coordinate over the larger.
static inline real first_quadrant(real ratio, bool steep, bool half_turns) {
    real z = ratio * ratio, angle = __mul_add(ratio * z, atan_tail(z), ratio);
    angle = in_unit(pick(ratio == 1, PI / 4, angle), half_turns);
    return pick(steep, turn_less(K(0.5), angle, half_turns), angle);
}

static inline real arctangent(real x, bool half_turns) {
    real a = __fabs(x);
    return flip(first_quadrant(pick(a > 1, 1 / a, a), a > 1, half_turns), sign_of(x));
}

static inline real arctangent2(real y, real x, bool half_turns) {
    real a = __fabs(y), b = __fabs(x);
    bool steep = a > b;
    real ratio = pick(a == b, pick(a == 0, 0, 1), pick(steep, b, a) / pick(steep, a, b));
    real angle = first_quadrant(ratio, steep, half_turns);
    bool left = flip(1, sign_of(x)) < 0;
    return flip(pick(left, turn_less(1, angle, half_turns), angle), sign_of(y));
}

real NAME(asin)(real x) { return arcsine(x, false); }
real NAME(asinpi)(real x) { return arcsine(x, true); }
real NAME(acos)(real x) { return arccosine(x, false); }
real NAME(acospi)(real x) { return arccosine(x, true); }
real NAME(atan)(real x) { return arctangent(x, false); }
real NAME(atanpi)(real x) { return arctangent(x, true); }
real NAME(atan2)(real y, real x) { return arctangent2(y, x, false); }
real NAME(atan2pi)(real y, real x) { return arctangent2(y, x, true); }
