// Built-in functions take `long long` as `long`, without a warning.
// options: -Werror -cl-std=CL3.0
// run: global=1 out=[3, 4, 0, 0, 0] => out=[4, 4, 7, 1, 62]
kernel void long_long_takes_builtins(global long long *out) {
    long2 both = vload2(0, out);
    atom_inc(out);
    out[2] = max(out[1], 2L) + min(both.x, 9LL);
    atomic_store((global _Atomic(long long) *)out + 3, mul_hi(1ULL << 63, 2ULL));
    out[4] = clz(convert_ulong(3LL));
}
