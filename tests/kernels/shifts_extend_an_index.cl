// An index that is sign-extended by two shifts, as LLVM writes it, stays contiguous.
// test: vectorise lanes=8
// check-not: gather
// check-not: scatter
// run: global=4 offset=2 in=[10..14] out=[0; 6] first=2 => out=[0, 0, 10, 11, 12, 13]
// run: global=4 offset=4294967298 in=[10..14] out=[0; 6] first=2 => out=[0, 0, 10, 11, 12, 13]
kernel void copy(global const int *in, global int *out, long first) {
    long raised = get_global_id(0) << 32;
    *(global int *)((global char *)out + (raised >> 30)) = in[(raised - (first << 32)) >> 32];
}
