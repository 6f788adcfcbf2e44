// Scalar code asks for later rows of a padded matrix ahead of time, which is harmless past the buffer's end.
// test: vectorise lanes=1 specialised
// check: prefetch
// run: global=3 lengths=[2, 0, 32] cells=[0..96] sums=[9; 3] => sums=[1, 0, 2544]
kernel void row_sums(global const int *lengths, global const float *cells, global float *sums) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = row * 32; at < row * 32 + lengths[row]; at++) sum += cells[at];
    sums[row] = sum;
}
