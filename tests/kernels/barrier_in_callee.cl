// A barrier works inside a called function, under a branch that the whole group takes.
// run: global=10 local=5 data=[0..10] => data=[0..5, 7, 8, 9, 5, 6]
int from_neighbour(local int *shared, int value) {
    int id = get_local_id(0);
    shared[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[(id + 1) % get_local_size(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void rotate_twice(global int *data) {
    local int shared[5];
    int value = data[get_global_id(0)];
    if (get_group_id(0) == 1) value = from_neighbour(shared, from_neighbour(shared, value));
    data[get_global_id(0)] = value;
}
