// Local variables and local arguments each have their own bounds.
// fault: 7 out-of-bounds write of 4 bytes at offset 60 of local variable 'fixed' (60 bytes)
// fault: 8 out-of-bounds write of 4 bytes at offset 56 of local argument 0 'given' (56 bytes)
// run: global=16 given=56
kernel void fill(local int *given) {
    local int fixed[15];
    fixed[get_local_id(0)] = 1;
    given[get_local_id(0)] = 2;
}
