// What looks like a race or an unwritten value but is none: equal writes, neighbouring bytes, a barrier, a hand-over
// through an atomic, values that are copied or not chosen, and a write through a stored pointer.
// run: global=32 local=16 flag=[0] bytes=[0; 32] parts=[0; 32] done=[0] out=[0; 33] => flag=[1] bytes=[0..32] out=[7; 32, 496]
typedef struct { int set, unset; int *kept; } Holder;
kernel void quiet(global int *flag, global uchar *bytes, global int *parts, global int *done, global int *out) {
    local int is_last;
    int i = get_global_id(0), maybe, array[2];
    *flag = 1;
    bytes[i] = i;

    Holder holder, copy;
    holder.set = 3, holder.kept = array, copy = holder;
    copy.kept[1] = 4;
    if (i > 99)
        maybe = 1;
    out[i ^ 1] = i > 99 && maybe ? maybe : copy.set;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] += array[1] / (i > 99 ? 0 : 1);

    parts[i] = i;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        is_last = atomic_inc(done) == 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last && get_local_id(0) == 0)
        for (int part = 0; part < 32; part++)
            out[32] += parts[part];
}
