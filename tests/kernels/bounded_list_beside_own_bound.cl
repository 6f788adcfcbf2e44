// A loop's bound may differ among work-items, if its buffer is known not to overlap the list.
// test: vectorise lanes=8 specialised
// check: x8 =
// run: global=16 bounds=[0..16] used=[0] list=[0; 3] => used=[3] list=[9; 3]
kernel void search(global const uchar *bounds, global uint *used, global uchar *list) {
    for (int i = 0; i < bounds[get_global_id(0)]; i++) {
        uint slot = atomic_inc(used);
        if (slot >= 3) atomic_dec(used);
        else list[slot] = 9;
    }
}
