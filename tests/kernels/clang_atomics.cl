// clang's atomic built-ins work on objects of 1, 2, 4 and 8 bytes, and leave their neighbours alone.
// run: global=20 bytes=[0; 8] shorts=[0, 0, 7, 0] words=[0, -1, 0, 0, 0] longs=[0, 5] out=[0; 20] => bytes=[5, 5, 5, 5, 0, -20, 0, 1] shorts=[190, 20, 7, -19] words=[20, -1048576, 20, 1101004800, 1] longs=[85899345920, 19] out=[1; 20]
kernel void clang_atomics(global char *bytes, global short *shorts, global int *words, global long *longs, global int *out) {
    int i = get_global_id(0);
    local uchar shared[4];
    if (i < 4) __atomic_store_n(shared + i, 0, __ATOMIC_RELEASE);
    barrier(CLK_LOCAL_MEM_FENCE);
    __sync_fetch_and_add(shared + 1, 2);
    __sync_fetch_and_add(bytes + i % 4, 1);
    __atomic_sub_fetch(bytes + 5, 1, __ATOMIC_RELAXED);
    __sync_add_and_fetch_2(shorts, i);
    __atomic_fetch_min(shorts + 3, -i, __ATOMIC_SEQ_CST);
    short seen = __atomic_load_n(shorts + 1, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(shorts + 1, &seen, seen + 1, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
    __sync_fetch_and_add(words, 1);
    __sync_and_and_fetch(words + 1, ~(1 << i));
    for (int old = 0; !__sync_bool_compare_and_swap(words + 2, old, old + 1);) old = __atomic_load_n(words + 2, 0);
    __atomic_fetch_add((global float *)words + 3, 1, __ATOMIC_RELAXED);
    if (!__atomic_test_and_set(bytes + 7, __ATOMIC_ACQUIRE)) __sync_fetch_and_add(words + 4, 1);
    __atomic_fetch_add(longs, 1L << 32, __ATOMIC_ACQ_REL);
    __atomic_max_fetch((global long long *)longs + 1, i, __ATOMIC_RELAXED);
    __sync_synchronize();
    barrier(CLK_LOCAL_MEM_FENCE);

    uchar own = 0xf0;
    float value = 1, other = 2, old;
    __atomic_exchange(&value, &other, &old, __ATOMIC_RELAXED);
    out[i] = __sync_nand_and_fetch(&own, 0x3c) == 0xcf && __sync_val_compare_and_swap(&own, 0xcf, i) == 0xcf
        && __sync_lock_test_and_set(&own, 1) == i && old == 1 && value == 2 && shared[1] == 40 && shared[0] == 0
        && __atomic_always_lock_free(8, 0) && !__atomic_is_lock_free(16, 0);
}
