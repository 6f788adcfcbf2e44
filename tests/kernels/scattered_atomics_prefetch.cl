// Scattered exchanges ask for their cache lines first, and exactly one claimant of each word wins.
// test: vectorise lanes=8
// check: prefetch.write
// run: global=20 key=[0..5, 0..5, 4; 10] owners=[0; 6] wins=[0] => owners=[1; 5, 0] wins=[5]
kernel void claim(global const int *key, global int *owners, global int *wins) {
    if (atomic_cmpxchg(owners + key[get_global_id(0)], 0, 1) == 0) atomic_inc(wins);
}
