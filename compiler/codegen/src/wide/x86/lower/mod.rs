//! Selects instructions for a legalised function.
//!
//! A vector is lowered one register, or *part*, at a time. [`passes`] chooses the order of the parts.

mod address;
mod bits_of_floats;
mod bounds;
mod by_lane;
mod cast;
mod compare;
mod constant;
mod control;
mod float;
mod gather;
mod integer;
mod known_places;
mod long_permute;
mod mask;
mod memory;
mod operand;
mod packed;
mod passes;
mod route;
mod scalar;
mod select;
mod shuffle;
mod transpose;

use super::isa::{Class, Effect, Opcode};
use super::machine::{
    Inst, Item, MachineBlock, MachineFunction, Rm, SCRATCH_BYTES, Sequence, Special, register_class,
};
use super::packing::Packing;
use super::pool::Pool;
use crate::Cpu;
use crate::wide::Unsupported;
use crate::wide::order::{Node, Order};
use crate::wide::target::{RegisterFile, Shape};
use crate::wide::usage::Usage;
use gantry_ir::{Function, Loc, Op, Scalar, SecondaryMap, Slot, Type, Value};
use regalloc2::{Operand, VReg};
use rustc_hash::FxHashMap;

const MAX_FRAME_BYTES: u64 = 1 << 28;

struct Lowerer<'a> {
    function: &'a Function,
    cpu: Cpu,
    target: RegisterFile,
    pool: &'a mut Pool,
    order: &'a Order,
    usage: &'a Usage,
    packing: &'a Packing,
    out: MachineFunction,
    node: Node,
    /// The shapes of this function's vectors of 32 and of 64 bits, and of its masks.
    narrow: Shape,
    wide: Shape,
    masks: Shape,
    slots: SecondaryMap<Slot, u32>,
    /// Where each value's parts start in `registers`.
    first_parts: SecondaryMap<Value, u32>,
    registers: Vec<VReg>,
    dense_parts: FxHashMap<(Value, usize), VReg>,
    /// The item that defines each virtual register, or 0.
    definitions: Vec<u32>,
    block_start: usize,
    last_effect: usize,
    /// The register of indices that the scratch space holds, if the item that saved it is still the last effect.
    saved_indices: Option<(VReg, usize)>,
    /// Changes with each block and each effect. A load may move to any place that has its epoch.
    epoch: u32,
    load_epochs: SecondaryMap<Value, u32>,
    passes: usize,
    /// Results that may be used again within this pass, and within this instruction.
    shared: FxHashMap<Inst, VReg>,
    transient: Vec<(Inst, VReg)>,
    /// Parts of masks in the shape that is not the usual one, for this pass.
    reshaped: FxHashMap<(Value, usize), VReg>,
    /// Registers that hold two halves of vectors, for this pass.
    joined_halves: FxHashMap<[transpose::Half; 2], VReg>,
    hoisted: constant::Hoisted,
    refusal: Option<Unsupported>,
    /// Those of the current block, if they are kept.
    lines: Option<Vec<(usize, Loc)>>,
}

pub fn lower(
    function: &Function,
    cpu: Cpu,
    target: RegisterFile,
    keeps_lines: bool,
    pool: &mut Pool,
) -> Result<MachineFunction, Unsupported> {
    let (order, packing) = (Order::new(function), Packing::new(function));
    let usage = Usage::new(function, &order, target);
    let shape = |element| target.shape_of_lanes(element, usage.lanes);
    let mut lowerer = Lowerer {
        function,
        cpu,
        target,
        pool,
        order: &order,
        usage: &usage,
        packing: &packing,
        out: MachineFunction { name: function.name.clone(), vector_bytes: 16, ..MachineFunction::default() },
        node: order.nodes[0],
        narrow: shape(4),
        wide: shape(8),
        masks: shape(usage.mask_element),
        slots: SecondaryMap::new(),
        first_parts: SecondaryMap::with_capacity(function.values.len()),
        registers: Vec::new(),
        dense_parts: FxHashMap::default(),
        definitions: Vec::new(),
        block_start: 0,
        last_effect: 0,
        saved_indices: None,
        epoch: 0,
        load_epochs: SecondaryMap::with_capacity(function.values.len()),
        passes: 1,
        shared: FxHashMap::default(),
        transient: Vec::new(),
        reshaped: FxHashMap::default(),
        joined_halves: FxHashMap::default(),
        hoisted: constant::Hoisted::new(&order, &usage, target),
        refusal: None,
        lines: keeps_lines.then(Vec::new),
    };
    lowerer.place_slots();
    order.nodes.iter().for_each(|&node| lowerer.lower_node(node));
    if let Some(reason) = lowerer.refusal {
        return Err(reason);
    }
    lowerer.out.registers = lowerer.definitions.len();
    lowerer.hoisted.insert_into(&mut lowerer.out);
    Ok(lowerer.out)
}

