// Loops that retry a compare-and-exchange leave the kernel vectorised, and every lane's update counts.
// options: -cl-std=CL3.0
// test: vectorise lanes=8
// check: f32x8 = fmul
// check: function "retry"
// run: global=20 local=10 sums=[0; 4] own=[1; 20] product=[1] => sums=[95, 45, 50, 190] own=[3; 20] product=[1048576]
float add(volatile global float *sum, float term) {
    union { uint bits; float number; } old, new;
    do {
        old.number = *sum;
        new.number = old.number + term;
    } while (atomic_cmpxchg((volatile global uint *)sum, old.bits, new.bits) != old.bits);
    return old.number;
}

kernel void retried(global float *sums, global float *own, global long *product) {
    local atomic_float count;
    int id = get_global_id(0);
    if (get_local_id(0) == 0) atomic_init(&count, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add((global atomic_float *)sums, id * 0.5f);
    add(sums + 1 + id % 2, id * 0.5f);
    add(own + id, add(own + id, 1.0f));
    for (int k = 0; k < id; k++) atomic_fetch_add(&count, 1.0f);
    long seen = 0;
    while (!atomic_compare_exchange_weak((global atomic_long *)product, &seen, seen * 2)) {}
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) add(sums + 3, atomic_load(&count));
}
