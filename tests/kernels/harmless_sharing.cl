// Neighbouring bytes, a flag that many set to one value, and a pointer before its array are not faults.
// run: global=16 out=[0; 16] => out=[2..17, 1]
kernel void share(global int *out) {
    local uchar bytes[16];
    local int flag;
    int i = get_local_id(0);
    local uchar *from_one[1] = {bytes - 1};
    from_one[0][i + 1] = i;
    if (i > 3) flag = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = bytes[(i + 1) % 16] + flag;
}
