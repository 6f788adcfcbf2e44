// A loop that strides by the size of the range asks for later turns ahead of time, which is harmless past the buffer's end.
// test: vectorise lanes=8 specialised
// check: prefetch
// run: global=256 data=[0..700] n=699 => data=[1..700, 699]
kernel void increment(global int *data, long n) {
    for (long i = get_global_id(0); i < n; i += get_global_size(0)) data[i]++;
}
