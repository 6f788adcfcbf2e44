// global: 65536
// args: in:f32[65536] out:f32[64]
// tolerance: 1e-3 0
void add_to(volatile global float *total, float term) {
    int expected, found = as_int(*total);
    do {
        expected = found;
        found = atomic_cmpxchg((volatile global int *)total, expected, as_int(as_float(expected) + term));
    } while (found != expected);
}

kernel void run(global const float *phases, global float *totals) {
    size_t id = get_global_id(0);
    float sum = 0.0f;
    for (int harmonic = 0; harmonic < 100; harmonic++) sum += sin(phases[id] * harmonic);
    add_to(totals + id / 1024, fabs(sum));
}
