// More addresses than a tally holds, some of which share a slot of its table, all get their sums.
// run: global=2 counts=[0; 16900] => counts=[2; 8500, 0; 7884, 2; 516]
kernel void run(global uint *counts) {
    for (int k = 0; k < 8500; k++) {
        atomic_inc(counts + k);
        if (k < 516) atomic_inc(counts + k + 16384);
    }
}
