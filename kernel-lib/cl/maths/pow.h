// Powers and roots.

// `exp(y log(x))`, which is NaN wherever that product is.
static inline real power(real x, Pair y) {
    Pair logarithm = log_pair(x), product = exact_product(y.high, logarithm.high);
    product.low = __mul_add(y.high, logarithm.low, __mul_add(y.low, logarithm.high, product.low));
    return exp_of_pair(product, 0);
}

// A power as `factor` times a positive finite number, given by its `continued_bits`, to the finite power `y`.
typedef struct {
    word bits;
    real y, factor;
} Power;

// Unless the arguments are `ordinary`, the power is `factor`: alone if it is `settled`, or else times `|x|^y`.
static inline Power special_power(real x, real y, bool ordinary, bool settled, real factor) {
    word bits = pick_word(settled, as_word(K(1.0)), continued_bits(__fabs(x)));
    real exponent = pick(settled, 0, y);
    return (Power){pick_word(ordinary, as_word(x), bits), pick(ordinary, y, exponent), pick(ordinary, 1, factor)};
}

static inline bool is_regular_power(real a, real y) {
    return (a > 0) & (a < INF) & (__fabs(y) < INF);
}

// What `a^y` tends to, where `a` is zero or either is infinite.
static inline real power_limit(real a, real y) {
    real growth = (a - 1) * y;
    return pick(growth > 0, INF, pick(growth < 0, 0, QUIET_NAN));
}

static inline Power plan_powr(real x, real y) {
    bool settled = !is_regular_power(x, y);
    real factor = pick(x < 0, QUIET_NAN, pick(settled, power_limit(x, y), 1));
    return special_power(x, y, is_positive_normal(x) & (__fabs(y) < INF), settled, factor);
}

static inline Power plan_pow(real x, real y) {
    real a = __fabs(x);
    bool settled = !is_regular_power(a, y), integer = __rint(y) == y;
    real factor = pick(!settled | (a == 1) | (y == 0), 1, power_limit(a, y));
    factor = pick(integer & is_odd(y), flip(factor, sign_of(x)), factor);
    factor = pick(!integer & (x < 0) & (a < INF), QUIET_NAN, factor);
    // With a constant exponent of two, everything else folds away.
    bool ordinary = is_positive_normal(x) & (__fabs(y) < INF) & (y != 2);
    return special_power(x, y, ordinary, settled | (y == 2), pick(y == 2, x * x, factor));
}

static inline real evaluate_power(Power plan) {
    Pair logarithm = log_pair_of_bits(plan.bits), product = exact_product(plan.y, logarithm.high);
    product.low = __mul_add(plan.y, logarithm.low, product.low);
    return exp_of_pair(product, 0) * plan.factor;
}

real NAME(powr)(real x, real y) {
    return evaluate_power(plan_powr(x, y));
}

real NAME(pow)(real x, real y) {
    return evaluate_power(plan_pow(x, y));
}

real NAME(pown)(real x, int n) {
    // A float holds only the leading bits of a large `n`.
    real high = n, low = BY_TYPE((real)(n & 255) - (high - (real)(n & ~255)), 0);
    real magnitude = power(__fabs(x), (Pair){high, low});
    real result = pick((n & 1) != 0, flip(magnitude, sign_of(x)), magnitude);
    return pick(n == 2, x * x, pick(n == 0, 1, result));
}

real NAME(rootn)(real x, int n) {
    real degree = n, inverse = 1 / degree;
    real magnitude = power(__fabs(x), (Pair){inverse, __fma(-inverse, degree, K(1.0)) * inverse});
    real even_root = pick((n == 0) | (x < 0), QUIET_NAN, magnitude);
    return pick((n & 1) != 0, flip(magnitude, sign_of(x)), even_root);
}

static inline real refine_cbrt(real root, real cube) {
    return __mul_add(cube / (root * root) - root, 1 / K(3.0), root);
}

real NAME(cbrt)(real x) {
    real e, mantissa = 1 + split_bits(continued_bits(__fabs(x)), SPLIT_OFFSET, &e);
    real rounded = __mul_add(e - 1, 1 / K(3.0), ROUNDER + BIAS);
    real spare = __mul_add(rounded - (ROUNDER + BIAS), K(-3.0), e);
    real cube = mantissa * __greater(2 * spare, K(1.0));
    real seed = cbrt_seed(mantissa) * pick(spare == 0, 1, pick(spare == 1, CBRT_2, CBRT_4));
    real root = refine_cbrt(seed, cube);
#if PRECISION == 64
    root = refine_cbrt(root, cube);
#endif
    real result = root * as_real(as_word(rounded) << FRACTION_BITS | sign_of(x));
    return pick((x != 0) & (__fabs(x) < INF), result, x);
}

// A power of two that brings the square of `magnitude`, and of anything that matters beside it, into range.
static inline real squaring_scale(real magnitude) {
    const real large = BY_TYPE(0x1p50f, 0x1p480), step = BY_TYPE(0x1p100f, 0x1p600);
    return pick(magnitude > large, 1 / step, pick(magnitude < 1 / large, step, 1));
}

static inline real invert_power_of_two(real x) {
    return as_real(2 * as_word(K(1.0)) - as_word(x));
}

real NAME(hypot)(real x, real y) {
    real a = __fabs(x), b = __fabs(y), factor = squaring_scale(__greater(a, b));
    x *= factor;
    y *= factor;
    return pick((a == INF) | (b == INF), INF, __sqrt(__mul_add(x, x, y * y)) * invert_power_of_two(factor));
}
