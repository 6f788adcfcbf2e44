// global: 2048 1024
// args: in:u8[2103300] out:u8[2097152] i32=2050
kernel void run(global const uchar *padded, global uchar *out, int pitch) {
    size_t x = get_global_id(0), y = get_global_id(1);
    uchar window[9];
    for (int i = 0; i < 9; i++) window[i] = padded[(y + i / 3) * pitch + x + i % 3];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            uchar low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    out[y * get_global_size(0) + x] = window[4];
}
