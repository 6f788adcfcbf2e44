// A lane that is off must not follow its wild index.
// run: global=5 index=[2, 1000000000, 0, -1000000000, 1] table=[10, 20, 30] => index=[30, 0, 10, 0, 20]
kernel void look_up(global int *index, global const int *table) {
    int i = get_global_id(0), at = index[i];
    index[i] = at >= 0 && at < 3 ? table[at] : 0;
}
