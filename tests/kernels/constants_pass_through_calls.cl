// A constant that every call passes removes code from the callee, and with it the only write to a field.
// test: optimise
// check: function "step" {
// check-not: 123456
// run: global=6 out=[0; 6] never=0 => out=[2; 6]
#define TWICE(x) x x
#define BALLAST(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(n = n * n + 3;))))))))
__attribute__((always_inline)) uint bulk(uint n) { BALLAST(n) return n; }
#define USE_UP_INLINING(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(bulk(n++);))))))
typedef struct { ulong flags; size_t at; } State;

void step(State *state, global int *out, int never) {
    if (never) { uint n = never; BALLAST(n) out[0] = n; }
    if (state->flags & 4) state->at = 123456;
    out[state->at]++;
}

kernel void run(global int *out, int never) {
    uint n = get_global_id(0);
    USE_UP_INLINING(n)
    State state = {3, get_global_id(0)};
    step(&state, out, never);
    step(&state, out, never);
}
