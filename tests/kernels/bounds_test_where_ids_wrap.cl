// A bundle's ends settle a test against a bound, unless the value wraps between them.
// run: global=16 out=[0; 16] first=4294967292 bound=5 => out=[0; 4, 1; 5, 0; 7]
// run: global=16 out=[0; 16] first=0 bound=16 => out=[1; 16]
// run: global=16 out=[0; 16] first=4294967280 bound=4294967295 => out=[1; 15, 0]
kernel void guarded(global int *out, uint first, uint bound) {
    uint id = get_global_id(0);
    if (id + first < bound) out[id] = 1;
}
