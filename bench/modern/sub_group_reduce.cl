// global: 4194304
// local: 256
// options: -cl-std=CL3.0
// args: in:u32[4194304]%1000 out:u32[16384]
kernel void run(global const uint *in, global uint *sums) {
    local uint parts[256];
    uint sum = sub_group_reduce_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == 0) parts[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() != 0) return;
    sum = 0;
    for (uint i = get_sub_group_local_id(); i < get_num_sub_groups(); i += get_sub_group_size()) sum += parts[i];
    sum = sub_group_reduce_add(sum);
    if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}
