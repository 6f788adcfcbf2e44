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

// The angle of the point (larger, smaller). Past a sixteenth of a turn, the point is first turned back by an eighth.
static inline real first_octant(real smaller, real larger, bool half_turns) {
    bool turned = smaller > TAN_EIGHTH_PI * larger;
    real t = (smaller - pick(turned, larger, 0)) / (larger + pick(turned, smaller, 0)), z = t * t;
    return in_unit(__mul_add(t * z, atan_tail(z), t), half_turns) + pick(turned, pick(half_turns, K(0.25), PI / 4), 0);
}

// Where `reflects` holds, so many half turns less the angle.
static inline real reflected(bool reflects, real half_turn_count, real angle, bool half_turns) {
    return __fabs(pick(reflects, half_turn_count * pick(half_turns, 1, PI), 0) - angle);
}

static inline real arctangent(real x, bool half_turns) {
    real a = __fabs(x), angle = first_octant(__lesser(K(1.0), a), __greater(a, K(1.0)), half_turns);
    return flip(reflected(a > 1, K(0.5), angle, half_turns), sign_of(x));
}

static inline real arctangent2(real y, real x, bool half_turns) {
    // A NaN reaches one of the two.
    real a = __fabs(y), b = __fabs(x), smaller = __lesser(a, b), larger = __greater(b, a);

    // An extreme point moves towards the unit circle.
    const real extreme = BY_TYPE(0x1p100f, 0x1p900);
    real factor = pick(larger > 1, pick(larger == INF, 0, K(0.25)), K(0x1p60));
    real moved_smaller = pick((smaller == INF) & (larger == INF), 1, smaller * factor);
    real moved_larger = pick((larger == 0) | (larger == INF), 1, larger * factor);
    bool ordinary = (larger > 1 / extreme) & (larger < extreme);
    smaller = pick(ordinary, smaller, moved_smaller);
    larger = pick(ordinary, larger, moved_larger);

    real angle = reflected(a > b, K(0.5), first_octant(smaller, larger, half_turns), half_turns);
    bool left = BY_TYPE(as_int, as_long)(x) < 0;
    return flip(reflected(left, 1, angle, half_turns), sign_of(y));
}

real NAME(asin)(real x) { return arcsine(x, false); }
real NAME(asinpi)(real x) { return arcsine(x, true); }
real NAME(acos)(real x) { return arccosine(x, false); }
real NAME(acospi)(real x) { return arccosine(x, true); }
real NAME(atan)(real x) { return arctangent(x, false); }
real NAME(atanpi)(real x) { return arctangent(x, true); }
real NAME(atan2)(real y, real x) { return arctangent2(y, x, false); }
real NAME(atan2pi)(real y, real x) { return arctangent2(y, x, true); }
