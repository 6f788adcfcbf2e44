// A loop that notes in a flag that it has won a lock waits as any other does.
// run: global=12 lock=[0] wins=[0] total=[0] => lock=[0] wins=[12] total=[66]
kernel void locked(volatile global int *lock, global int *wins, volatile global int *total) {
    bool has_lock = false;
    while (!has_lock) {
        if (atomic_or(lock, 1) == 0) {
            atomic_inc(wins);
            has_lock = true;
        }
    }
    *total += get_global_id(0);
    atomic_xchg(lock, 0);
}
