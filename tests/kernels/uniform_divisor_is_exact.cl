// A divisor that all lanes share becomes a reciprocal. Its multiples, and the numbers just below them, still divide exactly.
// run: global=16 out=[0; 16] by=49 last=16 => out=[1; 16]
// run: global=16 out=[0; 16] by=49 last=43826196 => out=[1; 16]
// run: global=16 out=[0; 16] by=3 last=715827882 => out=[1; 16]
// run: global=16 out=[0; 16] by=103 last=20849355 => out=[1; 16]
kernel void divide(global int *out, int by, int last) {
    int id = get_global_id(0), times = last - id + out[id], multiple = times * by;
    bool signs = multiple / by == times && (multiple - 1) / by == times - 1 && -multiple / by == -times;
    out[id] = signs && 2u * multiple / by == 2u * times && (2u * multiple - 1) / by == 2u * times - 1;
}
