// The largest of some magnitudes still passes over a NaN, with no test for one.
// test: optimise
// check-not: fne
// run: global=4 in=[-3, 2, 2143289344, -5, 4, 2143289344, 2143289344, 2143289344] out=[9; 4] => out=[3, 5, 4, 0]
kernel void largest(global const int *in, global float *out) {
    int2 pair = vload2(get_global_id(0), in);
    float2 x = select(convert_float2(pair), as_float2(pair), pair > 1000);
    out[get_global_id(0)] = fmax(fmax(0.0f, fabs(x.x)), fabs(x.y));
}
