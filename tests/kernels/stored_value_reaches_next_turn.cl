// A turn takes what the one before it stored from a value, so the loop loads only the row that it adds.
// test: optimise specialised
// check: (1:i32, v
// run: global=2 in=[1; 200] sums=[5, 0; 99, 7, 0; 99] n=100 => sums=[5..105, 7..107]
// run: global=2 in=[1; 200] sums=[5, 0; 99, 7, 0; 99] n=1 => sums=[5, 0; 99, 7, 0; 99]
kernel void running(global const float *in, global float *sums, int n) {
    int start = get_global_id(0) * 100;
    for (int i = 1; i < n; i++) sums[start + i] = sums[start + i - 1] + in[start + i];
}
