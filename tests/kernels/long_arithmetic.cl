// 64-bit products, shifts by each lane's own count and comparisons keep all their bits.
// run: global=3 a=[0x100000001, -8, 3] => a=[0x200000001, -4, 2]
kernel void mix_longs(global long *a) {
    size_t i = get_global_id(0);
    a[i] = (a[i] < 0 ? a[i] : a[i] * a[i]) >> i;
}
