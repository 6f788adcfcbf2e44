// Each work-item has its own private array, which it may index freely on both sides of a barrier.
// run: global=18 out=[0..18] => out=[0, 1, 4, 9, 16, 0, 6, 14, 24, 36, 0, 11, 24, 39, 56, 0, 16, 34]
kernel void multiples(global int *out) {
    int i = get_global_id(0), table[5];
    for (int n = 0; n < 5; n++) table[(n + i) % 5] = (n + i) % 5 * i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = table[out[i] % 5];
}
