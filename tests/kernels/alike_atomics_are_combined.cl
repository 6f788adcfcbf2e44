// Neighbours whose addresses turn out equal update them once, as if they went in turn. Idle lanes have no say.
// run: global=32 key=[0; 16, 1; 7, 2, 3; 8] bits=[0; 2] counts=[0; 4] sums=[0; 4] => bits=[43690, 43690] counts=[16, 7, 1, 8] sums=[-105, -133, -23, -220]
// run: global=20 key=[3, 1; 19] bits=[0; 2] counts=[0; 4] sums=[0; 4] => bits=[43690, 10] counts=[0, 19, 0, 1] sums=[0, -175, 0, 0]
kernel void alike(global const int *key, global int *bits, global int *counts, global long *sums) {
    int id = get_global_id(0);
    if (id & 1) atomic_xor(bits + id / 16, 1 << id % 16);
    atomic_inc(counts + key[id]);
    if (id != 0 && id != 15) atom_sub(sums + key[id], (long)id);
}
