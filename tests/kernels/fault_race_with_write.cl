// A read of what another work-item has just written, and two writes of different values to one place.
// fault: 11 racing read of 4 bytes at offset 0 of local variable 'tile' (64 bytes), which the work-item with local id (0) also writes
// fault: 12 racing write of 1 byte at offset 0 of local variable 'winner'
// run: global=16 data=[0..16]
kernel void share(global int *data) {
    local int tile[16];
    local char winner;
    int i = get_local_id(0);
    tile[i] = data[i];
    // A barrier is missing here.
    data[i] = tile[0];
    winner = i;
}
