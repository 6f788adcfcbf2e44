// A counter that goes both ways is a semaphore, at which work-items wait.
// run: global=12 inside=[0] total=[0] => inside=[0] total=[66]
kernel void locked(volatile global int *inside, volatile global int *total) {
    while (atomic_inc(inside) > 0) atomic_dec(inside);
    *total += get_global_id(0);
    atomic_dec(inside);
}
