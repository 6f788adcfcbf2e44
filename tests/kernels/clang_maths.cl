// clang's elementwise, reducing and classifying built-ins give its values, also in initialisers.
// run: global=1 out=[0; 18] x=1 => out=[3, 10, 24, -4, 5, 127, 2, 1, 1, 3, -1, 3, 8, 17, 128, 7, 1, 4]
constant float folded[] = {__builtin_fabsf(-1), __builtin_fmaxf(1, 4), __builtin_copysignf(3, 1), __builtin_sqrt(81)};
constant int rotated = __builtin_rotateright8(1, 1), sized[__builtin_abs(-7)] = {0};

kernel void clang_maths(global int *out, int x) {
    int4 v = (int4)(x, 2, 3, 4);
    float nan = x * NAN, zero = x - 1;
    out[0] = __builtin_elementwise_max(x, 3);
    out[1] = __builtin_reduce_add(v);
    out[2] = __builtin_reduce_mul(v);
    out[3] = __builtin_reduce_min(-v);
    out[4] = (__builtin_elementwise_abs(-v) + v.x).w;
    out[5] = __builtin_elementwise_add_sat((char)(100 * x), (char)100);
    out[6] = __builtin_elementwise_max(nan, 2.0f);
    out[7] = __builtin_isnan(__builtin_reduce_maximum((float2)(nan, 2)));
    out[8] = __builtin_signbit(__builtin_elementwise_minimum(zero, -zero));
    out[9] = __builtin_fpclassify(1, 2, 3, 4, 5, 1.0f * x);
    out[10] = __builtin_isinf_sign(-x * INFINITY);
    out[11] = __builtin_lroundf(2.5f * x);
    out[12] = __builtin_powif(2 * x, 3);
    out[13] = folded[x - 1] + folded[1] + folded[2] + folded[3];
    out[14] = rotated;
    out[15] = sizeof sized / sizeof *sized;
    float sine, cosine;
    __builtin_sincosf(__builtin_canonicalizef(zero), &sine, &cosine);
    out[16] = 2 * sine + cosine;
    out[17] = __builtin_shufflevector(v, 4 - v).x;
}
