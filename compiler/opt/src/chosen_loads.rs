//! Turns a load through a choice between a private variable and other memory into a choice between loads.
//!
//! C++ makes one of `inside ? *p : zero` where both are references. The variable would need a real address, and with it
//! all private memory would be gathered lane by lane. Each new load runs exactly when its address would have been chosen.
//!
//! Cost: linear.

use gantry_analysis::alias::split_offset;
use gantry_ir::{BinOp, Block, BlockData, Edge, Function, Op, Space, Terminator, Type, Value};

/// How many choices deep an address is followed.
const MAX_DEPTH: u32 = 3;

/// Says whether anything changed.
pub fn split_chosen_loads(function: &mut Function) -> bool {
    let mut changed = false;
    for mut block in function.blocks.keys().filter(|_| !function.slots.is_empty()).collect::<Vec<_>>() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        // A result must stay in the block of its call.
        let last_result = insts.iter().rposition(|&inst| matches!(function.op(inst), Op::Result(..)));
        for (position, inst) in insts.into_iter().enumerate() {
            match *function.op(inst) {
                Op::Load { address, access, .. }
                    if access.space == Space::Generic
                        && Some(position) > last_result
                        && kinds(function, address, MAX_DEPTH) == (true, true) =>
                {
                    let rest = add_block(function, block);
                    function.blocks[rest].terminator =
                        std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
                    load_in(function, block, inst, (address, 0), MAX_DEPTH, rest);
                    function.values[inst].op = Op::Param;
                    function.blocks[rest].params.push(inst);
                    (block, changed) = (rest, true);
                }
                _ => function.blocks[block].insts.push(inst),
            }
        }
    }
    changed
}

/// Whether an address may be that of a private variable, and whether it may be another.
fn kinds(function: &Function, address: Value, depth: u32) -> (bool, bool) {
    match *function.op(split_offset(function, address).0) {
        Op::Select(_, a, b) if depth > 0 => {
            let [a, b] = [a, b].map(|side| kinds(function, side, depth - 1));
            (a.0 || b.0, a.1 || b.1)
        }
        Op::SlotAddress(_) => (true, false),
        _ => (false, true),
    }
}

fn add_block(function: &mut Function, like: Block) -> Block {
    let BlockData { loc, cold, .. } = function.blocks[like];
    function.blocks.push(BlockData { loc, cold, ..BlockData::default() })
}

/// Ends `block` with copies of `load` at a constant offset from `address`, which hand their value to `rest`.
fn load_in(
    function: &mut Function,
    block: Block,
    load: Value,
    (address, offset): (Value, i64),
    depth: u32,
    rest: Block,
) {
    let (base, own_offset) = split_offset(function, address);
    let offset = offset.wrapping_add(own_offset);
    if let Op::Select(condition, a, b) = *function.op(base)
        && depth > 0
    {
        let arms = [a, b].map(|side| {
            let arm = add_block(function, block);
            load_in(function, arm, load, (side, offset), depth - 1, rest);
            arm.into()
        });
        function.blocks[block].terminator = Terminator::Branch(condition, arms);
        return;
    }
    let (mut copy, offset) = (function.values[load].clone(), function.constant(Type::I64, offset as u64));
    let address = function.add_value(Op::Binary(BinOp::PtrAdd, base, offset), Type::PTR, copy.loc);
    copy.op.map_operands(|_| address);
    let copy = function.values.push(copy);
    function.blocks[block].insts.extend([address, copy]);
    function.blocks[block].terminator = Terminator::Jump(Edge { target: rest, arguments: vec![copy] });
}
