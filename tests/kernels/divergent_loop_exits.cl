// Each work-item keeps the values that it had when it left the loop, by whichever exit.
// run: global=9 out=[1..10] => out=[0, 1, 7, 2, 5, 8, -10, 3, -10]
kernel void collatz(global int *out) {
    int n = out[get_global_id(0)], steps = 0;
    while (n != 1) {
        if (steps == 10) {
            steps = -steps;
            break;
        }
        steps++;
        if (n % 2 == 0) {
            n /= 2;
            continue;
        }
        n = 3 * n + 1;
    }
    out[get_global_id(0)] = steps;
}
