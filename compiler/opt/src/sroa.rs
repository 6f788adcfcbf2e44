//! Turns slots into SSA values, where every access is at a constant offset.
//!
//! A slot is cut into cells, and the accesses that occur most often get a cell of their own shape. Any other
//! access, through a union or a cast, is put together from the cells that it overlaps. A slot that nothing
//! reads loses its stores, whatever their offsets.
//!
//! Requires: constant offsets are folded. Cost: near-linear in the accesses.

use crate::clean::Replacements;
use gantry_ir::cfg::Cfg;
use gantry_ir::ssa::follow;
use gantry_ir::{
    AccessKind, BinOp, Builder, CastOp, Function, Linkage, Op, Scalar, SecondaryMap, Slot, Type, Value,
    Variable,
};
use std::cmp::Reverse;

/// Larger slots stay in memory.
pub const MAX_SLOT_SIZE: u64 = 16 << 10;

/// How the function uses one slot.
#[derive(Clone, Default)]
pub struct Usage {
    pub escapes: bool,
    is_read: bool,
    /// The offsets that are not constant.
    pub variable_offsets: Vec<Value>,
    /// The offset and type of each access within the slot, and whether its shape matters.
    accesses: Vec<(u32, Scalar, bool)>,
}

/// The slot that each address points into, and the offset if it is constant.
type Pointers = SecondaryMap<Value, Option<(Slot, Option<i64>)>>;

pub fn find_usage(function: &Function, cfg: &Cfg) -> (SecondaryMap<Slot, Usage>, Pointers) {
    let mut usage = SecondaryMap::<Slot, Usage>::with_capacity(function.slots.len());
    let mut pointers = Pointers::with_capacity(function.values.len());
    for &block in &cfg.order {
        let mut escaping = Vec::new();
        for &inst in &function.blocks[block].insts {
            let (address, stored) = match *function.op(inst) {
                Op::SlotAddress(slot) => {
                    pointers[inst] = Some((slot, Some(0)));
                    continue;
                }
                Op::Binary(BinOp::PtrAdd, base, offset) => {
                    if let Some((slot, start)) = pointers[base] {
                        let step = function.as_const(offset);
                        usage[slot].variable_offsets.extend(step.is_none().then_some(offset));
                        pointers[inst] = Some((
                            slot,
                            start.zip(step).map(|(start, step)| start.wrapping_add(step as i64)),
                        ));
                    }
                    continue;
                }
                // Nothing can watch a slot that does not escape, so volatile makes no difference.
                Op::Load { address, access, .. } if access.kind != AccessKind::Atomic => (address, None),
                Op::Store { address, value, access, .. } if access.kind != AccessKind::Atomic => {
                    (address, Some(value))
                }
                ref op => {
                    op.for_each_operand(|operand| escaping.extend(pointers[operand]));
                    continue;
                }
            };
            escaping.extend(stored.and_then(|value| pointers[value]));
            let Some((slot, offset)) = pointers[address] else { continue };
            let ty = function.ty(stored.unwrap_or(inst)).scalar;
            usage[slot].is_read |= stored.is_none();
            if let Some(offset) = offset.and_then(|offset| within(function, slot, offset, ty)) {
                let matters = stored.is_none_or(|value| !function.op(value).is_floating());
                usage[slot].accesses.push((offset, ty, matters));
            }
        }
        function.blocks[block].terminator.for_each_operand(|operand| escaping.extend(pointers[operand]));
        escaping.into_iter().for_each(|(slot, _)| usage[slot].escapes = true);
    }
    (usage, pointers)
}

/// The offset of an access that stays inside its slot.
fn within(function: &Function, slot: Slot, offset: i64, ty: Scalar) -> Option<u32> {
    let offset = u32::try_from(offset).ok()?;
    (u64::from(offset) + u64::from(ty.bytes()) <= function.slots[slot].size).then_some(offset)
}

#[derive(Clone, Copy)]
struct Cell {
    start: u32,
    ty: Scalar,
    variable: Variable,
}

impl Cell {
    fn end(self) -> u32 {
        self.start + self.ty.bytes()
    }
}

