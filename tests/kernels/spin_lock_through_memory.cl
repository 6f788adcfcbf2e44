// A loop waits also if it learns from memory that it has won a lock.
// run: global=12 lock=[0] won=[0; 12] at=[0..12] total=[0] => lock=[0] total=[66]
kernel void locked(volatile global int *lock, global int *won, global int *at, volatile global int *total) {
    int id = get_global_id(0);
    while (!won[id]) {
        if (!atomic_xchg(lock, 1)) won[at[id]] = 1;
    }
    *total += id;
    atomic_xchg(lock, 0);
}
