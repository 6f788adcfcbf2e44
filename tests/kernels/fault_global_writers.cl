// Lanes that store different values to one word at once race.
// run: global=16 out=[-1; 8]
// fault: 6 also writes
kernel void halve(global int *out) {
    int i = get_global_id(0);
    out[i / 2] = i;
}
