// A kernel that requires sub-groups of 64 scans, reduces and shuffles over that many work-items.
// options: -cl-std=CL3.0
// run: global=131 right=[0; 131] step=3 => right=[7; 131]
__attribute__((intel_reqd_sub_group_size(64)))
kernel void k(global int *right, int step) {
    int id = get_global_id(0), first = id / 64 * 64, count = get_sub_group_size();
    int source = (id * step + 1) % count, before = id - first;
    long unit = 0x100000001, x = id * unit;
    right[id] = (sub_group_reduce_max(x) == (first + count - 1) * unit) +
        2 * (sub_group_scan_exclusive_add(x) == (before * first + before * (before - 1) / 2) * unit) +
        4 * (sub_group_shuffle(x, source) == (first + source) * unit);
}
