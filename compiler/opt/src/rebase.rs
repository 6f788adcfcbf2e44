//! Makes the address of an access from that of an earlier one, where they are a constant distance apart.
//!
//! After `row[i]`, the address of `row[i + 1]` becomes four bytes further on, although `i + 1` might wrap as far as
//! arithmetic can tell. Both accesses run and lie in one small object, so it has not. Later passes then tell the two
//! apart, or merge them. This is straight-line strength reduction.
//!
//! Cost: linear.

use gantry_analysis::alias::split_offset;
use gantry_analysis::linear::{LinearAddress, Terms};
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::Provenances;
use gantry_ir::{BinOp, Block, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

/// An access whose address others may start from.
#[derive(Clone, Copy)]
struct Basis {
    block: Block,
    base: Value,
    /// The constant of the base's linear form.
    constant: i64,
    /// From the base to the access.
    offset: i64,
}

pub fn rebase_addresses(function: &mut Function, info: &LoopInfo, provenances: &Provenances) {
    let mut bases = FxHashMap::<Terms, Basis>::default();
    for &block in &info.cfg.order {
        // A value that leaves a loop may differ by lane, though it did not inside.
        let is_available = |basis: &Basis| {
            info.dominators.dominates(basis.block, block)
                && info.loops.innermost[basis.block].is_none_or(|id| info.loops.contains(id, block))
        };
        let insts = std::mem::take(&mut function.blocks[block].insts);
        function.blocks[block].insts.reserve(insts.len());
        for inst in insts {
            if let Op::Load { address, access, .. } | Op::Store { address, access, .. } = *function.op(inst)
                && let (base, offset) = split_offset(function, address)
                && matches!(function.op(base), Op::Binary(BinOp::PtrAdd, ..))
                && provenances.is_small(address, access.space)
            {
                let LinearAddress { terms, constant } = LinearAddress::new(function, base, true);
                match bases.get(&terms).copied().filter(is_available) {
                    Some(basis) if basis.base == base => {}
                    Some(basis) => {
                        let from = basis.constant.wrapping_add(basis.offset);
                        let distance = terms.distance(from, constant.wrapping_add(offset));
                        set_address(function, block, inst, basis.base, basis.offset.wrapping_add(distance));
                    }
                    None => drop(bases.insert(terms, Basis { block, base, constant, offset })),
                }
            }
            function.blocks[block].insts.push(inst);
        }
    }
}

fn set_address(function: &mut Function, block: Block, access: Value, base: Value, offset: i64) {
    let offset = function.constant(Type::I64, offset as u64);
    let sum =
        function.add_value(Op::Binary(BinOp::PtrAdd, base, offset), Type::PTR, function.values[access].loc);
    function.blocks[block].insts.push(sum);
    if let Op::Load { address, .. } | Op::Store { address, .. } = &mut function.values[access].op {
        *address = sum;
    }
}
