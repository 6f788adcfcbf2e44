// A missing function fails the build if any call of it can run.
// log: :4:36: error: function 'absent' is declared but never defined
int absent(int);
int pick(int fast) { return fast ? absent(1) : 2; }
kernel void undefined_and_reachable(global int *out) { *out = pick(0) + pick(*out); }
