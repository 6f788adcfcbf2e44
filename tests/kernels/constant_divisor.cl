// Division by a constant becomes multiplication.
// test: vectorise lanes=1
// check-not: sdiv
// check-not: srem
// run: global=6 a=[0, 6, 7, -7, -13, 2147483647] => a=[0, 6, 10, -10, -16, -1227133515]
kernel void digits(global int *a) {
    int i = get_global_id(0);
    a[i] = (uint)(a[i] / 7) * 10 + a[i] % 7;
}
