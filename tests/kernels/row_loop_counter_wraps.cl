// Reading several elements at once takes no turn too many or too few, also where the counter wraps.
// run: global=4 in=[1; 160] lengths=[3, 8, 9, 20] out=[0; 12] => out=[3, 3, 3, 8, 8, 8, 9, 9, 9, 20, 20, 20]
kernel void rows(global const int *in, global const int *lengths, global int *out) {
    int row = get_global_id(0), length = lengths[row], across = 0, up = 0, down = 0;
    global const int *first = in + row * 40, *next = first;
    for (uint k = -4; k != length * 2 - 4; k += 2) across += *next++;
    next = first;
    for (int k = INT_MAX - length; k < INT_MAX; k++) up += *next++;
    next = first;
    for (long k = LONG_MIN + 3 * length; k >= LONG_MIN + 3; k -= 3) down += *next++;
    vstore3((int3)(across, up, down), row, out);
}
