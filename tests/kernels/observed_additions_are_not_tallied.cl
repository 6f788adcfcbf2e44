// An addition must happen at once if the kernel reads its buffer, uses an old value, or updates it in another way.
// test: vectorise lanes=8 specialised
// check-not: i16 = load.private
// run: global=9 at=[0..9] read=[0; 9] drawn=[0; 9] mixed=[0; 9] out=[0; 9] => mixed=[6; 9] out=[5; 9]
kernel void run(global const int *at, global int *read, global int *drawn, global int *mixed, global int *out) {
    int own = at[get_global_id(0)];
    atomic_add(read + own, 2);
    atomic_add(drawn + own, 3);
    atomic_add(mixed + own, 3);
    atomic_xor(mixed + own, 5);
    out[own] = read[own] + atomic_inc(drawn + own);
}
