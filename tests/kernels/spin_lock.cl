// Work-items that take turns at a lock run one at a time, also under the sanitizer.
// run: global=12 lock=[0] total=[0] => lock=[0] total=[66]
kernel void locked(global int *lock, volatile global int *total) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    while (atomic_cmpxchg(lock, 0, 1)) {}
    *total += get_global_id(0);
    atomic_xchg(lock, 0);
}
