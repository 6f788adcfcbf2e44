// global: 1048576
// args: in:u32[1048576]%1000 out:u32[4096] out:u32[32768] i32=300
kernel void run(global const uint *amounts, global uint *sums, global uint *marks, int run_length) {
    uint id = get_global_id(0);
    atomic_add(sums + id / run_length, amounts[id]);
    if (amounts[id] > 100) atomic_xor(marks + id / 32, 1u << id % 32);
}
