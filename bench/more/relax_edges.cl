// global: 65536
// args: in:u32[1048576]%65536 in:u32[1048576]%1000 out:u32[65536] out:u32[1] i32=16
kernel void run(global const uint *targets, global const uint *widths, global uint *widest, global uint *changed,
                int degree) {
    size_t node = get_global_id(0), nodes = get_global_size(0);
    for (int k = 0; k < degree; k++) {
        uint width = widths[k * nodes + node];
        if (atomic_max(widest + targets[k * nodes + node], width) < width) *changed = 1;
    }
}
