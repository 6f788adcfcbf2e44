// An id that a callee sometimes resets is taken to be consecutive, and gathered where it is not.
// test: vectorise lanes=8 specialised
// check: function "step"
// check: extract
// check: f64x8 = load
// run: global=19 modes=[0] data=[0..19] out=[0; 19] => out=[1..20]
// run: global=19 modes=[1] data=[3..22] out=[0; 19] => out=[4; 19]
// run: global=19 modes=[2] data=[0..19] out=[0; 19] => out=[1..10, 1; 10]
#define TWICE(x) x x
#define BALLAST(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(n = n * n + 3;))))))))
__attribute__((always_inline)) uint bulk(uint n) { BALLAST(n) return n; }
#define USE_UP_INLINING(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(bulk(n++);))))))
typedef struct { global const double *data; int at; double seen; } State;

void step(State *state, int mode) {
    uint n = mode;
    if (mode < 0) { BALLAST(n) state->seen = n; }
    if (mode == 1 || (mode == 2 && state->at > 8)) state->at = 0;
    state->seen = state->data[state->at];
}

kernel void run(global const int *modes, global const double *data, global double *out) {
    uint n = get_global_id(0);
    USE_UP_INLINING(n)
    State state = {data, get_global_id(0), 0};
    step(&state, *modes);
    step(&state, *modes);
    out[get_global_id(0)] = (state.seen + data[state.at]) / 2 + 1;
}
