// global: 16384
// args: in:u8[524288]%4 in:u8[32]%4 out:u32[16384] i32=32
kernel void run(global const uchar *words, constant uchar *wanted, global int *distances, int length) {
    global const uchar *word = words + get_global_id(0) * length;
    int row[33];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (word[i - 1] != wanted[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distances[get_global_id(0)] = row[length];
}
