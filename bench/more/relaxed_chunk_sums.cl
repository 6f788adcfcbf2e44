// global: 4
// local: 1
// options: -cl-fast-relaxed-math
// args: in:f32[1048576] in:f32[1048576] out:f32[8] i32=262144
// tolerance: 1e-2
kernel void run(global const float *a, global const float *b, global float *out, int length) {
    int id = get_global_id(0);
    float product = 0.0f, squares = 0.0f;
    for (int i = id * length; i < (id + 1) * length; i++) product += a[i] * b[i], squares += a[i] * a[i];
    out[2 * id] = product, out[2 * id + 1] = squares;
}
