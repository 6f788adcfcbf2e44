// The gamma function and its logarithm, in double. The float forms round these.
//
// Small arguments step down to the neighbourhood of one, large ones use Stirling's series, and negative
// ones are reflected.

#define STIRLING_FROM 12

// Gives gamma(a) / gamma(1 + f), where f is the distance from `a` to the nearest positive integer.
static inline double rising_product(double a, private double *f) {
    double product = 1;
    for (a -= 1; a > 0.5; a -= 1) product *= a;
    *f = a;
    return product;
}

static inline double stirling_rest(double a) {
    double inverse = 1 / a;
    return inverse * stirling_tail(inverse * inverse);
}

// The square root of gamma(a) over that of sqrt(2 pi / a), which stays finite further than gamma does.
static inline double stirling_root(double a) {
    Pair logarithm = log_pair(a), product = exact_product(a, logarithm.high - 1);
    Pair exponent = ordered_sum(product.high, __mul_add(a, logarithm.low, product.low) + stirling_rest(a));
    return exp_of_pair((Pair){0.5 * exponent.high, 0.5 * exponent.low}, 0);
}

static inline bool is_pole(double x) {
    return (x <= 0) & (__rint(x) == x);
}

double __tgamma_double(double x) {
    double a = __lesser(200.0, __fabs(x));
    if (a < 0.5) return 1 / (x * __mul_add(x, reciprocal_gamma_tail(x), 1.0));
    // gamma(a) is `first * second`.
    double first, second;
    if (a < STIRLING_FROM) {
        double f;
        first = rising_product(a, &f) / __mul_add(f, reciprocal_gamma_tail(f), 1.0);
        second = 1;
    } else {
        second = stirling_root(a);
        first = second * (SQRT_2PI / __sqrt(a));
    }
    if (x > 0) return first * second;
    return pick(is_pole(x), QUIET_NAN, PI / (__sinpi_double(x) * a * first) / second);
}

double __lgamma_r_double(double x, private int *sign) {
    double a = __fabs(x), sine = __sinpi_double(x), result;
    if (a < STIRLING_FROM) {
        double f, product = rising_product(a, &f);
        f = pick(a < 0.5, x, f);
        double logarithm = __log_double(pick(a < 0.5, a, product));
        result = pick(a < 0.5, -logarithm, logarithm) - __log1p_double(f * reciprocal_gamma_tail(f));
    } else {
        result = __mul_add(a - 0.5, __log_double(a) - 1, (HALF_LN_2PI - 0.5) + stirling_rest(a));
    }
    if (x <= -0.5) result = __log_double(PI / (a * __fabs(sine))) - result;
    *sign = (int)pick(is_pole(x) | (x != x), 0, pick((x < 0) & (sine < 0), -1, 1));
    return pick(is_pole(x), INF, result);
}

double __lgamma_double(double x) {
    int sign;
    return __lgamma_r_double(x, &sign);
}

float __tgamma_float(float x) {
    return __tgamma_double(x);
}

float __lgamma_r_float(float x, private int *sign) {
    return __lgamma_r_double(x, sign);
}

float __lgamma_float(float x) {
    return __lgamma_double(x);
}
