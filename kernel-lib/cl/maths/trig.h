// Sine, cosine and tangent. An angle is a count of quarter turns, of which only the low bits matter, plus a
// rest within an eighth of a turn. The sine and cosine of one angle share all but their last steps.

// Up to here, three pieces of pi / 2 reduce an angle with full relative accuracy.
#define SHORT_REDUCTION_LIMIT BY_TYPE(0x1p17f, 0x1p36)

static inline real reduce_angle(real x, private word *quadrant) {
    real rounded = __mul_add(x, 2 * INVERSE_PI, ROUNDER), n = rounded - ROUNDER;
    *quadrant = as_word(rounded);
    return __fma(n, -HALF_PI_3, __fma(n, -HALF_PI_2, __fma(n, -HALF_PI_1, x)));
}

static inline real sine_in_quadrant(real r, word quadrant) {
    real z = r * r, sine = __mul_add(r * z, sin_tail(z), r), cosine = __mul_add(z, cos_tail(z), K(1.0));
    return flip(pick((quadrant & 1) == 0, sine, cosine), quadrant >> 1 << (PRECISION - 1));
}

static inline real tangent_in_quadrant(real r, word quadrant) {
    real z = r * r, tangent = __mul_add(r * z, tan_tail(z), r);
    return pick((quadrant & 1) == 0, tangent, -1 / tangent);
}

static constant double two_over_pi_digits[TWO_OVER_PI_DIGIT_COUNT] = {TWO_OVER_PI_DIGITS};

// `high + low` stays within about one half.
typedef struct {
    double whole, high, low;
} QuarterTurns;

static inline QuarterTurns add_quarter_turns(QuarterTurns sum, double term) {
    term -= 4 * __rint(0.25 * term);
    double high = sum.high + term, whole = __rint(high);
#if PRECISION == 64
    double from_term = high - sum.high;
    sum.low += (sum.high - (high - from_term)) + (term - from_term);
#endif
    return (QuarterTurns){sum.whole + whole, high - whole, sum.low};
}

// The sine of `a` plus `phase` quarter turns, for any positive `a`.
//
// Each product of a digit of 2 / pi and a short piece of `a` is exact, so whole turns drop out exactly.
real NAME(sine_cold)(real a, real phase) {
    QuarterTurns turns = {phase, 0, 0};
    double scaled = a;
    for (int i = 0; (i < TWO_OVER_PI_DIGIT_COUNT) & (scaled > BY_TYPE(0x1p-60, 0x1p-120)); i++) {
        scaled *= 0x1p-24;
#if PRECISION == 32
        turns = add_quarter_turns(turns, scaled * two_over_pi_digits[i]);
#else
        double leading = as_double(as_ulong(scaled) & ~0x7ffffffUL);
        turns = add_quarter_turns(turns, leading * two_over_pi_digits[i]);
        turns = add_quarter_turns(turns, (scaled - leading) * two_over_pi_digits[i]);
#endif
    }
    real r = __mul_add(turns.high, M_PI / 2, turns.low * (M_PI / 2));
    return sine_in_quadrant(r, as_word((real)turns.whole + ROUNDER));
}

static inline real sine_of_magnitude(real a, int phase) {
    word quadrant;
    real r = reduce_angle(a, &quadrant), result = sine_in_quadrant(r, quadrant + phase);
    if (a > SHORT_REDUCTION_LIMIT) result = NAME(sine_cold)(a, phase);
    return result;
}

real NAME(sin)(real x) {
    return flip(sine_of_magnitude(__fabs(x), 0), sign_of(x));
}

real NAME(cos)(real x) {
    return sine_of_magnitude(__fabs(x), 1);
}

real NAME(sincos)(real x, private real *cosine) {
    *cosine = NAME(cos)(x);
    return NAME(sin)(x);
}

real NAME(tan)(real x) {
    word quadrant;
    real a = __fabs(x), r = reduce_angle(a, &quadrant), result = tangent_in_quadrant(r, quadrant);
    if (a > SHORT_REDUCTION_LIMIT) result = NAME(sine_cold)(a, 0) / NAME(sine_cold)(a, 1);
    return flip(result, sign_of(x));
}

// Like `reduce_angle`, for an angle in half turns.
static inline real reduce_half_turns(real x, private word *quadrant) {
    real quarters = 2 * (x - 2 * __trunc(K(0.5) * x)), rounded = quarters + ROUNDER;
    real rest = quarters - (rounded - ROUNDER);
    *quadrant = as_word(rounded);
    return __mul_add(rest, HALF_PI_1, rest * HALF_PI_2);
}

// Adding zero makes a negative zero positive.
static inline real sine_of_half_turns(real a, int phase) {
    word quadrant;
    real r = reduce_half_turns(a, &quadrant);
    return sine_in_quadrant(r, quadrant + phase) + 0;
}

real NAME(sinpi)(real x) {
    return flip(sine_of_half_turns(__fabs(x), 0), sign_of(x));
}

real NAME(cospi)(real x) {
    return sine_of_half_turns(__fabs(x), 1);
}

real NAME(tanpi)(real x) {
    word quadrant;
    real r = reduce_half_turns(__fabs(x), &quadrant), result = tangent_in_quadrant(r, quadrant);
    // Zeros and poles are positive in the first half of each turn.
    real exact = flip(__fabs(result), quadrant >> 1 << (PRECISION - 1));
    return flip(pick(r == 0, exact, result), sign_of(x));
}
