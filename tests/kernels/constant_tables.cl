// An initialiser may hold the addresses of other constants.
// run: global=4 out=[0; 4] => out=[2, 20, 3, 30]
constant int small[] = {1, 2, 3}, large[] = {20, 30};
constant int *constant rows[] = {small + 1, large};

kernel void look_up(global int *out) {
    int i = get_global_id(0);
    out[i] = rows[i & 1][i >> 1];
}
