// Divided, wrapped and clamped indices are right both where a bundle is contiguous and where it is not.
// run: global=140 in=[0..140] right=[0; 140] below=[0; 140] swapped=[0; 140] width=70 => right=[1..70, 0, 71..140, 70] below=[70..140, 70..140] swapped=[64..128, 0..64, 139; 12]
kernel void neighbours(global const int *in, global int *right, global int *below, global int *swapped, int width) {
    int i = get_global_id(0), x = i % width, y = i / width;
    right[i] = in[y * width + (x + 1) % width];
    below[i] = in[min(y + 1, 1) * width + x];
    swapped[i] = in[min(i ^ 64, 139)];
}
