// A row loop that tests at its end, as LLVM leaves every loop, also reads several elements at once.
// test: vectorise lanes=8 specialised
// check: = rows.
// run: global=8 in=[1; 160] lengths=[0, 1, 7, 8, 9, 16, 17, -5] out=[0; 8] => out=[1, 1, 7, 8, 9, 16, 17, 1]
// run: global=4 in=[0..80] lengths=[20, 9, 8, 17] out=[0; 4] => out=[190, 216, 348, 1156]
kernel void rows(global const int *in, global const int *lengths, global int *out) {
    int row = get_global_id(0), sum = 0, length = lengths[row], k = 0;
    do sum += in[row * 20 + k];
    while (++k < length);
    out[row] = sum;
}
