// Each carry of a chain of long sums is seen, and a square has both its halves.
// run: global=4 in=[-1, 1, -9223372036854775807, 4294967297] out=[0; 12] => out=[-1, 0, 4611686018427387905, 2, 4294967297, -9223372036854775805, -9223372036854775805, 12884901889, -38, 38, 38, 163208757286]
kernel void sums(global const ulong *in, global ulong *out) {
    size_t id = get_global_id(0);
    ulong a = in[id], low = a * a, high = mul_hi(a, a), b = in[3 - id];
    low += a, high += low < a;
    b += low, high += b < low;
    out[id] = high, out[4 + id] = b, out[8 + id] = a * 38;
}
