// Rows whose starts are listed in order follow each other, so scalar code asks for later ones.
// test: vectorise lanes=1 specialised
// check: prefetch
// run: global=3 starts=[0, 2, 2, 9] cells=[0..9] sums=[9; 3] => sums=[1, 0, 35]
kernel void row_sums(global const int *starts, global const float *cells, global float *sums) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += cells[at];
    sums[row] = sum;
}
