// Without relaxed maths the same sum is added in order, so each 1 is lost beside 2^24.
// run: global=2 in=[16777216, 1; 399] out=[0; 2] n=197 => out=[16777216, 197]
kernel void sums(global const float *in, global float *out, int n) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += in[row * 200 + k];
    out[row] = sum;
}