impl<'a> Lowerer<'a> {
    fn place_slots(&mut self) {
        let mut end = u64::from(SCRATCH_BYTES);
        for (slot, data) in &self.function.slots {
            self.slots[slot] = end as u32;
            end = end.saturating_add(data.size).min(MAX_FRAME_BYTES).next_multiple_of(64);
            self.out.fixed_frame_bytes = end as u32;
        }
        if end == MAX_FRAME_BYTES {
            self.refuse(Unsupported::LargeFrame);
        }
    }

    fn lower_node(&mut self, node: Node) {
        (self.node, self.block_start) = (node, self.out.items.len());
        self.epoch += 1;
        self.start_pass();
        let in_leaf_loop = self.order.nests[node.nest as usize].is_leaf;
        let mut block =
            MachineBlock { cold: node.cold, nest: node.nest, in_leaf_loop, ..MachineBlock::default() };
        let data = &self.function.blocks[node.block];
        match node.edge {
            Some(edge) => {
                let edge = &data.terminator.edges()[edge];
                self.jump(edge, self.order.positions[edge.target], &mut block);
            }
            None => {
                block.params = self.parameters(&data.params);
                self.lower_instructions(&data.insts);
                self.mark(data.loc);
                self.terminator(&data.terminator, &mut block);
            }
        }
        block.items = self.block_start..self.out.items.len();
        block.lines = self.lines.as_mut().map(std::mem::take).unwrap_or_default();
        self.out.blocks.push(block);
    }

    /// Gives the items that follow a position.
    fn mark(&mut self, loc: Loc) {
        if let Some(lines) = &mut self.lines {
            lines.push((self.out.items.len() - self.block_start, loc));
        }
    }

    fn lower_instruction(&mut self, value: Value, pass: usize) {
        let (op, ty) = (self.op(value), self.ty(value));
        self.mark(self.function.values[value].loc);
        self.transient.clear();
        self.load_epochs[value] = self.epoch;
        if op.has_effect() {
            self.epoch += 1;
        }
        if pass == 0 && self.packing.is_available(self.function, value) {
            self.lower_dense(value);
        }
        if self.packing.is_packed(value) {
            return;
        }
        if ty.is_vector() {
            let count = self.shape(ty).parts / self.passes;
            for part in pass * count..(pass + 1) * count {
                let register = self.vector_part(value, part);
                self.assign(value, part, register);
            }
        } else if pass == 0
            && let Some(register) = self.scalar_value(value)
        {
            self.assign(value, 0, register);
        }
    }

