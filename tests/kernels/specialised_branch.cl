// Specialising on an argument removes the branch that it decides.
// test: optimise specialised
// check-not: fdiv
// run: global=4 x=[1..5] shrink=0 => x=[3, 6, 9, 12]
// run: global=4 x=[3, 6, 9, 12] shrink=1 => x=[1..5]
kernel void scale(global double *x, int shrink) {
    size_t i = get_global_id(0);
    if (shrink) x[i] /= 3; else x[i] *= 3;
}
