// A large function with many call sites is inlined at none of them.
// test: optimise specialised
// check: function "mix"
// check-not: , 400:i32
// run: global=2 out=[0, 16] => out=[400, 416]
#define TEN(text) text text text text text text text text text text
int mix(int x, int step) {
    TEN(TEN(x = (x + step) ^ (x >> 30) ^ (step >> 30);))
    return x;
}

kernel void run(global int *out) {
    int id = get_global_id(0), x = out[id];
    TEN(if (x == -1) x = mix(x, 2); if (x == -2) x = mix(x, 3);)
    out[id] = mix(x, 4);
}
