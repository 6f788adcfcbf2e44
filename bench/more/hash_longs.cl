// global: 262144
// args: in:u64[262144] out:u64[262144] i32=48
kernel void run(global const ulong *keys, global ulong *hashes, int rounds) {
    ulong state = keys[get_global_id(0)], sum = 0;
    for (int round = 0; round < rounds; round++) {
        state = (state ^ state >> 29) * 0x9fb21c651e98df25UL + round;
        sum = rotate(sum, 23UL) ^ (state + (state << 7));
    }
    hashes[get_global_id(0)] = sum;
}
