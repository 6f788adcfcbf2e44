//! Rejoins an index that was split into a row and a column, as in `tile[i / 18][i % 18]`.
//!
//! Where the rows are as long as the divisor, that is element `i` of the whole array, and neighbouring work-items turn
//! out to use neighbouring elements. The access must have an anchor, so that 32 bits hold the whole way from there.
//!
//! Cost: linear.

use gantry_analysis::digits::Remainder;
use gantry_analysis::linear::LinearAddress;
use gantry_analysis::provenance::Provenances;
use gantry_ir::{BinOp, Builder, Function, Op, Scalar, Type, Value};

pub fn linearise(function: &mut Function, provenances: &Provenances) {
    let mut insts = function.blocks.values().flat_map(|block| &block.insts);
    if !insts.any(|&inst| Remainder::of(function, inst).is_some()) {
        return;
    }
    let mut out = Builder::new(function.clone());
    for (block, data) in &function.blocks {
        out.block = block;
        out.function.blocks[block].insts.clear();
        for &inst in &data.insts {
            if let Op::Load { address, .. } | Op::Store { address, .. } = *function.op(inst)
                && let Some(anchor) = provenances.anchor(address)
                && let Some(sum) = LinearAddress::new(function, address, true).with_digits_joined(function)
                && sum.products().contains(&(anchor, 1))
            {
                out.loc = function.values[inst].loc;
                let joined = emit(&mut out, anchor, &sum);
                if let Op::Load { address, .. } | Op::Store { address, .. } =
                    &mut out.function.values[inst].op
                {
                    *address = joined;
                }
            }
            out.function.blocks[block].insts.push(inst);
        }
    }
    *function = out.function;
}

fn emit(out: &mut Builder, anchor: Value, sum: &LinearAddress) -> Value {
    let mut offset = out.int(Type::I32, sum.constant as i32 as i64);
    for &(term, factor) in sum.products().iter().filter(|&&(term, _)| term != anchor) {
        let term = out.resize(term, Scalar::I32, true);
        let product = out.binary_imm(BinOp::Mul, term, factor);
        offset = out.binary(BinOp::Add, product, offset);
    }
    let offset = out.resize(offset, Scalar::I64, true);
    out.binary(BinOp::PtrAdd, anchor, offset)
}