    fn vector_part(&mut self, value: Value, part: usize) -> VReg {
        let ty = self.ty(value);
        let shape = self.shape(ty);
        match *self.op(value) {
            _ if ty.scalar == Scalar::Bool => self.mask_value(value, part),
            Op::Unary(..) | Op::Binary(..) | Op::Fma(..) if ty.scalar.is_float() => {
                self.float_arithmetic(value, part)
            }
            Op::Unary(op, a) => self.vector_unary(op, a, part),
            Op::Binary(op, a, b) => self.vector_binary(op, a, b, part),
            Op::Select(condition, ..) if self.known_mask(condition).is_some() => self.routed(value, part),
            Op::Select(condition, a, b) => self.vector_select(condition, a, b, part),
            Op::Cast(op, a) => self.vector_cast(op, a, ty, part),
            Op::Splat(a) => self.splat(value, a, shape),
            Op::Load { address, mask, .. } => self.vector_load(ty, address, mask, part),
            Op::Gather { base, index, scale, mask, access } => {
                self.gather(gather::Indexed { base, index, scale, mask, ty }, access, part)
            }
            Op::GatherRows { base, index, scale, run, part: number, .. } => {
                let first = usize::from(number) * usize::from(ty.lanes) + part * shape.lanes();
                self.gather_rows(gather::Indexed { base, index, scale, mask: None, ty }, run.into(), first)
            }
            Op::LaneIndex => self.lanes_register(4, shape.size, |lane| (part * shape.lanes() + lane) as u64),
            Op::LaneConstants(ref lanes) => {
                self.lanes_register(4, shape.size, |lane| lanes[part * shape.lanes() + lane] as u64)
            }
            Op::Permute(table, index) => self.permute(table, index, part),
            Op::Shuffle(..) => self.routed(value, part),
            Op::Zip { high, a, b } => self.zip([a, b], high, part),
            Op::Unzip { odd, a, b } => self.unzip(value, [a, b], odd, part),
            _ => self.unexpected(value),
        }
    }

    fn scalar_value(&mut self, value: Value) -> Option<VReg> {
        let ty = self.ty(value);
        if ty == Type::VOID {
            match *self.op(value) {
                Op::Store { address, value, mask, access } => self.store(address, value, mask, access),
                Op::Scatter { base, index, scale, value, mask, .. } => {
                    self.scatter(gather::Indexed { base, index, scale, mask, ty: self.ty(value) }, value);
                }
                Op::ScatterRows { base, index, scale, run, part, value, .. } => {
                    let access = gather::Indexed { base, index, scale, mask: None, ty: self.ty(value) };
                    self.scatter_rows(access, run.into(), part.into(), value);
                }
                Op::Prefetch { address, write } => self.prefetch(address, write),
                Op::Fence => self.special(Sequence::Fence, &[]),
                Op::Call(callee, ref arguments) => self.call(callee, arguments),
                _ => _ = self.unexpected(value),
            }
            return None;
        }
        Some(match *self.op(value) {
            Op::Unary(..) | Op::Binary(..) | Op::Fma(..) if ty.scalar.is_float() => {
                self.float_arithmetic(value, 0)
            }
            Op::Unary(op, a) => self.scalar_unary(op, a),
            Op::Binary(op, a, b) => self.scalar_binary(value, op, a, b),
            Op::Compare(..) | Op::Any(_) | Op::All(_) => self.boolean(value),
            Op::Select(condition, a, b) if ty.scalar.is_float() => self.float_select(condition, a, b),
            Op::Select(condition, a, b) => self.scalar_select(condition, a, b),
            Op::Cast(op, a) => self.scalar_cast(op, a, ty),
            Op::Load { address, .. } => self.scalar_load(value, address),
            Op::Atomic { op, address, value: operand, space } => {
                self.atomic(value, op, address, operand, space)
            }
            Op::CompareExchange { address, expected, value, space } => {
                self.compare_exchange(address, expected, value, space)
            }
            Op::SlotAddress(_) => self.address_register(value),
            Op::CallNative(address, ref arguments) => self.call_native(address, arguments),
            Op::ExtractLane(a, lane) => self.extract_lane(a, lane.into()),
            Op::MaskBits(mask) => self.mask_bits(mask),
            _ => self.unexpected(value),
        })
    }

    fn refuse(&mut self, reason: Unsupported) {
        self.refusal.get_or_insert(reason);
    }

    fn unexpected(&mut self, value: Value) -> VReg {
        self.refuse(Unsupported::Operation(format!("{:?}", self.op(value))));
        self.fresh(self.class(self.ty(value)))
    }

