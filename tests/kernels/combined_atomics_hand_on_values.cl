// Combined updates give each old value to one lane: exchanges make a list with every item on it once, and
// increments give every item a slot of its own.
// run: global=40 key=[0; 16, 1; 19, 2; 5] heads=[-1; 4] next=[0; 80] taken=[0; 3] slots=[0; 60] totals=[0; 7] => totals=[75, 322, 110, 780, 16, 19, 5]
kernel void lists(global const int *key, global int *heads, global int *next, global int *taken, global int *slots,
                  global int *totals) {
    int id = get_global_id(0);
    if (id % 3 != 0) next[id] = atomic_xchg(heads + key[id], id);
    next[40 + id] = atomic_xchg(heads + 3, id);
    slots[key[id] * 20 + atomic_inc(taken + key[id])] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (id < 4) {
        global int *links = next + (id == 3 ? 40 : 0);
        for (int item = heads[id], left = 41; item >= 0 && left; item = links[item], left--) totals[id] += item;
    }
    if (id < 3)
        for (int slot = 0; slot < 20; slot++) totals[4 + id] += slots[id * 20 + slot];
}
