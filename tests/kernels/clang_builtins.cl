// clang's checks for overflow and its maths built-ins work through the library's functions.
// run: global=1 out=[0; 8] big=2147483647 => out=[1, -2147483648, 0, 1, 0, 1, 3, 128]
kernel void clang_builtins(global int *out, int big) {
    long wide;
    uint word;
    out[0] = __builtin_add_overflow(big, 1, out + 1);
    out[2] = __builtin_mul_overflow(big, big, &wide);
    out[3] = __builtin_umul_overflow(big, 3, &word);
    out[4] = __builtin_usub_overflow(big, 3, &word);
    out[5] = __builtin_isgreater(2.0f, 1.0f);
    out[6] = __builtin_sqrtf(big & 9);
    out[7] = __builtin_rotateright8(big & 1, 1);
}
