//! Operations and their meaning. On vectors they act lane by lane unless they say otherwise.

use crate::{FuncId, GlobalId, Slot, Value};
use serde::{Deserialize, Serialize};

/// The result has the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnOp {
    /// Integers and `Bool`.
    Not,
    Neg,
    /// The most negative number stays as it is.
    Abs,
    /// Zero gives the width in bits.
    Clz,
    /// Zero gives the width in bits.
    Ctz,
    Popcount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    /// Rounds to an integral value toward zero.
    RoundToZero,
    /// Rounds to an integral value, ties to even.
    Nearest,
}

/// Both operands and the result have one type, except in `PtrAdd`. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    UMulHi,
    SMulHi,
    /// Division never traps: a zero divisor counts as one, and `MIN / -1` wraps.
    UDiv,
    SDiv,
    URem,
    SRem,
    /// Integers and `Bool`, like `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// Counts of shifts and rotations are taken modulo the width in bits.
    Shl,
    LShr,
    AShr,
    Rotl,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Exactly `a < b ? a : b`.
    FLesser,
    /// Exactly `a > b ? a : b`.
    FGreater,
    /// A `Ptr` plus an `I64` count of bytes. The result points into the same object.
    PtrAdd,
}

impl BinOp {
    pub const fn is_commutative(self) -> bool {
        use BinOp::*;
        matches!(self, Add | Mul | UMulHi | SMulHi | And | Or | Xor | UMin | UMax | SMin | SMax | FAdd | FMul)
    }
}

/// Integer conditions also take `Ptr`. Of the float conditions, NaN satisfies only `FNe` and `FUnordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cond {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    FNe,
    FLt,
    FLe,
    FUnordered,
}

impl Cond {
    /// The condition that holds, with the operands exchanged, exactly when this one does not.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::ULt => Self::ULe,
            Self::ULe => Self::ULt,
            Self::SLt => Self::SLe,
            Self::SLe => Self::SLt,
            Self::FEq => Self::FNe,
            Self::FNe => Self::FEq,
            Self::FLt | Self::FLe | Self::FUnordered => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CastOp {
    /// To a narrower integer, never to `Bool`.
    Trunc,
    /// From a narrower integer or `Bool`.
    ZExt,
    /// From a narrower integer or `Bool`, where true becomes all ones.
    SExt,
    /// Between types of one size, `Ptr` and `I64` among them.
    Bitcast,
    /// From `I32` or `I64`, to the nearest float.
    SToF,
    UToF,
    /// To `I32` or `I64`, toward zero and saturating. NaN gives zero.
    FToS,
    FToU,
    /// `F32` to `F64`.
    FExt,
    /// `F64` to the nearest `F32`.
    FTrunc,
    /// The half in an `I16` to `F32`.
    FromHalf,
    /// `F32` to the nearest half, in an `I16`.
    ToHalf,
}

/// The address space of an access. It must be truthful: private memory has a layout of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    /// Also any other memory that nothing writes during a launch.
    Constant,
    Local,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AccessKind {
    Plain,
    /// Never removed, merged or moved past another volatile or atomic access.
    Volatile,
    /// Like `Volatile`, and sequentially consistent. Nothing moves across it.
    Atomic,
    /// A vector store that may bypass the cache. Its address is a multiple of its size or of 64.
    Streaming,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub space: Space,
    pub kind: AccessKind,
    /// The known alignment of each work-item's address, in bytes, at most 128.
    ///
    /// For the components of a `float4` it is 16, 4, 8 and 4. Back ends never rely on it.
    pub align: u8,
}

impl Access {
    pub const fn plain(space: Space, align: u32) -> Self {
        Self { space, kind: AccessKind::Plain, align: if align > 128 { 128 } else { align as u8 } }
    }

    /// The access that lies `offset` bytes further on.
    pub const fn at_offset(self, offset: u64) -> Self {
        Self { align: 1 << (offset | self.align as u64).trailing_zeros(), ..self }
    }
}

/// Read-modify-write on `I32` or `I64`, sequentially consistent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
}

