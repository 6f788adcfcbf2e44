// Additions to a buffer that is used for nothing else are applied in one loop, even after an early return.
// test: vectorise lanes=8 specialised
// check: i16 = load.private
// run: global=21 local=7 sums=[100; 4] steps=3 => sums=[40, 156, 163, 170]
kernel void run(global long *sums, int steps) {
    int id = get_global_id(0);
    for (int k = 0; k < steps; k++) atom_add(sums + 1 + (id + k) % 3, (id + k) % 3 + 2);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (id == 20) return;
    atom_sub(sums, 3);
    if (id % 3 == 0) atom_add(sums + 1, 2), atom_sub(sums + 3, 2);
}
