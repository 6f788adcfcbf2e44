// A buffer that kernels may only read keeps its contents.
// fault: 5 'read_only' (32 bytes), which is read-only
// run: global=8 read_only=[0..8] => read_only=[0..8]
kernel void increment(global int *read_only) {
    read_only[get_global_id(0)] += 1;
}
