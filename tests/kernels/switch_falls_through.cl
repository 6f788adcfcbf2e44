// Work-items that take different cases of a switch fall through as they would alone.
// run: global=7 out=[0; 7] => out=[11, 10, 1100, 1000, 100, 1100, 1100]
kernel void choose(global int *out) {
    int i = get_global_id(0), sum = 0;
    switch (i) {
    case 0: sum += 1;
    case 1: sum += 10; break;
    case 4: sum += 100; break;
    default: sum += 100;
    case 3: sum += 1000;
    }
    out[i] = sum;
}
