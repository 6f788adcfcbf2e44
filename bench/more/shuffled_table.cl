// global: 16384
// args: in:u32[16384] out:u32[16384]
kernel void run(global const uint *keys, global uint *out) {
    uint key = keys[get_global_id(0)], sum = 0;
    uchar table[64], j = 0;
    for (int i = 0; i < 64; i++) table[i] = i;
    for (int i = 0; i < 256; i++) {
        uchar held = table[i & 63];
        j = (j + held + (key >> (i & 24))) & 63;
        table[i & 63] = table[j];
        table[j] = held;
        sum = sum * 31 + table[(table[i & 63] + held) & 63];
    }
    out[get_global_id(0)] = sum;
}
