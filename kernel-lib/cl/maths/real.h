// The type `real`, which is float or double as PRECISION says, and small tools for its bits.
//
// Integer work on a double's bits keeps to additions, logic and unsigned shifts, since vector units before
// AVX-512 have no other 64-bit operations.

#if PRECISION == 32
typedef float real;
typedef uint word;
#define BY_TYPE(for_float, for_double) for_float
#define K(literal) literal##f
#define NAME(name) __##name##_float
#define as_real as_float
#define as_word as_uint
#else
typedef double real;
typedef ulong word;
#define BY_TYPE(for_float, for_double) for_double
#define K(literal) literal
#define NAME(name) __##name##_double
#define as_real as_double
#define as_word as_ulong
#endif

#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define SIGN_MASK ((word)1 << (PRECISION - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define MIN_NORMAL BY_TYPE(0x1p-126f, 0x1p-1022)
#define INF as_real((word)(2 * BIAS + 1) << FRACTION_BITS)
#define QUIET_NAN as_real((word)(4 * BIAS + 3) << (FRACTION_BITS - 1))

// From here on, every real is an integer.
#define INTEGRAL BY_TYPE(0x1p23f, 0x1p52)
// Adding this rounds a small number to an integer, and leaves that integer in the sum's low bits.
#define ROUNDER BY_TYPE(0x1.8p23f, 0x1.8p52)

// A number held as an unevaluated sum.
typedef struct {
    real high, low;
} Pair;

// Both values are computed first, so this is a select and never a branch.
static inline real pick(bool condition, real if_true, real if_false) {
    return condition ? if_true : if_false;
}

static inline word pick_word(bool condition, word if_true, word if_false) {
    return condition ? if_true : if_false;
}

// Selects on this and other tests for extreme numbers cost little: the wide tier moves their rare side out of line.
// Those on one condition should stand together, before any of their uses.
static inline bool is_positive_normal(real x) {
    return (x >= MIN_NORMAL) & (x < INF);
}

static inline word sign_of(real x) {
    return as_word(x) & SIGN_MASK;
}

static inline real flip(real x, word sign) {
    return as_real(as_word(x) ^ sign);
}

// NaN passes through.
static inline real limit(real x, real low, real high) {
    return __lesser(high, __greater(low, x));
}

static inline real power_of_two(int exponent) {
    return as_real((word)(uint)(exponent + BIAS) << FRACTION_BITS);
}

// Reads the exponent field of a positive number's bits as INTEGRAL plus that field, and subtracts `offset`.
static inline real exponent_of(word bits, real offset) {
    return as_real(bits >> FRACTION_BITS | as_word(INTEGRAL)) - offset;
}

#define EXPONENT_OFFSET (INTEGRAL + BIAS)

static inline bool is_odd(real integer) {
    real halved = K(0.5) * integer;
    return __rint(halved) != halved;
}

// Exact, if `larger` is zero or has at least the exponent of `smaller`.
static inline Pair ordered_sum(real larger, real smaller) {
    real high = larger + smaller;
    return (Pair){high, smaller - (high - larger)};
}

static inline Pair exact_product(real a, real b) {
    real high = a * b;
    return (Pair){high, __fma(a, b, -high)};
}
