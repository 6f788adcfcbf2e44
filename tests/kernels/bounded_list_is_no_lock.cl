// Giving back a slot of a full list waits for nobody: the stores to the list decide no loop that polls.
// test: vectorise lanes=8
// check: x8 =
// run: global=16 bound=[5] used=[0] list=[0; 3] steps=[1..17] out=[0; 16] => used=[3] list=[9; 3]
kernel void search(global const short *bound, global long *used, global int *list, global const int *steps,
                   global int *out) {
    int id = get_global_id(0), sum = 0;
    for (int i = 0; i < *bound; i++) {
        for (int rest = steps[id] + i; rest > 0; rest /= 2) sum += rest;
        if ((id + i) % 4) continue;
        long slot = atom_add(used, 1);
        if (slot < 3) list[slot] = 9;
        else atom_sub(used, 1);
    }
    out[id] = sum;
}
