// A loop waits also if the result of its poll passes through a private array.
// run: global=12 lock=[0] total=[0] written=70 read=70 => lock=[0] total=[66]
kernel void locked(volatile global int *lock, volatile global int *total, int written, int read) {
    int busy[200] = {0}, id = get_global_id(0);
    do busy[id + written] = atomic_xchg(lock, 1);
    while (busy[id + read]);
    *total += id;
    atomic_xchg(lock, 0);
}
