// Bytes promote to int, and wrap or saturate on the way back.
// run: global=4 sum=[200, 100, 0, 255] clamped=[200, 100, 0, 255] => sum=[44, 200, 100, 99] clamped=[255, 200, 100, 255]
kernel void brighten(global uchar *sum, global uchar *clamped) {
    size_t i = get_global_id(0);
    sum[i] += 100;
    clamped[i] = convert_uchar_sat(clamped[i] + 100);
}
