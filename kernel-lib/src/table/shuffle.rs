//! Permutations of a vector's components.

use super::prelude::*;

const WIDTHS: &[u8] = &[2, 4, 8, 16];

pub const ROWS: &[Row] = &[
    row("shuffle", "Tn (T2, Un); Tn (T4, Un); Tn (T8, Un); Tn (T16, Un)", NUMBERS, Emit(shuffle))
        .widths(WIDTHS)
        .raw_half(),
    row(
        "shuffle2",
        "Tn (T2, T2, Un); Tn (T4, T4, Un); Tn (T8, T8, Un); Tn (T16, T16, Un)",
        NUMBERS,
        Emit(shuffle),
    )
    .widths(WIDTHS)
    .raw_half(),
];

fn shuffle(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (sources, indices) = x.split_at(x.len() - 1);
    let candidates = sources.concat();
    indices[0].iter().map(|&index| pick(e, &candidates, index)).collect()
}

/// Each bit of the index halves the candidates, whose number is a power of two.
fn pick(e: &mut Emitter, candidates: &[Value], index: Value) -> Value {
    if let Some(known) = e.function.as_const(index) {
        return candidates[known as usize % candidates.len()];
    }
    let mut left = candidates.to_vec();
    for position in 0..candidates.len().ilog2() {
        let bit = e.binary_imm(BinOp::And, index, 1 << position);
        let is_odd = e.compare_imm(Cond::Ne, bit, 0);
        left = left.chunks(2).map(|pair| e.select(is_odd, pair[1], pair[0])).collect();
    }
    left[0]
}
