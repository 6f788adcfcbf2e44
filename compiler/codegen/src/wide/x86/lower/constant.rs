//! Constants. They come from the pool, unless an innermost loop has registers to spare for them.

use super::super::isa::table;
use super::super::machine::{Inst, Item, MachineFunction, Memory, Rm};
use super::Lowerer;
use crate::wide::order::Order;
use crate::wide::target::{RegisterFile, Shape};
use crate::wide::usage::Usage;
use gantry_ir::Scalar;
use regalloc2::VReg;
use rustc_hash::FxHashMap;

/// Registers that the estimate of pressure leaves for the temporaries of expansions.
const TEMPORARIES: u32 = 2;

/// Loads of constants that go before loops.
pub struct Hoisted {
    /// For each loop, the registers that are still spare.
    spare: Vec<u32>,
    known: FxHashMap<(u32, Inst), VReg>,
    /// Each with the block at whose end it goes.
    loads: Vec<(usize, Inst)>,
}

impl Hoisted {
    pub fn new(order: &Order, usage: &Usage, target: RegisterFile) -> Self {
        let spare =
            order.nests.iter().zip(&usage.peaks).zip(&usage.invariants).map(|((nest, peak), invariants)| {
                let busy = peak.vectors + invariants.vectors + TEMPORARIES;
                if nest.is_leaf { target.vector_registers().saturating_sub(busy) } else { 0 }
            });
        Self { spare: spare.collect(), known: FxHashMap::default(), loads: Vec::new() }
    }

    pub fn insert_into(mut self, function: &mut MachineFunction) {
        if self.loads.is_empty() {
            return;
        }
        self.loads.sort_by_key(|&(block, _)| block);
        let mut loads = self.loads.into_iter().peekable();
        let merged = Vec::with_capacity(function.items.len() + loads.len());
        let mut items = std::mem::replace(&mut function.items, merged).into_iter();
        for (index, block) in function.blocks.iter_mut().enumerate() {
            let start = function.items.len();
            function.items.extend(items.by_ref().take(block.items.len() - 1));
            while let Some((_, load)) = loads.next_if(|&(block, _)| block == index) {
                function.items.push(Item::Plain(load));
            }
            function.items.extend(items.next());
            block.items = start..function.items.len();
        }
    }
}

impl Lowerer<'_> {
    fn hoist(&mut self, load: Inst) -> Option<VReg> {
        let nest = self.node.nest;
        let preheader = self.order.nests[nest as usize].preheader.filter(|_| !self.node.cold)?;
        if let Some(&register) = self.hoisted.known.get(&(nest, load)) {
            return Some(register);
        }
        let spare = &mut self.hoisted.spare[nest as usize];
        *spare = spare.checked_sub(1)?;
        let (defining, register) = self.with_result(load);
        self.hoisted.loads.push((preheader, defining));
        self.hoisted.known.insert((nest, load), register);
        Some(register)
    }

    fn invariant(&mut self, load: Inst) -> VReg {
        self.hoist(load).unwrap_or_else(|| self.define_transient(load))
    }

    /// Never changes the flags.
    pub(super) fn integer_constant(&mut self, bits: u64, scalar: Scalar) -> VReg {
        match (u32::try_from(bits), i32::try_from(scalar.signed(bits))) {
            (Ok(unsigned), _) => self.define(Inst::new(table::MOV_CONSTANT, 4).dword(unsigned as i32)),
            (_, Ok(signed)) => self.define(Inst::new(table::MOV_CONSTANT, 8).dword(signed)),
            _ => {
                let memory = self.pool.add(&bits.to_le_bytes());
                self.unary(table::MOV, 8, memory)
            }
        }
    }

    fn pooled_element(&mut self, bits: u64, shape: Shape) -> Memory {
        self.pool.add(&bits.to_le_bytes()[..shape.element.into()])
    }

    /// The instruction that puts `bits` in every lane.
    pub(super) fn constant_load(&mut self, bits: u64, shape: Shape) -> Inst {
        self.out.vector_bytes = self.out.vector_bytes.max(shape.size);
        match bits {
            0 => Inst::new(table::VZERO, 16),
            _ => Inst::new(table::VBROADCAST.of(shape.element), shape.size)
                .rm(self.pooled_element(bits, shape)),
        }
    }

    pub(super) fn constant_register(&mut self, bits: u64, shape: Shape) -> VReg {
        let load = self.constant_load(bits, shape);
        // A zero costs only a slot in the decoder, and a fresh one can be overwritten without a copy.
        if bits == 0 { self.define_transient(load) } else { self.invariant(load) }
    }

    /// Of a scalar shape, only scalar instructions may read it.
    pub(super) fn constant_source(&mut self, bits: u64, shape: Shape) -> Rm {
        let load = self.constant_load(bits, shape);
        if let Some(register) = self.hoist(load) {
            register.into()
        } else if bits == 0 || self.has_siblings(shape) {
            self.define_transient(load).into()
        } else if shape.scalar {
            self.pooled_element(bits, shape).into()
        } else if self.target.has_masks() {
            self.pooled_element(bits, shape).broadcast().into()
        } else {
            self.pool.lanes(shape.element, shape.size, |_| bits).into()
        }
    }

    /// A constant for a packed instruction, even if the shape is a scalar's.
    pub(super) fn packed_constant(&mut self, bits: u64, shape: Shape) -> Rm {
        self.constant_source(bits, Shape { scalar: false, ..shape })
    }

    pub(super) fn lanes_register(&mut self, element: u8, size: u8, lane: impl Fn(usize) -> u64) -> VReg {
        let memory = self.pool.lanes(element, size, lane);
        self.invariant(Inst::new(table::VMOVU.of(4), size).rm(memory))
    }
}

/// The bits of a float with `element` bytes.
pub fn float_bits(number: f64, element: u8) -> u64 {
    if element == 8 { number.to_bits() } else { (number as f32).to_bits().into() }
}

pub const fn sign_bit(element: u8) -> u64 {
    1 << (8 * element - 1)
}
