// Under relaxed maths a sum over a work-item's own row has eight parts, on every tier and at every lane count.
// Added in order, each 1 would be lost beside 2^24. Only the 24 in its own part are.
// options: -cl-unsafe-math-optimizations
// test: vectorise lanes=1 specialised
// check: f32x8 = fadd
// run: global=2 in=[16777216, 1; 399] out=[0; 2] n=197 => out=[16777388, 197]
// run: global=2 in=[0..400] out=[0; 2] n=3 => out=[3, 603]
kernel void sums(global const float *in, global float *out, int n) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += in[row * 200 + k];
    out[row] = sum;
}
