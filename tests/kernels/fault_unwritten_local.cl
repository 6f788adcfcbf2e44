// Local memory starts unwritten in every group, whatever an earlier group left there.
// fault: 9 uninitialised read of 4 bytes at offset 60 of local variable 'tile'
// run: global=32 local=16 out=[0; 32]
kernel void reverse(global int *out) {
    local int tile[16];
    int i = get_local_id(0);
    if (i < 15 || get_group_id(0) == 0) tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[15 - i];
}
