// A long turn reads the indices of a later one to fetch ahead, and never reads past the last that the loop will.
// test: vectorise lanes=8 specialised
// check: : i32 = load.constant.align4
// run: global=8 order=[7, 6, 5, 4, 3, 2, 1, 0, 0..8, 3; 8, 1; 8, 0; 8] table=[0..8] out=[0; 8] turns=5
// run: global=8 order=[0..8] table=[0..8] out=[0; 8] turns=1
// run: global=8 order=[0..8, 0..8] table=[0..8] out=[0; 8] turns=2
#define MIX(n) h = (h ^ h >> n) * 31 + x;
#define FIVE MIX(3) MIX(5) MIX(7) MIX(11) MIX(13)
kernel void digest(global const int *order, global const uint *table, global uint *out, int turns) {
    uint h = 1;
    for (int k = 0; k < turns; k++) {
        uint x = table[order[k * 8 + get_global_id(0)]];
        FIVE FIVE FIVE FIVE FIVE FIVE
    }
    out[get_global_id(0)] = h;
}
