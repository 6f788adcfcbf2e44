//! Translates one legal function to Cranelift's IR, and says how values map to registers.
//!
//! A vector is a list of registers, its parts: four lanes each, or two if lanes have 64 bits. So a mask lane is
//! 32 equal bits, and an `I8` or `I16` lane is the low end of 32 bits whose rest may hold anything.
//! A scalar `Bool` is a byte, 0 or 1.

use super::support::IS_X86;
use crate::{Cpu, Feature};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use gantry_ir::cfg::Cfg;
use gantry_ir::debug::ANCHOR;
use gantry_ir::{Block, Function, Loc, Op, Scalar, SecondaryMap, Slot, Type, UnOp, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub type Register = clif::Value;
pub type Parts = SmallVec<[Register; 8]>;

pub struct Lowering<'a> {
    pub source: &'a Function,
    pub out: FuncCursor<'a>,
    pub blocks: SecondaryMap<Block, Option<clif::Block>>,
    pub slots: SecondaryMap<Slot, Option<clif::StackSlot>>,
    /// Whether `blendv` exists.
    pub blends: bool,
    /// Whether an instruction faults on a vector operand in memory that is not aligned, as before AVX.
    pub aligns_operands: bool,
    /// For comparisons of 64-bit lanes, the mask before it was packed.
    pub long_masks: FxHashMap<Value, Parts>,
    /// Where the parts of each value start in `registers`.
    starts: SecondaryMap<Value, u32>,
    registers: Vec<Register>,
}

/// Gives the slot of the debugger's anchor, if there is one. Fails with an operation that work-group IR may not hold.
pub fn function(
    source: &Function,
    cpu: &Cpu,
    convention: CallConv,
    keeps_lines: bool,
    out: &mut clif::Function,
) -> Result<Option<clif::StackSlot>, Op> {
    out.signature.call_conv = convention;
    out.signature
        .params
        .extend(source.params().iter().map(|&param| clif::AbiParam::new(part_type(source.ty(param)))));
    let mut lowering = Lowering {
        source,
        out: FuncCursor::new(out),
        blocks: SecondaryMap::with_capacity(source.blocks.len()),
        slots: SecondaryMap::new(),
        blends: cpu.has(Feature::Sse41),
        aligns_operands: IS_X86 && !cpu.has(Feature::Avx),
        long_masks: FxHashMap::default(),
        starts: SecondaryMap::with_capacity(source.values.len()),
        registers: Vec::with_capacity(source.values.len()),
    };
    let order = Cfg::new(source).order;
    let blocks: Vec<clif::Block> = order.iter().map(|&block| lowering.declare_block(block)).collect();
    for (block, lowered) in order.into_iter().zip(blocks) {
        lowering.out.goto_bottom(lowered);
        let mark = |out: &mut FuncCursor, loc: Loc| {
            if keeps_lines {
                out.set_srcloc(clif::SourceLoc::new(loc.0));
            }
        };
        for &inst in &source.blocks[block].insts {
            mark(&mut lowering.out, source.values[inst].loc);
            let parts = lowering.instruction(inst).ok_or_else(|| source.op(inst).clone())?;
            lowering.define(inst, &parts);
        }
        mark(&mut lowering.out, source.blocks[block].loc);
        lowering.terminator(&source.blocks[block].terminator);
    }
    Ok(source.slots.iter().find(|(_, data)| data.name == ANCHOR).and_then(|(slot, _)| lowering.slots[slot]))
}

pub fn part_count(ty: Type) -> usize {
    usize::from(ty.lanes).div_ceil(if ty.scalar.bits() == 64 { 2 } else { 4 })
}

pub fn part_type(ty: Type) -> clif::Type {
    match (ty.scalar, ty.is_vector()) {
        (Scalar::Void | Scalar::Bool | Scalar::I8, false) => types::I8,
        (Scalar::I16, false) => types::I16,
        (Scalar::I32, false) => types::I32,
        (Scalar::I64 | Scalar::Ptr, false) => types::I64,
        (Scalar::F32, false) => types::F32,
        (Scalar::F64, false) => types::F64,
        (Scalar::F32, true) => types::F32X4,
        (Scalar::F64, true) => types::F64X2,
        (Scalar::I64 | Scalar::Ptr, true) => types::I64X2,
        (_, true) => types::I32X4,
    }
}

