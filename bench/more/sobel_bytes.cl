// global: 2048 2048
// args: in:u8[4194304] out:u8[4194304] i32=2048 i32=2048
int pixel(global const uchar *image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

kernel void run(global const uchar *image, global uchar *edges, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), across = 0, down = 0;
    for (int step = -1; step <= 1; step++) {
        int weight = step ? 1 : 2;
        across += weight * (pixel(image, x + 1, y + step, width, height) - pixel(image, x - 1, y + step, width, height));
        down += weight * (pixel(image, x + step, y + 1, width, height) - pixel(image, x + step, y - 1, width, height));
    }
    edges[y * width + x] = convert_uchar_sat((abs(across) + abs(down)) / 4);
}
