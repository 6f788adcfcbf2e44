// The native_ functions that are shorter than the full ones. They give up range: denormals are not
// handled, and angles are reduced only the short way.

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

static inline float native_logarithm(float x, float of_two, float of_e) {
    float e, f = split_bits(as_uint(x), EXPONENT_OFFSET, &e);
    return with_log_limits(x, __mul_add(e, of_two, log_correction(f, f) * of_e));
}

float __native_log_float(float x) {
    return native_logarithm(x, LN_2, 1);
}

float __native_log2_float(float x) {
    return native_logarithm(x, 1, LOG2_E);
}

float __native_log10_float(float x) {
    return native_logarithm(x, LOG10_2, LOG10_E);
}

float __native_powr_float(float x, float y) {
    return __native_exp2_float(y * __native_log2_float(x));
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

float __native_tan_float(float x) {
    uint quadrant;
    float r = reduce_angle(x, &quadrant);
    return tangent_in_quadrant(r, quadrant);
}
