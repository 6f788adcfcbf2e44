// An overrun of a private array is seen even though the array fits in registers.
// fault: 6 out-of-bounds write of 4 bytes at offset 16 of private variable 'sums' (16 bytes)
// run: global=16 out=[0; 16] => out=[3; 16]
kernel void overrun(global int *out) {
    int sums[4];
    for (int n = 0; n <= 4; n++) sums[n] = n;
    out[get_global_id(0)] = sums[3];
}
