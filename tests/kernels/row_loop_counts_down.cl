// A row loop may walk a pointer while another counter runs down to zero.
// test: vectorise lanes=8 specialised
// check: = rows.
// run: global=8 in=[1; 160] lengths=[0, 1, 7, 8, 9, 16, 17, 20] out=[0; 8] => out=[0, 1, 7, 8, 9, 16, 17, 20]
// run: global=4 in=[0..80] lengths=[20, 9, 8, 17] out=[0; 4] => out=[190, 216, 348, 1156]
kernel void rows(global const int *in, global const int *lengths, global int *out) {
    int row = get_global_id(0), sum = 0, left = lengths[row];
    global const int *next = in + row * 20;
    while (left--) sum += *next++;
    out[row] = sum;
}