/// Says whether any slot was promoted.
pub fn sroa(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let (mut usage, pointers) = find_usage(function, &cfg);
    let mut builder =
        Builder::new(std::mem::replace(function, Function::new("", Linkage::Internal, &[], &[])));
    let mut cells = SecondaryMap::<Slot, Option<Vec<Cell>>>::new();
    for (slot, usage) in usage.iter_mut().filter(|(_, usage)| !usage.escapes) {
        let size = builder.function.slots[slot].size;
        if !usage.is_read && (!usage.accesses.is_empty() || !usage.variable_offsets.is_empty()) {
            cells[slot] = Some(Vec::new());
        } else if usage.is_read && usage.variable_offsets.is_empty() && size <= MAX_SLOT_SIZE {
            cells[slot] = Some(cut(&mut builder, &mut usage.accesses, size as usize));
        }
    }
    if cells.values().all(Option::is_none) {
        *function = builder.function;
        return false;
    }
    let mut replacements = Replacements::with_capacity(builder.function.values.len());
    for &block in &cfg.order {
        builder.block = block;
        for inst in std::mem::take(&mut builder.function.blocks[block].insts) {
            let (pointer, stored) = match *builder.function.op(inst) {
                Op::Load { address, .. } => (pointers[address], None),
                Op::Store { address, value, .. } => {
                    (pointers[address], Some(follow(&mut replacements, value)))
                }
                _ => (pointers[inst], None),
            };
            let Some(((slot, offset), cells)) =
                pointer.and_then(|pointer| Some(pointer).zip(cells[pointer.0].as_ref()))
            else {
                builder.function.blocks[block].insts.push(inst);
                continue;
            };
            builder.loc = builder.function.values[inst].loc;
            let ty = builder.ty(stored.unwrap_or(inst)).scalar;
            // Only dead or faulty code reaches outside its slot.
            match (offset.and_then(|offset| within(&builder.function, slot, offset, ty)), stored) {
                _ if pointers[inst].is_some() => {}
                (Some(start), Some(value)) => write(&mut builder, cells, start, value),
                (Some(start), None) => replacements[inst] = Some(read(&mut builder, cells, start, ty)),
                (None, Some(_)) => {}
                (None, None) => replacements[inst] = Some(builder.function.undef(ty.into())),
            }
        }
    }
    builder.function.map_operands(|value| follow(&mut replacements, value));
    *function = builder.finish();
    true
}

/// Cells, in order, that cover every access.
fn cut(builder: &mut Builder, accesses: &mut [(u32, Scalar, bool)], size: usize) -> Vec<Cell> {
    accesses.sort_unstable();
    let same_shape = accesses.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
    let mut shapes: Vec<_> = same_shape
        .map(|same| (same.iter().filter(|access| access.2).count(), same[0].0, same[0].1))
        .collect();
    shapes.sort_by_key(|&(count, _, ty)| (ty != Scalar::Ptr, Reverse(count), ty.bytes(), ty.is_int()));
    let mut taken = vec![false; size];
    let mut cells = Vec::new();
    for (_, first, whole) in shapes {
        let (mut start, end) = (first as usize, (first + whole.bytes()) as usize);
        while start < end {
            let free = taken[start..end].iter().take_while(|&&taken| !taken).count();
            let bytes = 1 << free.max(1).ilog2();
            if free > 0 {
                let ty =
                    if bytes as u32 == whole.bytes() { whole } else { Scalar::int_of_bytes(bytes as u32) };
                cells.push(Cell { start: start as u32, ty, variable: builder.variable(ty.into()) });
                taken[start..][..bytes].fill(true);
            }
            start += bytes;
        }
    }
    cells.sort_unstable_by_key(|cell| cell.start);
    cells
}

fn overlapping(cells: &[Cell], start: u32, ty: Scalar) -> impl Iterator<Item = Cell> + '_ {
    let first = cells.partition_point(|cell| cell.end() <= start);
    cells[first..].iter().copied().take_while(move |cell| cell.start < start + ty.bytes())
}

fn as_integer(builder: &mut Builder, value: Value) -> Value {
    builder.cast(CastOp::Bitcast, value, Scalar::int_of_bytes(builder.ty(value).bytes()))
}

/// The bytes of a value that lies at `from`, as they fall in an integer of type `ty` that lies at `to`.
fn realign(builder: &mut Builder, value: Value, from: u32, to: u32, ty: Scalar) -> Value {
    let mut bits = as_integer(builder, value);
    if to > from {
        bits = builder.binary_imm(BinOp::LShr, bits, 8 * i64::from(to - from));
    }
    bits = builder.resize(bits, Scalar::int_of_bytes(ty.bytes()), false);
    if from > to { builder.binary_imm(BinOp::Shl, bits, 8 * i64::from(from - to)) } else { bits }
}

fn read(builder: &mut Builder, cells: &[Cell], start: u32, ty: Scalar) -> Value {
    let mut whole = None;
    for cell in overlapping(cells, start, ty) {
        let held = builder.read(cell.variable);
        if (cell.start, cell.ty.bytes()) == (start, ty.bytes()) {
            return builder.cast(CastOp::Bitcast, held, ty);
        }
        let part = realign(builder, held, cell.start, start, ty);
        whole = Some(whole.map_or(part, |lower| builder.binary(BinOp::Or, lower, part)));
    }
    let whole = whole.unwrap_or_else(|| builder.function.undef(Type::from(ty)));
    builder.cast(CastOp::Bitcast, whole, ty)
}

fn write(builder: &mut Builder, cells: &[Cell], start: u32, value: Value) {
    let ty = builder.ty(value).scalar;
    let end = start + ty.bytes();
    for cell in overlapping(cells, start, ty) {
        let same_place = (cell.start, cell.end()) == (start, end);
        let mut bits = if same_place { value } else { realign(builder, value, start, cell.start, cell.ty) };
        if cell.start < start || end < cell.end() {
            let written = start.max(cell.start) - cell.start..end.min(cell.end()) - cell.start;
            let kept = written.fold(-1, |kept, byte| kept & !(0xff << (8 * byte)));
            let held = builder.read(cell.variable);
            let held = as_integer(builder, held);
            let rest = builder.binary_imm(BinOp::And, held, kept);
            bits = builder.binary(BinOp::Or, rest, bits);
        }
        let value = builder.cast(CastOp::Bitcast, bits, cell.ty);
        builder.assign(cell.variable, value);
    }
}