    fn op(&self, value: Value) -> &'a Op {
        self.function.op(value)
    }

    fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn shape(&self, ty: Type) -> Shape {
        if ty.scalar == Scalar::Bool && ty.is_vector() { self.masks } else { self.target.shape(ty) }
    }

    fn shape_of(&self, value: Value) -> Shape {
        self.shape(self.ty(value))
    }

    fn class(&self, ty: Type) -> Class {
        match ty.scalar {
            Scalar::Bool if ty.is_vector() && self.target.has_masks() => Class::Mask,
            scalar if scalar.is_float() || ty.is_vector() => Class::Vector,
            _ => Class::General,
        }
    }

    fn reserve(&mut self, value: Value) {
        self.first_parts[value] = self.registers.len() as u32;
        self.registers.resize(self.registers.len() + self.shape_of(value).parts, VReg::invalid());
    }

    fn assign(&mut self, value: Value, part: usize, register: VReg) {
        self.registers[self.first_parts[value] as usize + part] = register;
    }

    fn fresh(&mut self, class: Class) -> VReg {
        self.definitions.push(0);
        VReg::new(self.definitions.len() - 1, register_class(class))
    }

    fn with_result(&mut self, inst: Inst) -> (Inst, VReg) {
        if inst.opcode.class == Class::Vector {
            self.out.vector_bytes = self.out.vector_bytes.max(inst.size);
        }
        let result = self.fresh(inst.opcode.class);
        (inst.result(result), result)
    }

    /// Emits an instruction with a new result.
    fn define(&mut self, inst: Inst) -> VReg {
        let (inst, result) = self.with_result(inst);
        self.definitions[result.vreg()] = self.out.items.len() as u32;
        self.emit(inst);
        result
    }

    /// Like `define`, but an equal instruction earlier in the pass will do. It must not read memory that changes.
    fn define_shared(&mut self, inst: Inst) -> VReg {
        self.shared.get(&inst).copied().unwrap_or_else(|| {
            let result = self.define(inst);
            self.shared.insert(inst, result);
            result
        })
    }

    /// Like `define`, but the other parts of this instruction use the same result.
    fn define_transient(&mut self, inst: Inst) -> VReg {
        self.transient.iter().find(|(known, _)| *known == inst).map(|&(_, result)| result).unwrap_or_else(
            || {
                let result = self.define(inst);
                self.transient.push((inst, result));
                result
            },
        )
    }

    fn emit(&mut self, inst: Inst) {
        if inst.opcode.effect == Effect::Always {
            self.last_effect = self.out.items.len();
        }
        self.out.items.push(Item::Plain(inst));
    }

    fn special(&mut self, sequence: Sequence, operands: &[Operand]) {
        self.last_effect = self.out.items.len();
        self.out.items.push(Item::Special(Box::new(Special { sequence, operands: operands.into() })));
    }

    fn unary(&mut self, opcode: Opcode, size: u8, a: impl Into<Rm>) -> VReg {
        self.define(Inst::new(opcode, size).rm(a))
    }

    fn binary(&mut self, opcode: Opcode, size: u8, a: VReg, b: impl Into<Rm>) -> VReg {
        self.define(Inst::new(opcode, size).vvvv(a).rm(b))
    }

    fn definition(&self, register: VReg) -> Option<Inst> {
        match self.out.items.get(self.definitions[register.vreg()] as usize) {
            Some(&Item::Plain(inst)) => Some(inst),
            _ => None,
        }
    }

    fn is_in_block(&self, register: VReg) -> bool {
        self.definitions[register.vreg()] as usize >= self.block_start
    }

    /// The instruction that made `register`, if it is in this block and would give the same result here.
    fn repeatable(&self, register: VReg) -> Option<Inst> {
        let position = self.definitions[register.vreg()] as usize;
        let inst = self.definition(register).filter(|_| self.is_in_block(register))?;
        (position > self.last_effect || !matches!(inst.rm, Rm::Memory(_))).then_some(inst)
    }
}
