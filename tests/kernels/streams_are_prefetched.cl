// Vectors that pass once through a buffer ask for what lies ahead, which is harmless past its end.
// test: vectorise lanes=16 specialised
// check: prefetch
// run: global=64 in=[0..64] out=[0; 64] => out=[1..65]
kernel void increment(global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
}
