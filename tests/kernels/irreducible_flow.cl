// A jump into the middle of a loop gives it two entries.
// run: global=6 out=[0; 6] => out=[0, 10, 22, 32, 44, 54]
kernel void enter(global int *out) {
    int i = get_global_id(0), turn = 0, sum = 0;
    if (i & 1) goto middle;
    for (; turn < i; turn++) {
        sum += 1;
    middle:
        sum += 10;
    }
    out[i] = sum;
}
