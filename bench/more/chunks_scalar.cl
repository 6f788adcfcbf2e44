// global: 4
// local: 1
// args: in:f32[1048576] out:f32[1048576] i32=262144
kernel void run(global const float *in, global float *out, int length) {
    size_t start = get_global_id(0) * length;
    for (size_t i = start; i < start + length; i++) out[i] = sqrt(in[i]) * (1.5f - in[i]) + 0.25f;
}
