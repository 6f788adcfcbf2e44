// global: 1048576
// args: in:u32[1048576]%65536 out:u32[65536]
kernel void run(global const uint *keys, global uint *counts) {
    atomic_inc(counts + keys[get_global_id(0)]);
}
