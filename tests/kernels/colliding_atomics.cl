// Lanes that name one address all count, in local and in global memory.
// run: global=40 local=20 bins=[0; 3] => bins=[14, 13, 13]
kernel void histogram(global int *bins) {
    local int own[3];
    int id = get_local_id(0);
    if (id < 3) own[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[get_global_id(0) % 3]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 3) atomic_add(&bins[id], own[id]);
}
