// A barrier in a loop and a callee, which the first work-items leave too early.
// fault: 4 only part of the work-group reaches this barrier
// run: global=32 out=[0; 32]
void wait(void) { barrier(CLK_GLOBAL_MEM_FENCE); }

kernel void uneven(global int *out) {
    int i = get_local_id(0);
    for (int turn = 0; turn <= i / 3; turn++) {
        out[i] += turn;
        wait();
    }
}
