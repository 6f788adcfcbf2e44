// A flag, a pointer and an id in a private struct stay uniform and strided in callees, and in what those return.
// test: vectorise lanes=8
// check: function "advance"
// check: function "choose"
// check-not: gather
// check-not: scatter
// run: global=11 data=[0..11] table=[2, 3, 5, 7] mode=1 => data=[12..23]
#define TWICE(x) x x
#define BALLAST(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(n = n * n + 3;))))))))
__attribute__((always_inline)) uint bulk(uint n) { BALLAST(n) return n; }
#define USE_UP_INLINING(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(bulk(n++);))))))
typedef struct { global short *data; long at; uchar mode; double sum; } State;

void choose(const State *state, int *first, char *count) {
    uint n = state->at;
    if (state->mode > 9) { BALLAST(n) state->data[state->at] = n; }
    *first = state->mode & 1, *count = state->mode + 1;
}

void advance(State *state, global const int *table, int index) {
    uint n = index;
    if (index < 0) { BALLAST(n) }
    state->data[state->at] += table[n];
    state->sum += state->data[state->at];
}

kernel void run(global short *data, global const int *table, int mode) {
    uint id = get_global_id(0), n = id;
    USE_UP_INLINING(n)
    State state = {data, get_global_id(0), mode, 0};
    int first;
    char count;
    choose(&state, &first, &count);
    for (int k = 0; k < count; k++) advance(&state, table, first + k);
    if (id % 3 && state.sum < 0) advance(&state, table, 0);
    choose(&state, &first, &count);
    data[get_global_id(0)] += 2 * count;
}
