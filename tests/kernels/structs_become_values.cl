// Small structs that are passed and returned by value never touch private memory.
// test: optimise
// check-not: private
// run: global=3 out=[0; 3] base=[10, 20] => out=[2010, 2110, 2210]
typedef struct { int first, second; } Pair;

Pair swapped(Pair pair) { return (Pair){pair.second, pair.first}; }

kernel void swap(global int *out, Pair base) {
    Pair own = base;
    own.second += get_global_id(0);
    Pair result = swapped(own);
    out[get_global_id(0)] = result.first * 100 + result.second;
}
