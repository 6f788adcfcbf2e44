// Merged loads read nothing if no condition holds, and a store between two loads keeps them apart.
// run: global=4 keys=[1, 2, 0, 0] weights=[10, 20] places=[0..4] out=[5; 4] => out=[7510, 40, 0, 0]
kernel void guarded(global const int *keys, global const int *weights, global const int *places, global int *out) {
    int id = get_global_id(0), key = keys[id];
    int sum = (key == 1 ? weights[id] : 0) + (key == 2 ? 2 * weights[id] : 0);
    int before = key == 1 ? out[id] : 0;
    out[places[id]] = 7;
    int after = key == 1 ? out[id] : 0;
    out[id] = sum + 100 * before + 1000 * after;
}