impl AtomicOp {
    /// How the old value and the operand make the new value. An exchange ignores the old one.
    pub const fn arithmetic(self) -> Option<BinOp> {
        Some(match self {
            Self::Exchange => return None,
            Self::Add => BinOp::Add,
            Self::Sub => BinOp::Sub,
            Self::And => BinOp::And,
            Self::Or => BinOp::Or,
            Self::Xor => BinOp::Xor,
            Self::UMin => BinOp::UMin,
            Self::UMax => BinOp::UMax,
            Self::SMin => BinOp::SMin,
            Self::SMax => BinOp::SMax,
        })
    }
}

/// What a work-item can ask about its launch. The answer is an `I64`, and a dimension is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Query {
    WorkDim,
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    /// Of this group, which at the edge of a non-uniform range is smaller than was enqueued.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    NumGroups(u8),
    /// Sub-groups are runs of this many work-items, in the order of the linear local id.
    MaxSubGroupSize,
    SubGroupId,
    SubGroupLocalId,
}

/// For each of up to 16 lanes, from the lowest bits up, four bits that name the lane that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaneOrder(pub u64);

impl LaneOrder {
    pub fn new(lanes: u8, source: impl Fn(usize) -> usize) -> Self {
        Self((0..usize::from(lanes)).map(|lane| (source(lane) as u64) << (4 * lane)).sum())
    }

    pub fn source(self, lane: usize) -> usize {
        (self.0 >> (4 * lane) & 15) as usize
    }
}

/// The sub-group size of a kernel that asks for none.
pub const SUB_GROUP_SIZE: u8 = 16;
/// The sizes that a kernel may ask for, in rising order.
pub const SUB_GROUP_SIZES: [u8; 5] = [4, 8, 16, 32, MAX_SUB_GROUP_SIZE];
pub const MAX_SUB_GROUP_SIZE: u8 = 64;

/// An exchange among the active work-items of a sub-group. Inactive ones contribute nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubGroupOp {
    /// An `I64` with the bit of each work-item whose `Bool` is true.
    Ballot,
    /// The value of the work-item that the `I32` operand names, modulo the sub-group size.
    Shuffle,
    /// Combines each aligned run of `cluster` work-items, or the sub-group if that is shorter. The operand
    /// is the identity of `op`.
    Reduce { op: BinOp, cluster: u8 },
    /// The operand is the identity of `op`.
    Scan { op: BinOp, inclusive: bool },
    /// Keeps memory accesses on their side. Its value and operand are ignored.
    Barrier,
    /// As `Barrier`, and lets the rest of the group run first. Only the vectoriser makes it.
    Yield,
}

