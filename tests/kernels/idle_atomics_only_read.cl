// A relaxed update first looks whether it would change anything. It still gives the old value, sees the work-item's
// earlier writes, and is not taken for a lock.
// options: -cl-std=CL3.0
// test: vectorise lanes=8
// check: x8 = load.masked.volatile.global
// run: global=4 own=[9; 4] most=[2] least=[2.5] old=[0; 4] => own=[2, 2, 2, 7] most=[5] least=[0] old=[22, 22, 22, 43]
kernel void idle(global int *own, global int *most, global float *least, global int *old) {
    int id = get_global_id(0);
    atomic_xchg(own + id, id);
    atomic_max(own + id, 2);
    int before = atomic_or(own + id, id == 3 ? 4 : 2);
    old[id] = before + (atomic_and(own + id, 7) == 7 ? 40 : 20);
    for (int k = 0; k < id; k++) {
        atomic_max(most, id + k);
        atomic_fetch_min_explicit((global atomic_float *)least, (float)k, memory_order_relaxed);
    }
}
