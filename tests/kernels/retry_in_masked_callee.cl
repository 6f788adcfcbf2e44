// A float atomic works in a function that stays a call, for just the lanes that make it.
// options: -cl-std=CL3.0
// run: global=40 local=20 sums=[0; 3] own=[2; 40] => sums=[14, 0, 26] own=[3; 40]
__attribute__((noinline)) float add(atomic_float *sum, float term) { return atomic_fetch_add(sum, term); }

kernel void masked(global float *sums, global float *own) {
    int id = get_global_id(0);
    if (id % 3 == 0) add((global atomic_float *)sums, 1.0f);
    else add((global atomic_float *)sums + 2, add((global atomic_float *)own + id, 0.0f) / 2);
    add((global atomic_float *)own + id, 1.0f);
}
