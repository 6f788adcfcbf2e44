// global: 2048
// args: in:f32[4194304] in:f32[2048] out:f32[2048] i32=2048
kernel void run(global const float *matrix, global const float *vector, global float *out, int columns) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int column = 0; column < columns; column++) sum += matrix[row * columns + column] * vector[column];
    out[row] = sum;
}
