// Neither a zero divisor nor overflow traps, in active or inactive lanes.
// sanitizer: may warn
// run: global=5 a=[7, -7, 5, -2147483648, 9] b=[2, 2, 0, -1, 0] => a=[3, -3, 5, -2147483648, 9]
kernel void divide(global int *a, global const int *b) {
    int i = get_global_id(0);
    if (i != 4) a[i] /= b[i];
}
