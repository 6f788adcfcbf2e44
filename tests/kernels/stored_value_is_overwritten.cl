// Another store changes the element between the turn that writes it and the turn that reads it.
// run: global=1 row=[1, 0; 99] at=[3] n=100 => row=[1, 2, 3, 50, 51..147]
kernel void running(global int *row, global const int *at, int n) {
    for (int i = 1; i < n; i++) {
        row[i] = row[i - 1] + 1;
        row[at[0]] = 50;
    }
}
