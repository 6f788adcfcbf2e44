// A load through a choice of a buffer or a private variable leaves no private memory, and reads only what was chosen.
// options: -cl-std=CL2.0
// run: global=6 in=[1, 2, 3, 4, 5, 6] out=[0; 6] count=3 => out=[87, 12, 34, 56, 90, 90]
// test: optimise
// check-not: slot
// check-not: generic
kernel void pad(global int2 *in, global int *out, int count) {
    int i = get_global_id(0) - 1;
    int2 before = (int2)(8, 7), after = (int2)(9, 0);
    int2 *inside = in + i, *low = &before, *high = &after;
    int2 pair = *(i < 0 ? low : i < count ? inside : high);
    out[i + 1] = pair.x * 10 + pair.y;
}
