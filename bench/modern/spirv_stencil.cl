// global: 1024 1024
// form: spirv
// args: in:f32[1052676] out:f32[1048576] i32=1026
kernel void run(global const float *padded, global float *out, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f, weights = 0.0f, middle = padded[(y + 1) * pitch + x + 1];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            float value = padded[(y + row) * pitch + x + column];
            float weight = exp(-4.0f * (value - middle) * (value - middle));
            sum += weight * value, weights += weight;
        }
    out[y * get_global_size(0) + x] = sum / weights;
}
