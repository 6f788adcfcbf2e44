//! A function of machine instructions in SSA form, as lowering makes it and register allocation reads it.

use super::isa::{self, Class, Condition, Opcode};
use gantry_ir::{FuncId, Loc};
use regalloc2::{Operand, OperandKind, RegClass, VReg};
use smallvec::SmallVec;
use std::ops::Range;

pub type Inst = isa::Inst<VReg>;
pub type Memory = isa::Memory<VReg>;
pub type Rm = isa::Rm<VReg>;

/// The allocator has three classes. Scalar floats share the vector registers, which leaves one for masks.
pub const fn register_class(class: Class) -> RegClass {
    match class {
        Class::General => RegClass::Int,
        Class::Mask => RegClass::Float,
        Class::Vector => RegClass::Vector,
    }
}

/// The frame starts with room for one register's indices, and then for its elements.
pub const SCRATCH_INDICES: u32 = 0;
pub const SCRATCH_ELEMENTS: u32 = 128;
/// Where the lanes of a scatter that are off write.
pub const SCRATCH_SINK: u32 = 192;
pub const SCRATCH_BYTES: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Function(FuncId),
    /// The address is in `r11`.
    Native,
}

/// Several instructions, or one with fixed registers. Each lists its operands in order.
#[derive(Clone, Copy, Debug)]
pub enum Sequence {
    /// Defines the function's parameters.
    Arguments,
    Fence,
    /// A call that `preserves` keeps all registers but `rax` and `r11`, at a cost to itself.
    Call {
        callee: Callee,
        preserves: bool,
    },
    /// Multiplication or division in `rdx:rax`: the other factor or the divisor, then the fixed registers.
    Accumulator {
        opcode: Opcode,
        size: u8,
    },
    /// Address, new value, then `rax` twice.
    CompareExchange {
        size: u8,
        lock: bool,
    },
    /// Address, operand, a temporary, `rax`.
    AtomicLoop {
        combine: Opcode,
        size: u8,
    },
    /// Base, indices, a temporary mask, the result or the stored value, and perhaps a mask.
    Indexed {
        opcode: Opcode,
        size: u8,
        scale: u8,
        displacement: i32,
    },
    /// Copies the elements whose bits are set between the frame's scratch space and contiguous memory.
    /// Base, bits, and three temporaries.
    LaneLoop {
        store: bool,
        bytes: u8,
    },
    /// Stores each lane in the scratch space at its index there, lowest first. Base, and two temporaries.
    ScatterLanes {
        lanes: u8,
        bytes: u8,
        index_bytes: u8,
        scale: u8,
        displacement: i32,
    },
}

#[derive(Clone, Debug)]
pub struct Special {
    pub sequence: Sequence,
    pub operands: SmallVec<[Operand; 6]>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Plain(Inst),
    /// A `vmaskmov` store, done as a plain store if the flags say "equal".
    GuardedStore(Inst),
    Special(Box<Special>),
    Jump,
    /// Goes to the first successor if the condition holds.
    Branch(Condition),
    Return,
    Removed,
}

impl Item {
    pub fn for_each_source(&self, mut visit: impl FnMut(VReg)) {
        match self {
            Self::Plain(inst) | Self::GuardedStore(inst) => inst.for_each_source(|source, _| visit(source)),
            Self::Special(special) => {
                let sources = special.operands.iter().filter(|operand| operand.kind() == OperandKind::Use);
                sources.for_each(|operand| visit(operand.vreg()));
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct MachineBlock {
    pub items: Range<usize>,
    pub params: Vec<VReg>,
    /// Only a block with one successor passes arguments.
    pub arguments: Vec<VReg>,
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    pub cold: bool,
    /// The number of the innermost loop around it, or 0.
    pub nest: u32,
    /// Whether that loop has none inside it.
    pub in_leaf_loop: bool,
    /// The position of the items from each index on, counting from the block's first, if lines are kept.
    pub lines: Vec<(usize, Loc)>,
}

/// Blocks are in reverse postorder with loops kept together, and no edge is critical.
#[derive(Default)]
pub struct MachineFunction {
    pub name: String,
    pub items: Vec<Item>,
    pub blocks: Vec<MachineBlock>,
    pub registers: usize,
    /// The size of the widest vector, and so of spills and moves.
    pub vector_bytes: u8,
    /// The scratch space and the slots, at the bottom of the frame.
    pub fixed_frame_bytes: u32,
}
