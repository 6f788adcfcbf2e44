// A buffer that kernels may only read keeps its contents.
// fault: 5 'frozen' (32 bytes), which is read-only
// run: global=8 frozen=[0..8] => frozen=[0..8]
kernel void increment(global int *frozen) {
    frozen[get_global_id(0)] += 1;
}
