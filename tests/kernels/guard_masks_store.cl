// A guard on the global id masks the store; it must not turn it into a scatter.
// test: vectorise lanes=8
// check: store.masked
// check-not: scatter
// run: global=8 out=[0; 8] n=3 => out=[7, 7, 7, 0, 0, 0, 0, 0]
// run: global=96 local=32 out=[0; 70] n=70 => out=[7; 70]
kernel void guarded(global int *out, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = 7;
}
