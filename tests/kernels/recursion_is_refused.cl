// Recursion is an error at build time, not an overflow of the stack.
// log: recursion_is_refused.cl:4:
// log: recursi
int factorial(int n) { return n ? n * factorial(n - 1) : 1; }

kernel void run(global int *out) { *out = factorial(*out); }
