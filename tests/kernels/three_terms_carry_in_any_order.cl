// A step of long multiplication counts both of its carries.
// run: global=8 in=[-1, 1, -9223372036854775807, 4294967297, -2, -9223372036854775808, 0, -5] out=[0; 24] => out=[1, 0, 1, 1, 1, 1, 0, 1, 4294967296, -1, 1, -4294967299, -4294967304, -9223372036854775808, 2, -9223372036854775808, -5, 0, 4611686018427387905, 4294967296, 4294967297, 4611686018427387905, 0, -5]
kernel void step(global const ulong *in, global ulong *out) {
    size_t id = get_global_id(0);
    ulong a = in[id], b = in[7 - id], carry = in[(id + 3) % 8], limb = a + b;
    out[id] = limb < a;
    ulong low = a * b + carry, high = mul_hi(a, b) + (low < carry);
    limb += low, high += limb < low;
    out[8 + id] = limb, out[16 + id] = high;
}
