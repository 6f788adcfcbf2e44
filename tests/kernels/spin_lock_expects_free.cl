// An exchange that expects the lock's bit to be clear is no mere retry, though it uses what it last saw.
// run: global=12 lock=[2] total=[0] => lock=[2] total=[66]
kernel void locked(volatile global int *lock, volatile global int *total) {
    int expected;
    do expected = *lock & ~1;
    while (atomic_cmpxchg(lock, expected, expected | 1) != expected);
    *total += get_global_id(0);
    atomic_and(lock, ~1);
}