/// A function of the driver that a work-item calls with three `I64` words. It returns an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    /// The addresses of the format and of the arguments, and the number of words of arguments.
    ///
    /// Each argument is a header word, `element bytes | components << 8 | is float << 16`, and then a
    /// word for each component: an integer or address zero-extended, a float as the bits of a double.
    Printf,
    /// Words whose meaning the sanitizer defines.
    Sanitizer,
    /// Gives nanoseconds, which never fall and which all threads agree on. The words are ignored.
    Clock,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// Zero-extended bits, the same in every lane. Interned: it stands in no block.
    Const(u64),
    /// Any value. Interned: it stands in no block.
    Undef,
    /// A parameter of a block.
    Param,

    Unary(UnOp, Value),
    Binary(BinOp, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    Compare(Cond, Value, Value),
    /// A scalar condition may choose between vectors.
    Select(Value, Value, Value),
    Cast(CastOp, Value),

    /// The address is scalar, and a vector is contiguous. Lanes that `mask` turns off touch no memory and
    /// read as zero. Only vectors have a mask.
    Load {
        address: Value,
        mask: Option<Value>,
        access: Access,
    },
    Store {
        address: Value,
        value: Value,
        mask: Option<Value>,
        access: Access,
    },
    /// Scalar. Gives the old value.
    Atomic {
        op: AtomicOp,
        address: Value,
        value: Value,
        space: Space,
    },
    /// Scalar and strong. Gives the old value.
    CompareExchange {
        address: Value,
        expected: Value,
        value: Value,
        space: Space,
    },
    /// A sequentially consistent fence.
    Fence,
    /// In work-group IR only legalisation makes slots, on the native stack and aligned to at most 16.
    SlotAddress(Slot),
    /// Its type is void, and `Result` reads what it returns. In work-group IR a function takes at most six
    /// scalar `Ptr` or `I64` arguments and returns nothing.
    Call(FuncId, Box<[Value]>),

    // Work-item IR only.
    /// One result of a `Call` in the same block.
    Result(Value, u32),
    /// `a * b + c`, fused or not: the scalar passes decide.
    MulAdd(Value, Value, Value),
    GlobalAddress(GlobalId),
    Query(Query),
    /// A work-group barrier, which orders all memory within the group.
    Barrier,
    SubGroup {
        op: SubGroupOp,
        value: Value,
        operand: Value,
    },
    /// The `I32` discriminant of the [`Space`] that an address is in: `Private`, `Local`, or else `Global`.
    SpaceOf(Value),
    Host(Service, [Value; 3]),

    // Work-group IR only.
    /// Calls a C function at an address with at most six scalar `Ptr` or `I64` arguments. Gives an `I64`.
    CallNative(Value, Box<[Value]>),
    /// Hints that the bytes at a scalar `Ptr` will soon be read or written. The address need not be valid.
    Prefetch {
        address: Value,
        write: bool,
    },
    Splat(Value),
    /// The `I32` vector 0, 1, 2 and so on.
    LaneIndex,
    /// Not of masks.
    ExtractLane(Value, u8),
    /// Whether any lane of a mask is on.
    Any(Value),
    All(Value),
    /// An `I64` with bit `n` set if lane `n` of the mask is on.
    MaskBits(Value),
    /// The inverse of `MaskBits`. Higher bits are ignored.
    MaskFromBits(Value),
    /// Lane `n` is the lane of the first operand that lane `n` of the `I32` second names, modulo the
    /// lane count. Elements have 32 bits, or 64 if there are at most 16 lanes.
    Permute(Value, Value),
    /// A `Permute` of at most 16 lanes in a constant order.
    Shuffle(Value, LaneOrder),
    /// The low or high half of `a0 b0 a1 b1 ...`. Elements have 32 or 64 bits.
    Zip {
        high: bool,
        a: Value,
        b: Value,
    },
    /// The even or odd elements of `a0 a1 ... b0 b1 ...`. Elements have 32 or 64 bits.
    Unzip {
        odd: bool,
        a: Value,
        b: Value,
    },
    /// Lane `n` reads `base + index[n] * scale`. `base` is a scalar `Ptr`, `index` a signed `I32` or `I64`
    /// vector, and `scale` 1, 2, 4 or 8. Lanes that are off touch no memory and read as zero.
    Gather {
        base: Value,
        index: Value,
        scale: u8,
        mask: Option<Value>,
        access: Access,
    },
    /// Gathers rows of `run` adjacent elements, each where a lane of `index` points as in `Gather`, and lays them
    /// end to end. That fills `run` vectors, of which this is number `part`.
    ///
    /// Elements have 32 or 64 bits, a row has 16, 32 or 64 bytes, and `run` is at most the lane count.
    GatherRows {
        base: Value,
        index: Value,
        scale: u8,
        run: u8,
        part: u8,
        access: Access,
    },
    /// Like `Gather`. Where lanes collide, the highest wins.
    Scatter {
        base: Value,
        index: Value,
        scale: u8,
        value: Value,
        mask: Option<Value>,
        access: Access,
    },
    /// The inverse of `GatherRows`: `value` is vector number `part` of the rows.
    ScatterRows {
        base: Value,
        index: Value,
        scale: u8,
        run: u8,
        part: u8,
        value: Value,
        access: Access,
    },
    /// An `I32` vector.
    LaneConstants(Box<[i32]>),
}