impl Lowering<'_> {
    fn declare_block(&mut self, block: Block) -> clif::Block {
        let (data, out) = (&self.source.blocks[block], &mut *self.out.func);
        let lowered = out.dfg.make_block();
        out.layout.append_block(lowered);
        if data.cold && block != Block::ENTRY {
            out.layout.set_cold(lowered);
        }
        for &param in &data.params {
            let ty = self.source.ty(param);
            let parts =
                (0..part_count(ty)).map(|_| self.out.func.dfg.append_block_param(lowered, part_type(ty)));
            let parts: Parts = parts.collect();
            self.define(param, &parts);
        }
        self.blocks[block] = Some(lowered);
        lowered
    }

    fn define(&mut self, value: Value, parts: &[Register]) {
        self.starts[value] = self.registers.len() as u32;
        self.registers.extend_from_slice(parts);
    }

    fn instruction(&mut self, inst: Value) -> Option<Parts> {
        let (op, ty) = (self.source.op(inst), self.source.ty(inst));
        Some(match *op {
            Op::Unary(UnOp::Popcount, a) if ty.is_vector() => self.map(a, Self::count_bits),
            Op::Unary(op, a) => self.map(a, |this, a| this.unary(op, ty, a)),
            Op::Binary(op, a, b) if ty.is_vector() => self.vector_binary(op, a, b),
            Op::Binary(op, a, b) => self.zip(a, b, |this, a, b| this.binary(op, a, b)),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.parts(operand));
                (0..a.len()).map(|part| self.out.ins().fma(a[part], b[part], c[part])).collect()
            }
            Op::Compare(cond, a, b) => {
                let results = self.zip(a, b, |this, a, b| this.compare(cond, a, b));
                if results.len() > part_count(ty) { self.pack_mask(inst, results) } else { results }
            }
            Op::Select(mask, a, b) if ty.is_vector() => self.blend(mask, a, b),
            Op::Select(condition, a, b) => {
                let condition = self.scalar(condition);
                self.zip(a, b, |this, a, b| this.out.ins().select(condition, a, b))
            }
            Op::Cast(op, a) if ty.is_vector() => self.vector_cast(op, a, ty)?,
            Op::Cast(op, a) => smallvec![self.cast(op, a, ty)?],

            Op::Load { address, mask: None, access } => self.load(address, ty, access),
            Op::Store { address, value, mask: None, access } => self.store(address, value, access),
            Op::Gather { base, index, scale, mask: None, access } => {
                self.gather(base, index, scale, ty, access)
            }
            Op::GatherRows { base, index, scale, run, part, access } => {
                self.gather_rows((base, index, scale), run, part, ty, access)
            }
            Op::Scatter { base, index, scale, value, mask: None, .. } => {
                self.scatter(base, index, scale, value)
            }
            Op::Atomic { op, address, value, .. } => self.atomic(op, address, value),
            Op::CompareExchange { address, expected, value, .. } => {
                self.compare_exchange(address, expected, value)
            }
            // Cranelift has no such instruction.
            Op::Prefetch { .. } => Parts::new(),
            Op::Fence => {
                self.out.ins().fence();
                Parts::new()
            }
            Op::SlotAddress(slot) => smallvec![self.slot_address(slot)],
            Op::Call(callee, ref arguments) => self.call(callee, arguments),
            Op::CallNative(target, ref arguments) => self.call_native(target, arguments),

            Op::Splat(a) => smallvec![self.splat(a, ty); part_count(ty)],
            Op::LaneIndex => self.lane_constants(ty, |lane| lane),
            Op::LaneConstants(ref lanes) => self.lane_constants(ty, |lane| lanes[lane as usize] as u32),
            Op::ExtractLane(a, lane) => {
                let parts = self.parts(a);
                smallvec![self.lane(&parts, lane, ty)]
            }
            Op::Zip { high, a, b } => self.interleave(high, a, b),
            Op::Unzip { odd, a, b } => {
                let both = [self.parts(a), self.parts(b)].concat();
                self.alternate(odd, &both, part_type(ty))
            }
            Op::Any(mask) => smallvec![self.any(mask)],
            Op::All(mask) => smallvec![self.all(mask)],
            Op::MaskBits(mask) => smallvec![self.mask_bits(mask)],
            Op::MaskFromBits(bits) => self.mask_from_bits(bits, ty),
            _ => return None,
        })
    }

    /// Constants are made anew at each use, since the register allocator would sooner spill than remake them.
    pub fn parts(&mut self, value: Value) -> Parts {
        let ty = self.source.ty(value);
        match *self.source.op(value) {
            Op::Const(bits) => smallvec![self.constant(ty, bits); part_count(ty)],
            Op::Undef => smallvec![self.constant(ty, 0); part_count(ty)],
            _ => Parts::from_slice(&self.registers[self.starts[value] as usize..][..part_count(ty)]),
        }
    }

    pub fn scalar(&mut self, value: Value) -> Register {
        self.parts(value)[0]
    }

    pub fn map(&mut self, a: Value, mut each: impl FnMut(&mut Self, Register) -> Register) -> Parts {
        self.parts(a).into_iter().map(|part| each(self, part)).collect()
    }

    pub fn zip(
        &mut self,
        a: Value,
        b: Value,
        mut each: impl FnMut(&mut Self, Register, Register) -> Register,
    ) -> Parts {
        self.parts(a).into_iter().zip(self.parts(b)).map(|(a, b)| each(self, a, b)).collect()
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Register {
        match part_type(ty) {
            types::F32 => self.out.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.out.ins().f64const(Ieee64::with_bits(bits)),
            part if !ty.is_vector() => self.out.ins().iconst(part, bits as i64),
            part if ty.scalar == Scalar::Bool => self.uniform(part, bits.wrapping_neg()),
            part => self.uniform(part, bits),
        }
    }

    /// A constant register with the same bits in each lane.
    pub fn uniform(&mut self, part: clif::Type, bits: u64) -> Register {
        let (low, high) = (bits as u32, if part.lane_bits() == 64 { bits >> 32 } else { bits } as u32);
        self.words(part, [low, high, low, high])
    }

    pub fn words(&mut self, part: clif::Type, words: [u32; 4]) -> Register {
        let bytes = words.map(u32::to_le_bytes);
        let constant = self.out.func.dfg.constants.insert(bytes.as_flattened().into());
        self.out.ins().vconst(part, constant)
    }

    pub fn type_of(&self, register: Register) -> clif::Type {
        self.out.func.dfg.value_type(register)
    }

    pub fn bitcast(&mut self, register: Register, to: clif::Type) -> Register {
        if self.type_of(register) == to {
            return register;
        }
        self.out.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), register)
    }
}
