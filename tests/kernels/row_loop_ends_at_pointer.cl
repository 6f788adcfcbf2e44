// A row loop may run up to an address, and reads nothing past it.
// test: vectorise lanes=8 specialised
// check: = rows.
// run: global=8 in=[1; 78] starts=[0, 0, 1, 8, 16, 25, 41, 58, 78] out=[0; 8] => out=[0, 1, 7, 8, 9, 16, 17, 20]
// run: global=4 in=[0..44] starts=[20, 0, 20, 29, 44] out=[0; 4] => out=[0, 190, 216, 540]
kernel void rows(global const int *in, global const int *starts, global int *out) {
    int row = get_global_id(0), sum = 0;
    global const int *end = in + starts[row + 1];
    for (global const int *next = in + starts[row]; next < end; next++) sum += *next;
    out[row] = sum;
}
