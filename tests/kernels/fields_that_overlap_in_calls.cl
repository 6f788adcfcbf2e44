// Callees see the writes that they make through another pointer, a union or a saved address, and those that come
// before they run off their end.
// options: -w
// test: optimise
// check: function "both"
// check: function "halves"
// check: function "unfinished"
// run: global=5 out=[0; 20] never=0 => out=[13, 65541, 2, 9, 14, 65542, 3, 10, 15, 65543, 4, 11, 16, 65544, 5, 12, 17, 65545, 6, 13]
#define TWICE(x) x x
#define BALLAST(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(n = n * n + 3;))))))))
__attribute__((always_inline)) uint bulk(uint n) { BALLAST(n) return n; }
#define USE_UP_INLINING(n) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(bulk(n++);))))))
#define LARGE if (never) { uint n = never; BALLAST(n) out[0] = n; }
typedef union { uint whole; ushort halves[2]; } Word;
typedef struct { int *saved; } Holder;

void both(int *a, const int *b, global int *out, int never) { LARGE *a += 1; *a += *b > 0 ? 5 : 0; }
void halves(Word *word, global int *out, int never) { LARGE word->halves[1] = 0; word->whole += 5; word->halves[1] += 1; }
void through(int *a, Holder *holder, global int *out, int never) { LARGE *holder->saved += 1; *a += 0 * *a; }
int unfinished(int *a, global int *out, int never) { LARGE *a += 4; if (never) return 1; }

kernel void run(global int *out, int never) {
    int id = get_global_id(0);
    uint n = id;
    USE_UP_INLINING(n)
    int same = -id, other = 1, held = id, last = id + 1;
    both(&same, &same, out, never);
    same = id == 0 ? same + 1 : same + 2 * id + 6;
    both(&same, &other, out, never);
    Word word = {id}, unused = {0};
    halves(&word, out, never), halves(&unused, out, never);
    Holder holder = {&held};
    through(&held, &holder, out, never), through(&held, &holder, out, never);
    unfinished(&last, out, never), unfinished(&last, out, never);
    vstore4((int4)(same, word.whole, held, last), id, out);
}
