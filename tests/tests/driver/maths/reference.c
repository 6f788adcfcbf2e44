// Reference values for the maths built-ins, from the C library's long double functions, which Rust cannot
// call. The test that loads this file compiles it.

#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must be wider than double");

typedef long double wide;

static wide sin_pi(wide x) {
    wide n = rintl(x), sine = sinl((x - n) * M_PIl);
    return x == n && isfinite(x) ? copysignl(0, x) : fmodl(n, 2) != 0 ? -sine : sine;
}

static wide cos_pi(wide x) {
    wide n = rintl(x), cosine = sinl((0.5L - fabsl(x - n)) * M_PIl);
    return fmodl(n, 2) != 0 ? 0 - cosine : cosine;
}

static wide positive_power(wide x, wide y) {
    int undefined = x < 0 || isnan(x) || isnan(y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
    return undefined ? NAN : powl(fabsl(x), y);
}

static wide root(wide x, wide n) {
    if (fmodl(n, 2) != 0) return copysignl(powl(fabsl(x), 1 / n), x);
    return n == 0 || x < 0 ? NAN : powl(fabsl(x), 1 / n);
}

static wide fraction(wide x) {
    return x == 0 || isinf(x) ? copysignl(0, x) : x - floorl(x);
}

static wide mantissa(wide x) {
    int exponent;
    return frexpl(x, &exponent);
}

#define FUNCTIONS(X)                                                                                       \
    X(acos, acosl(x)) X(acosh, acoshl(x)) X(acospi, acosl(x) / M_PIl) X(asin, asinl(x))                    \
    X(asinh, asinhl(x)) X(asinpi, asinl(x) / M_PIl) X(atan, atanl(x)) X(atan2, atan2l(x, y))               \
    X(atan2pi, atan2l(x, y) / M_PIl) X(atanh, atanhl(x)) X(atanpi, atanl(x) / M_PIl) X(cbrt, cbrtl(x))     \
    X(ceil, ceill(x)) X(copysign, copysignl(x, y)) X(cos, cosl(x)) X(cosh, coshl(x)) X(cospi, cos_pi(x))   \
    X(degrees, x * 180 / M_PIl) X(divide, x / y) X(erf, erfl(x)) X(erfc, erfcl(x)) X(exp, expl(x))         \
    X(exp10, exp10l(x)) X(exp2, exp2l(x)) X(expm1, expm1l(x)) X(fabs, fabsl(x)) X(fdim, fdiml(x, y))       \
    X(floor, floorl(x)) X(fmax, fmaxl(x, y)) X(fmin, fminl(x, y)) X(fmod, fmodl(x, y))                     \
    X(fract, fraction(x)) X(frexp, mantissa(x)) X(hypot, hypotl(x, y))                                     \
    X(ldexp, ldexpl(x, (int)fminl(fmaxl(y, -5000), 5000))) X(lgamma, lgammal(x)) X(log, logl(x))           \
    X(log10, log10l(x)) X(log1p, log1pl(x)) X(log2, log2l(x)) X(logb, logbl(x))                            \
    X(maxmag, fabsl(x) > fabsl(y) ? x : fabsl(y) > fabsl(x) ? y : fmaxl(x, y))                             \
    X(minmag, fabsl(x) < fabsl(y) ? x : fabsl(y) < fabsl(x) ? y : fminl(x, y))                             \
    X(modf, modfl(x, &y)) X(pow, powl(x, y)) X(pown, powl(x, y)) X(powr, positive_power(x, y))             \
    X(radians, x * M_PIl / 180) X(recip, 1 / x) X(remainder, remainderl(x, y)) X(rint, rintl(x))           \
    X(rootn, root(x, y)) X(round, roundl(x)) X(rsqrt, 1 / sqrtl(x)) X(sin, sinl(x)) X(sinh, sinhl(x))      \
    X(sinpi, sin_pi(x)) X(sqrt, sqrtl(x)) X(tan, tanl(x)) X(tanh, tanhl(x)) X(tanpi, sin_pi(x) / cos_pi(x)) \
    X(tgamma, tgammal(x)) X(trunc, truncl(x))

typedef wide (*Reference)(wide, wide);

#define DEFINE(name, value) static wide reference_##name(wide x, wide y) { return value; }
FUNCTIONS(DEFINE)

Reference find_reference(const char *name) {
#define MATCH(candidate, value) if (strcmp(name, #candidate) == 0) return reference_##candidate;
    FUNCTIONS(MATCH)
    return NULL;
}

// The error of `actual` in units of the last place, for a type with that many significant bits and numbers
// below 2^max_exponent. Zeros, infinities and NaNs of the reference must match exactly.
double ulp_error(Reference reference, double x, double y, double actual, int bits, int max_exponent) {
    wide exact = reference(x, y), overflow = ldexpl(1, max_exponent);
    if (isnan(exact) || isnan(actual)) return isnan(exact) && isnan(actual) ? 0 : INFINITY;
    if (exact == 0 || isinf(exact)) return actual == exact && !signbit(actual) == !signbit(exact) ? 0 : INFINITY;
    exact = fminl(fmaxl(exact, -overflow), overflow);
    int exponent = ilogbl(exact), lowest = 2 - max_exponent, highest = max_exponent - 1;
    exponent = exponent < lowest ? lowest : exponent > highest ? highest : exponent;
    return ldexpl(fabsl(fminl(fmaxl(actual, -overflow), overflow) - exact), bits - 1 - exponent);
}
