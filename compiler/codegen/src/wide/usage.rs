//! Counts the uses of values, and estimates how many registers are busy at each instruction.
//!
//! The estimate covers the values that the innermost loop defines or reads. Those that merely live through
//! it can wait on the stack at no cost to the loop.

use super::order::Order;
use super::target::RegisterFile;
use gantry_ir::{Function, Op, Scalar, SecondaryMap, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Pressure {
    pub vectors: u32,
    pub masks: u32,
}

impl Pressure {
    pub fn max(self, other: Self) -> Self {
        Self { vectors: self.vectors.max(other.vectors), masks: self.masks.max(other.masks) }
    }

    fn add(&mut self, other: Self) {
        (self.vectors, self.masks) = (self.vectors + other.vectors, self.masks + other.masks);
    }

    fn remove(&mut self, other: Self) {
        (self.vectors, self.masks) = (self.vectors - other.vectors, self.masks - other.masks);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub uses: u32,
    /// The node that defines it, and that node's loop.
    pub node: u32,
    pub nest: u32,
    /// What its loop's own values need right after it.
    pub pressure: Pressure,
    last_use: u32,
    /// The last loop that counted it as an invariant.
    counted_in: u32,
}

pub struct Usage {
    pub values: SecondaryMap<Value, Facts>,
    /// For each loop, what the values that it reads from outside need.
    pub invariants: Vec<Pressure>,
    /// For each loop, the most that its own values need.
    pub peaks: Vec<Pressure>,
    /// The lane count of the function's vectors, or 1.
    pub lanes: u8,
    /// The element size in whose shape masks are kept: that of most of the lanes that they govern.
    pub mask_element: u8,
}

impl Usage {
    pub fn new(function: &Function, order: &Order, target: RegisterFile) -> Self {
        let mut usage = Self {
            values: SecondaryMap::with_capacity(function.values.len()),
            invariants: vec![Pressure::default(); order.nests.len()],
            peaks: vec![Pressure::default(); order.nests.len()],
            lanes: function.values.values().map(|data| data.ty.lanes).max().unwrap_or(1),
            mask_element: 4,
        };
        usage.count(function, order);
        usage.measure(function, order, target);
        usage
    }

    fn count(&mut self, function: &Function, order: &Order) {
        let mut position = 0;
        let mut wide_majority = 0;
        for node in order.blocks() {
            let block = &function.blocks[node.block];
            for &value in block.params.iter().chain(&block.insts) {
                let facts = &mut self.values[value];
                (facts.node, facts.nest) = (order.positions[node.block], node.nest);
                position += 1;
                function.op(value).for_each_operand(|operand| self.note_use(operand, position));
                let governed = match *function.op(value) {
                    Op::Compare(_, lanes, _) | Op::Select(_, lanes, _) => function.ty(lanes),
                    Op::Store { value: stored, mask: Some(_), .. } => function.ty(stored),
                    Op::Load { mask: Some(_), .. } | Op::Gather { mask: Some(_), .. } => function.ty(value),
                    _ => continue,
                };
                if governed.is_vector() && governed.scalar != Scalar::Bool && !node.cold {
                    wide_majority += if governed.scalar.bits() == 64 { 1 } else { -1 };
                }
            }
            position += 1;
            block.terminator.for_each_operand(|operand| self.note_use(operand, position));
        }
        self.mask_element = if wide_majority > 0 { 8 } else { 4 };
    }

    fn note_use(&mut self, value: Value, position: u32) {
        let facts = &mut self.values[value];
        (facts.uses, facts.last_use) = (facts.uses + 1, position);
    }

    fn measure(&mut self, function: &Function, order: &Order, target: RegisterFile) {
        let (lanes, mask_element) = (self.lanes, self.mask_element);
        let need = |value: Value| {
            let ty = function.ty(value);
            let mask_parts = target.shape_of_lanes(mask_element, lanes).parts as u32;
            let (vectors, masks) = match (function.op(value), ty.scalar) {
                (Op::Const(_) | Op::Undef, _) => (0, 0),
                _ if !ty.is_vector() => (u32::from(ty.scalar.is_float()), 0),
                (_, Scalar::Bool) if target.has_masks() => (0, mask_parts),
                (Op::Splat(_), _) => (1, 0),
                (_, Scalar::Bool) => (mask_parts, 0),
                _ => (target.shape(ty).parts as u32, 0),
            };
            Pressure { vectors, masks }
        };
        let mut live = vec![Pressure::default(); order.nests.len()];
        let mut position = 0;
        for node in order.blocks() {
            let (block, nest) = (&function.blocks[node.block], node.nest as usize);
            for value in block.params.iter().chain(&block.insts).map(Some).chain([None]) {
                position += 1;
                let read = |operand: Value| {
                    let facts = &mut self.values[operand];
                    if facts.nest != node.nest && facts.counted_in != node.nest && nest != 0 && !node.cold {
                        facts.counted_in = node.nest;
                        self.invariants[nest].add(need(operand));
                    }
                    if facts.last_use == position {
                        facts.last_use = 0;
                        live[facts.nest as usize].remove(need(operand));
                    }
                };
                let Some(&value) = value else {
                    block.terminator.for_each_operand(read);
                    break;
                };
                function.op(value).for_each_operand(read);
                if self.values[value].uses > 0 {
                    live[nest].add(need(value));
                }
                self.values[value].pressure = live[nest];
                if !node.cold {
                    self.peaks[nest] = self.peaks[nest].max(live[nest]);
                }
            }
        }
    }
}
