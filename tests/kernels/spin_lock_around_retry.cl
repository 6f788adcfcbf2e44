// A loop that repeats a retry until it has won a lock still waits for another work-item.
// run: global=12 lock=[0] total=[0] => lock=[0] total=[66]
kernel void locked(volatile global int *lock, volatile global int *total) {
    int seen, expected;
    do {
        seen = *lock;
        do expected = seen;
        while ((seen = atomic_cmpxchg(lock, expected, expected | 1)) != expected);
    } while (seen & 1);
    *total += get_global_id(0);
    atomic_xchg(lock, 0);
}
