// Groups of one work-item fill the lanes together, and each keeps its own local variables.
// test: vectorise lanes=8 specialised
// check: i16x8 =
// check-not: .local
// run: global=11 local=1 out=[0; 11] n=5 => out=[110, 116, 122, 128, 134, 140, 146, 152, 158, 164, 170]
// run: global=3,2 local=1,1 out=[0; 6] n=2 => out=[101, 104, 107, 110, 113, 116]
// run: global=2 local=2 out=[0; 2] n=1 => out=[100, 100]
void fill(local short *row, int n, int first) {
    for (int k = 0; k < n; k++) row[k] = first + k;
}

kernel void run(global int *out, int n) {
    local short row[20];
    local volatile double base;
    int group = get_group_id(1) * get_num_groups(0) + get_group_id(0), sum = 0;
    if (get_local_id(0) == 0) fill(row, n, group), base = 100 + group;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < n; k++) sum += row[(k + group) % n];
    out[group * get_local_size(0) + get_local_id(0)] = base + sum;
}
