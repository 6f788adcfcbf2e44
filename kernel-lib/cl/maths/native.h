// The shorter forms of functions. The relaxed_ ones meet the specification's limits for -cl-unsafe-math-optimizations
// and for the half_ functions, and give no denormals. Angles are reduced only the short way.

// The whole range of normal results needs 2^n to be rounded down.
float __relaxed_exp2_float(float x) {
    x = limit(x, -BIAS, BIAS + 1);
    float n = __floor(x), r = x - n;
    return __mul_add(r, fraction_exp2_tail(r), 1.0f) * as_float(as_uint(n + (ROUNDER + BIAS)) << FRACTION_BITS);
}

float __relaxed_exp_float(float x) {
    return __relaxed_exp2_float(x * LOG2_E);
}

float __relaxed_exp10_float(float x) {
    return __relaxed_exp2_float(x * LOG2_10);
}

static inline float relaxed_power(Power plan) {
    float e, f = split_bits(plan.bits, SPLIT_OFFSET, &e);
    return __relaxed_exp2_float(plan.y * __mul_add(log_correction(f, f), LOG2_E, e)) * plan.factor;
}

float __relaxed_pow_float(float x, float y) {
    return relaxed_power(plan_pow(x, y));
}

float __relaxed_powr_float(float x, float y) {
    return relaxed_power(plan_powr(x, y));
}

float __native_exp2_float(float x) {
    x = limit(x, -BIAS, BIAS + 1);
    float rounded = x + (ROUNDER + BIAS), r = x - (rounded - (ROUNDER + BIAS));
    return __mul_add(r, exp2_tail(r), 1.0f) * as_float(as_uint(rounded) << FRACTION_BITS);
}

float __native_exp_float(float x) {
    return __native_exp2_float(x * LOG2_E);
}

float __native_exp10_float(float x) {
    return __native_exp2_float(x * LOG2_10);
}

float __native_powr_float(float x, float y) {
    return __native_exp2_float(y * __log2_float(x));
}

// The limit keeps the result within [-1, 1] for angles too large to reduce.
static inline float native_sine(float x, uint phase) {
    uint quadrant;
    float r = reduce_angle(x, &quadrant);
    return sine_in_quadrant(limit(r, -1, 1), quadrant + phase);
}

float __native_sin_float(float x) {
    return native_sine(x, 0);
}

float __native_cos_float(float x) {
    return native_sine(x, 1);
}

float __native_sincos_float(float x, private float *cosine) {
    *cosine = native_sine(x, 1);
    return native_sine(x, 0);
}

float __native_tan_float(float x) {
    uint quadrant;
    float r = reduce_angle(x, &quadrant);
    return tangent_in_quadrant(r, quadrant);
}
