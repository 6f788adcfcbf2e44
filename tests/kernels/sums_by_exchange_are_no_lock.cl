// A loop that empties a cell and puts the sum back waits for nobody, however it is spelled.
// test: vectorise lanes=8
// check: x8 =
// check: function "retry"
// run: global=21 local=7 floats=[1, 2] longs=[5] ints=[0; 3] => floats=[111, 102] longs=[215] ints=[21, 70, 119]
kernel void run(global float *floats, global long *longs, global int *ints) {
    local int own;
    int id = get_global_id(0);
    float rest = id;
    while ((rest = atomic_xchg(floats + id % 2, atomic_xchg(floats + id % 2, 0.0f) + rest)) != 0.0f) {}

    long found, sum = atom_xchg(longs, 0) + id;
    while ((found = atom_xchg(longs, sum))) sum = atom_xchg(longs, 0) + found;

    if (get_local_id(0) == 0) own = -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    int term = id;
    do {
        int taken = atomic_xchg(&own, -1);
        term = atomic_xchg(&own, term + max(taken, 0));
    } while (term != -1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) ints[get_group_id(0)] = own;
}
