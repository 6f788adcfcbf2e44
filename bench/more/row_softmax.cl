// global: 131072
// local: 64
// args: in:f32[2097152] out:f32[2097152] local[256] i32=1024
float combine(local float *parts, float own, bool is_sum) {
    int id = get_local_id(0);
    parts[id] = own;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) parts[id] = is_sum ? parts[id] + parts[id + step] : fmax(parts[id], parts[id + step]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    own = parts[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return own;
}

kernel void run(global const float *in, global float *out, local float *parts, int columns) {
    int first = get_local_id(0), step = get_local_size(0);
    in += get_group_id(0) * columns, out += get_group_id(0) * columns;
    float top = -INFINITY, sum = 0.0f;
    for (int i = first; i < columns; i += step) top = fmax(top, in[i]);
    top = combine(parts, top, false);
    for (int i = first; i < columns; i += step) sum += out[i] = exp(in[i] - top);
    float scale = columns / combine(parts, sum, true);
    for (int i = first; i < columns; i += step) out[i] *= scale;
}
