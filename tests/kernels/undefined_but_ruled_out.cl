// A function or variable needs no definition if constants rule out each use, however they get there.
// run: global=2 out=[0; 2] => out=[12, 13]
int absent(int);
extern constant int missing[];
typedef struct { int level; } Settings;
constant int levels[] = {0, 1};

int pick(int fast, int x) { return fast ? absent(x) + missing[x] : x + 2; }
int through(const Settings *settings, int x) { return pick(settings->level > 1, x); }
int is_fast(int level) { return levels[level]; }

kernel void undefined_but_ruled_out(global int *out) {
    Settings settings = {1};
    int i = get_global_id(0);
    out[i] = through(&settings, i) + pick(is_fast(0), 8);
}
