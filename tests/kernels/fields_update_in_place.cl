// Fields that are read and written in turn keep their order.
// run: global=5 points=[0..10] => points=[1, 2, 5, 8, 9, 14, 13, 20, 17, 26]
kernel void update(global int *points) {
    int i = get_global_id(0);
    points[2 * i] += points[2 * i + 1];
    points[2 * i + 1] += points[2 * i];
}
