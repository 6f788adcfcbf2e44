// global: 16
// local: 1
// args: in:f32[4194304] out:f32[16] i32=16384
kernel void run(global const float16 *data, global float *norms, int length) {
    data += get_global_id(0) * length;
    float16 sum = 0.0f;
    for (int i = 0; i < length; i++) sum = mad(data[i], data[i], sum);
    float4 four = sum.lo.lo + sum.lo.hi + sum.hi.lo + sum.hi.hi;
    norms[get_global_id(0)] = sqrt(four.x + four.y + four.z + four.w);
}
