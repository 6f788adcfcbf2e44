// global: 65536
// args: in:u32[65536] in:u32[65536] out:u32[65536]
#define PRIME 998244353u
uint product(uint a, uint b) { return (ulong)a * b % PRIME; }

kernel void run(global const uint *bases, global const uint *exponents, global uint *powers) {
    size_t i = get_global_id(0);
    uint base = bases[i] % PRIME, power = 1;
    for (uint exponent = exponents[i]; exponent; exponent >>= 1) {
        if (exponent & 1) power = product(power, base);
        base = product(base, base);
    }
    powers[i] = power;
}
