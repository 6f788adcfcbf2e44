// A sum that is clamped through `long` needs no vector of longs, whichever way it overflows.
// test: vectorise lanes=8 specialised
// check-not: i64x8
// run: global=5 a=[2147483647, -2147483648, -1, 0, 5] b=[1, -1, -2147483648, -2147483648, 7] out=[0; 25] => out=[2147483647, 2147483647, 2147483647, -2147483648, 12, 2147483647, -2147483648, -2147483648, -2147483648, 12, 2147483646, -2147483647, 2147483647, 2147483647, -2, -2147483648, -1, -1, -2147483648, 12, 2147483646, 0, 2147483647, 0, 0]
kernel void sums(global const int *a, global const int *b, global int *out) {
    int id = get_global_id(0);
    long sum = (long)a[id] + b[id];
    out[id] = sum > INT_MAX ? INT_MAX : sum;
    out[5 + id] = convert_int_sat(sum);
    out[10 + id] = clamp((long)a[id] - b[id], (long)INT_MIN, (long)INT_MAX);
    out[15 + id] = min((ulong)(uint)a[id] + (uint)b[id], (ulong)UINT_MAX);
    out[20 + id] = max((long)(uint)a[id] - (uint)b[id], 0L);
}
