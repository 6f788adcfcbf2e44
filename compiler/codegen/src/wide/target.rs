//! What the wide tier needs of a kind of CPU, and how a vector is split over its registers.

use super::Unsupported;
use crate::Object;
use gantry_ir::{FuncId, Function, Op, Scalar, Type};
use regalloc2::{Output, RegAllocError};

/// Makes the code of one module. Each function goes through the methods in their order here.
pub trait Target {
    /// A function of the CPU's instructions, over virtual registers.
    type Machine;

    fn registers(&self) -> RegisterFile;

    /// Which operations `select` takes in this function. [`crate::legalise`] lists the least that will do.
    fn supported(&self, function: &Function) -> impl Fn(&Function, &Op, Type) -> bool;

    fn select(&mut self, function: &Function) -> Result<Self::Machine, Unsupported>;

    fn allocate(&self, function: &mut Self::Machine) -> Result<Output, RegAllocError>;

    /// Appends a function to the module's code. Its callees may come later.
    fn encode(&mut self, id: FuncId, function: &Self::Machine, allocation: &Output);

    /// Resolves calls and places constants, once all functions are encoded.
    fn finish(self, entry: FuncId) -> Object;
}

/// A CPU's vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterFile {
    count: u32,
    bytes: usize,
    /// Whether masks have registers of their own.
    has_masks: bool,
}

/// How a value lies in vector registers, or which lanes the parts of a mask cover.
///
/// Lanes of 8 and 16 bits are held in 32, with anything in the upper bits, unless they are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// 4 or 8 bytes.
    pub element: u8,
    /// The bytes in use of each register.
    pub size: u8,
    pub parts: usize,
    /// Whether it is one float, in the lowest lane.
    pub scalar: bool,
}

impl Shape {
    /// The lanes in each part.
    pub const fn lanes(self) -> usize {
        (self.size / self.element) as usize
    }
}

impl RegisterFile {
    pub const fn new(count: u32, bytes: usize, has_masks: bool) -> Self {
        Self { count, bytes, has_masks }
    }

    pub const fn has_masks(self) -> bool {
        self.has_masks
    }

    pub const fn vector_registers(self) -> u32 {
        self.count
    }

    pub fn shape(self, ty: Type) -> Shape {
        let element = if ty.scalar.bits() == 64 { 8 } else { 4 };
        let bytes = usize::from(element) * usize::from(ty.lanes);
        let size = bytes.clamp(16, self.bytes);
        Shape { element, size: size as u8, parts: bytes.div_ceil(size), scalar: !ty.is_vector() }
    }

    pub fn shape_of_lanes(self, element: u8, lanes: u8) -> Shape {
        self.shape(Type::new(Scalar::int_of_bytes(element.into()), lanes))
    }
}
