// A cheap arm under two tests becomes a select, so that where the counter chooses that arm, the data steer no branch.
// test: optimise
// check: select
// run: global=2 in=[5, 0, 7, 9, 0, 3, 0, 0] out=[0; 10] => out=[5, 0, 7, 0, 0, 3, 0, 0, 1, 0]
kernel void walk(global const int *in, global int *out) {
    int id = get_global_id(0), found = 0;
#pragma nounroll
    for (int k = 0; k < 4; k++) {
        int x = in[4 * id + k];
        if (x > 2) {
            if (k == 3) found++;
            else out[4 * id + k] = x;
        }
    }
    out[8 + id] = found;
}
