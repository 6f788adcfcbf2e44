// `row[i + 1]` is known to be next to `row[i]`, so the store between them hides neither from the other.
// test: optimise
// check-not: select
// run: global=4 rows=[0..16] width=8 y=1 => rows=[0..8, 8, 16, 10, 20, 12, 24, 14, 28]
kernel void double_pairs(global int *rows, long width, int y) {
    global int *row = rows + y * width;
    int i = get_global_id(0) * y * 2;
    int first = row[i];
    row[i + 1] = 0;
    row[i + 1] = row[i] == first ? first << 1 : -1;
}
