// Interleaving private memory by lane keeps the bytes of a word together.
// run: global=8 out=[0; 8] => out=[1, 2, 3, 4, 5, 6, 7, 8]
kernel void bytes(global int *out) {
    int i = get_global_id(0);
    union { uint words[2]; uchar bytes[8]; } both;
    both.words[i / 4] = i < 4 ? 0x04030201 : 0x08070605;
    out[i] = both.bytes[i];
}
