// What follows a row that was looked up is unlikely to be wanted, so it is not asked for.
// test: vectorise lanes=8 specialised
// check-not: prefetch
// run: global=64 local=32 rows=[2, 0] table=[0..96] out=[0; 2] => out=[70, 6]
kernel void find(global const int *rows, global const int *table, global int *out) {
    int value = table[rows[get_group_id(0)] * 32 + get_local_id(0)];
    if (value % 32 == 6) out[get_group_id(0)] = value;
}
