// An address must suit its type.
// fault: 5 misaligned read of 4 bytes at offset 1 of global argument 0 'bytes'
// run: global=8 bytes=[1; 16] out=[9; 8] => out=[0x01010101, 0, 0, 0, 0x01010101, 0, 0, 0]
kernel void words(global const uchar *bytes, global int *out) {
    out[get_global_id(0)] = *(global const int *)(bytes + get_global_id(0));
}
