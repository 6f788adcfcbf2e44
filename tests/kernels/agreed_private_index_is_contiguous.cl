// Indices that come from one loaded length are tested once, whether the lanes then agree, differ or are inactive.
// test: vectorise lanes=8 specialised
// check: any
// check: i32x8 = load.private
// check: scatter
// run: global=24 lengths=[5; 8, 1..9, -1, 70, 70, -1, 70; 4] out=[0; 24] => out=[50; 8, 18, 26, 34, 42, 50, 58, 66, 74, 0, 570, 570, 0, 570; 4]
kernel void append(global const char *lengths, global long *out) {
    int id = get_global_id(0), length = lengths[id];
    if (length < 0) return;
    ushort text[80];
    long sums[80];
    for (int k = 0; k < 80; k++) text[k] = 0, sums[k] = k;
    for (int k = 0; k < 4; k++) text[(length + k) ^ 1] = k + 1;
    long total = 0;
    for (int k = 0; k < 80; k++) total += text[k];
    for (int k = 0; k < id % 2 + 8; k++) total += k < 8 ? sums[length + k] - k : 0;
    out[id] = total;
}
