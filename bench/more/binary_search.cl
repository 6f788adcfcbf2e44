// global: 262144
// args: in:u32[262144]%1048576 in:u32[65536]%16 out:u32[262144] i32=65536
kernel void run(global const int *keys, global const int *jitter, global int *places, int count) {
    int key = keys[get_global_id(0)], low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (16 * middle + jitter[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[get_global_id(0)] = low;
}
