// Every work-item runs once, with its own ids, when no size is a multiple of a lane count.
// run: global=6,3,2 local=3,1,2 out=[0; 36] => out=[1..37]
// run: global=67 local=67 out=[0; 67] => out=[1..68]
// run: global=5,7 local=1,1 out=[0; 35] => out=[1..36]
kernel void number(global int *out) {
    size_t from_groups = 0, from_ids = 0;
    for (int axis = 2; axis >= 0; axis--) {
        size_t id = get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
        from_groups = from_groups * get_num_groups(axis) * get_local_size(axis) + id;
        from_ids = from_ids * get_global_size(axis) + get_global_id(axis);
    }
    out[from_ids] += from_groups + 1;
}
