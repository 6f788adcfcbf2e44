// An index of the form row * width + column is contiguous along a row, whatever the offset.
// test: vectorise lanes=8
// check: f32x8 = load
// run: global=16,2 offset=1,1 in=[0..60] out=[0; 60] width=20 => out=[0; 21, 21..37, 0; 4, 41..57, 0; 3]
kernel void copy(global const float *in, global float *out, int width) {
    int at = get_global_id(1) * width + get_global_id(0);
    out[at] = in[at];
}
