// Components that are all treated alike are never transposed, even through a loop.
// test: vectorise lanes=8 specialised
// check-not: zip
// run: global=128 in=[0..512, 1000; 512] steps=[2] out=[0; 512] => out=[1000..1512]
kernel void accumulate(global const float4 *in, global const int *steps, global float4 *out) {
    int i = get_global_id(0);
    float4 sum = 0.0f;
    for (int k = 0; k < steps[0]; k++) sum += in[128 * k + i];
    out[i] = sum;
}
