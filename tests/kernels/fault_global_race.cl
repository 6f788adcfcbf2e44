// A plain update of one word by every work-item races, in one bundle or several.
// run: global=16 total=[0]
// fault: 5 of 4 bytes at offset 0 of global argument 0 'total' (4 bytes), which the work-item with global id
kernel void count(global int *total) {
    *total += 1;
}
