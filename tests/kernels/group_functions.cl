// Copies, work-group functions and sub-group functions share memory without a fault of their own.
// options: -cl-std=CL2.0
// run: global=40 local=20 data=[1; 40] => data=[2017..2033, 2005..2009, 2017..2033, 2005..2009]
kernel void sums(global int *data) {
    local int tile[20];
    int i = get_local_id(0);
    data += get_group_id(0) * 20;
    event_t copied = async_work_group_copy(tile, data, 20, 0);
    wait_group_events(1, &copied);
    int own = tile[19 - i];
    data[i] = 100 * work_group_reduce_add(own) + sub_group_reduce_add(own) + sub_group_scan_inclusive_add(own);
}
