// A kernel stays vectorised if its polls decide only what a turn does, when the whole group goes on, or when an
// exchange is tried again.
// test: vectorise lanes=8
// check: x8 =
// run: global=8 owners=[0; 3] claims=[0] most=[2] labels=[0..8] => owners=[1; 3] claims=[3] most=[7] labels=[0; 8]
kernel void polling(global int *owners, global int *claims, volatile global int *most, global int *labels) {
    volatile local int has_changed;
    int id = get_global_id(0);
    for (int k = 0; k < id; k++) {
        if (atomic_cmpxchg(owners + k % 3, 0, 1) == 0) atomic_inc(claims);
    }
    for (int seen = *most, found; seen < id; seen = found) {
        if ((found = atomic_cmpxchg(most, seen, id)) == seen) break;
    }
    do {
        int lower = labels[max(id - 1, 0)];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        has_changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lower < labels[id]) labels[id] = lower, has_changed = 1;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    } while (has_changed);
}
