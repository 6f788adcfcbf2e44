// An update that orders other accesses, or that programs use to wait, takes its lock even if it changes nothing.
// options: -cl-std=CL3.0
// test: optimise
// check: atomic.smax
// check: atomic.or
// check-not: load
// run: global=4 most=[2] => most=[3]
kernel void ordered(global atomic_int *most) {
    atomic_fetch_max(most, (int)get_global_id(0));
    atomic_fetch_max_explicit(most, 1, memory_order_acq_rel);
    atomic_or((global int *)most, 0);
}
