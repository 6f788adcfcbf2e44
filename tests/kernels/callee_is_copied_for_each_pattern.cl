// A call with a varying index does not make the uniform index of another call varying. Without a copy, a uniform
// result is read from an active lane.
// test: vectorise lanes=8 specialised
// check: f32 = load.global
// check: gather
// run: global=10 table=[0..10] at=[4] out=[0; 10] => out=[0, 6, 7, 0, 9, 10, 0, 12, 13, 0]
#define TWICE(x) x x
#define BALLAST(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(n = n * n + 3;))))))))
__attribute__((always_inline)) uint bulk(uint n) { BALLAST(n) return n; }
#define USE_UP_INLINING(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(bulk(n++);))))))
int look_up(global const float *table, int index) {
    uint n = index;
    if (index < 0) { BALLAST(n) }
    return table[n];
}

kernel void run(global const float *table, global const int *at, global int *out) {
    uint id = get_global_id(0), n = id;
    USE_UP_INLINING(n)
    if (id % 3) out[id] = look_up(table, *at) + look_up(table, id * id / id) + 1;
}
