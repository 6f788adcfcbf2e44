// A pointer that has been through memory is checked against all of the kernel's buffers.
// fault: 6 out-of-bounds write of 4 bytes at offset 28 of global argument 1 'b' (28 bytes)
// run: global=8 a=[0; 8] b=[0; 7] => a=[1, 0, 1, 0, 1, 0, 1, 0] b=[0, 1, 0, 1, 0, 1, 0]
kernel void spread(global int *a, global int *b) {
    global int *both[2] = {a, b};
    both[get_global_id(0) & 1][get_global_id(0)] = 1;
}
