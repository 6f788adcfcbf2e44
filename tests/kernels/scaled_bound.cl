// A scaled index is compared with a constant in 32 bits, whatever its sign, and the bound rounds up.
// run: global=6 a=[-2147483648, -1, 0, 255, 256, 2147483647] => a=[0, 0, 7, 7, 6, 4]
// test: optimise
// check: 256:i32
// check-not: 1021:i64
kernel void inside(global int *a) {
    int i = a[get_global_id(0)];
    a[get_global_id(0)] = ((ulong)i * 4 < 1021) + 2 * ((ulong)i * 4 < 1025) + 4 * ((ulong)(uint)i * 8 < 1UL << 34);
}