/// Applies `$visit` to a reference to each operand, shared or mutable as `$op` is.
macro_rules! visit_operands {
    ($op:expr, $visit:expr) => {
        match $op {
            Op::Const(_)
            | Op::Undef
            | Op::Param
            | Op::Fence
            | Op::SlotAddress(_)
            | Op::GlobalAddress(_)
            | Op::Query(_)
            | Op::Barrier
            | Op::LaneIndex
            | Op::LaneConstants(_) => {}
            Op::Unary(_, a)
            | Op::Cast(_, a)
            | Op::Result(a, _)
            | Op::SpaceOf(a)
            | Op::Prefetch { address: a, .. }
            | Op::Splat(a)
            | Op::ExtractLane(a, _)
            | Op::Shuffle(a, _)
            | Op::Any(a)
            | Op::All(a)
            | Op::MaskBits(a)
            | Op::MaskFromBits(a) => $visit(a),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Atomic { address: a, value: b, .. }
            | Op::SubGroup { value: a, operand: b, .. }
            | Op::Permute(a, b)
            | Op::GatherRows { base: a, index: b, .. }
            | Op::Zip { a, b, .. }
            | Op::Unzip { a, b, .. } => [a, b].into_iter().for_each($visit),
            Op::Fma(a, b, c)
            | Op::MulAdd(a, b, c)
            | Op::Select(a, b, c)
            | Op::Host(_, [a, b, c])
            | Op::ScatterRows { base: a, index: b, value: c, .. }
            | Op::CompareExchange { address: a, expected: b, value: c, .. } => {
                [a, b, c].into_iter().for_each($visit)
            }
            Op::Load { address, mask, .. } => [address].into_iter().chain(mask).for_each($visit),
            Op::Store { address: a, value: b, mask, .. } | Op::Gather { base: a, index: b, mask, .. } => {
                [a, b].into_iter().chain(mask).for_each($visit)
            }
            Op::Scatter { base, index, value, mask, .. } => {
                [base, index, value].into_iter().chain(mask).for_each($visit)
            }
            Op::Call(_, arguments) => arguments.into_iter().for_each($visit),
            Op::CallNative(target, arguments) => [target].into_iter().chain(arguments).for_each($visit),
        }
    };
}

impl Op {
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut by_reference = |value: &Value| visit(*value);
        visit_operands!(self, &mut by_reference)
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut by_reference = |value: &mut Value| *value = map(*value);
        visit_operands!(self, &mut by_reference)
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load { access, .. } | Self::Gather { access, .. } | Self::GatherRows { access, .. } => {
                access.kind != AccessKind::Plain
            }
            Self::Store { .. }
            | Self::Scatter { .. }
            | Self::ScatterRows { .. }
            | Self::Atomic { .. }
            | Self::CompareExchange { .. }
            | Self::Fence
            | Self::Prefetch { .. }
            | Self::Call(..)
            | Self::CallNative(..)
            | Self::Barrier
            | Self::Host(..)
            | Self::SubGroup { op: SubGroupOp::Barrier | SubGroupOp::Yield, .. } => true,
            _ => false,
        }
    }

    /// Whether it computes each lane of its result from the same lane of its operands, as it would a scalar.
    pub fn is_lane_wise(&self) -> bool {
        use Op::*;
        matches!(self, Unary(..) | Binary(..) | Fma(..) | Compare(..) | Select(..) | Cast(..))
    }

    /// Whether its result depends on its operands alone, so that it may be moved, merged or repeated.
    pub fn is_pure(&self) -> bool {
        !self.has_effect()
            && !matches!(
                self,
                Self::Param
                    | Self::Load { .. }
                    | Self::Gather { .. }
                    | Self::GatherRows { .. }
                    | Self::Result(..)
                    | Self::SubGroup { .. }
            )
    }

    /// Whether it is interned, and so stands in no block.
    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Undef)
    }
}
