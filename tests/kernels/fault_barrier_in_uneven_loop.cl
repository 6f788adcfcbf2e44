// A loop whose count comes from memory is not taken to be the same for the whole group.
// run: global=32 turns=[2; 20, 1; 12]
// fault: 7 barrier
kernel void wait(global int *turns) {
    int count = turns[get_global_id(0)];
    for (int turn = 0; turn < count; turn++)
        barrier(CLK_LOCAL_MEM_FENCE);
}
