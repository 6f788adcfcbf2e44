//! Which of its buffers a launch reads and writes, and whether each work-item keeps to elements of its own.
//!
//! The low 32 bits of an address are worked out as an affine form of the work-item's position. That is exact whatever
//! the types of the indices, as no extension or overflow changes those bits, and addresses whose low bits differ are
//! different. The one premise is that of [`crate::provenance`]: an access lies in the object that it was derived from.
//!
//! Cost: linear for a kernel, and bounded for each access of a launch.

use crate::linear::LinearAddress;
use crate::provenance::{Argument, Provenances};
use gantry_ir::cfg::Cfg;
use gantry_ir::{AccessKind, BinOp, EntityRef, Function, Module, Op, ParamKind, Query, Scalar, Space, Value};
use rustc_hash::FxHashMap;

/// How many products of two variables may lie above a term, as in `(z * height + y) * width`.
const MAX_PRODUCTS: u32 = 4;

/// What a launch gives its kernel.
pub struct LaunchValues<'a> {
    pub arguments: &'a [u8],
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferUse {
    /// Among the kernel's parameters.
    pub param: usize,
    pub reads: bool,
    pub writes: bool,
    /// If no two work-items touch the same byte.
    pub own: Option<Elements>,
}

/// A window of bytes for each work-item, by the low 32 bits of their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    start: u32,
    pub bytes: u64,
    strides: [i32; 3],
}

impl Elements {
    /// Windows that hold both, if they are still apart for all the work-items of a range.
    pub fn join(self, other: Self, global: [u64; 3]) -> Option<Self> {
        let distance = i64::from(other.start.wrapping_sub(self.start) as i32);
        let (low, high) = (distance.min(0), (distance + other.bytes as i64).max(self.bytes as i64));
        let joined = Self { start: self.start.wrapping_add(low as u32), bytes: (high - low) as u64, ..self };
        (self.strides == other.strides && joined.are_apart(global)).then_some(joined)
    }

    /// Each stride must step over all that the smaller ones cover, and the whole must not wrap.
    fn are_apart(self, global: [u64; 3]) -> bool {
        let mut dimensions =
            [0, 1, 2].map(|axis| (u64::from(self.strides[axis].unsigned_abs()), global[axis]));
        dimensions.sort_unstable();
        let cover = |covered: u64, (stride, count): (u64, u64)| {
            (stride >= covered).then(|| stride.saturating_mul(count - 1).saturating_add(covered))
        };
        let covered = dimensions.into_iter().filter(|&(_, count)| count > 1).try_fold(self.bytes, cover);
        covered.is_some_and(|covered| covered <= 1 << 32)
    }
}

struct BufferAccess {
    param: usize,
    address: Value,
    bytes: u32,
    writes: bool,
}

/// All that a kernel does which another command, or the host, could see.
pub struct BufferAccesses {
    function: Function,
    /// Where the argument block has the low 32 bits of each pointer and whole integer.
    words: FxHashMap<Value, usize>,
    accesses: Vec<BufferAccess>,
}

impl BufferAccesses {
    /// For an optimised module of one kernel. `None` if it does more than plain loads and stores through its pointer
    /// parameters: if it prints, synchronises through global memory, or uses images, variables or stored pointers.
    pub fn new(module: &Module) -> Option<Self> {
        let kernel = &module.kernels[0];
        let function = &module.functions[kernel.function];
        let (mut buffers, mut words) = (FxHashMap::default(), FxHashMap::default());
        let mut values = function.params().iter();
        for (index, (param, offset)) in kernel.params.iter().zip(kernel.argument_layout().0).enumerate() {
            let &last = values.nth(param.kind.types().count() - 1)?;
            match param.kind {
                ParamKind::Pointer(Space::Global | Space::Constant) => _ = buffers.insert(last, index),
                ParamKind::Number { scalar: Scalar::I32 | Scalar::I64, components: 1 } => {}
                _ => continue,
            }
            let low_half = if cfg!(target_endian = "big") { param.size as usize - 4 } else { 0 };
            words.insert(last, offset as usize + low_half);
        }
        let mut accesses = Vec::new();
        for (id, body) in &module.functions {
            let is_kernel = id.index() == kernel.function.index();
            let arguments = if is_kernel { Argument::of_kernel(kernel, true) } else { Vec::new() };
            let provenances = Provenances::new(body, &Cfg::new(body), &module.globals, &arguments);
            for &inst in body.blocks.values().flat_map(|block| &block.insts) {
                let (address, access, moved) = match *body.op(inst) {
                    Op::Load { address, access, .. } => (address, access, inst),
                    Op::Store { address, access, value, .. } => (address, access, value),
                    Op::Atomic { space: Space::Local, .. }
                    | Op::CompareExchange { space: Space::Local, .. } => continue,
                    Op::Barrier | Op::SubGroup { .. } | Op::Call(..) | Op::Result(..) => continue,
                    ref op if op.is_pure() => continue,
                    _ => return None,
                };
                if matches!(access.space, Space::Private | Space::Local) {
                    continue;
                }
                let anchor = provenances.anchor(address).filter(|_| access.kind == AccessKind::Plain)?;
                if matches!(*body.op(anchor), Op::GlobalAddress(id) if module.globals[id].space == Space::Constant)
                {
                    continue;
                }
                let param = *buffers.get(&anchor).filter(|_| is_kernel)?;
                accesses.push(BufferAccess {
                    param,
                    address,
                    bytes: body.ty(moved).bytes(),
                    writes: moved != inst,
                });
            }
        }
        accesses.sort_by_key(|access| access.param);
        Some(Self { function: function.clone(), words, accesses })
    }

    pub fn in_launch(&self, launch: &LaunchValues) -> Vec<BufferUse> {
        let elements = |access: &BufferAccess| {
            let form =
                self.form(access.address, launch, MAX_PRODUCTS).filter(|form| form.per_group == [0; 3])?;
            Some(Elements {
                start: form.constant,
                bytes: access.bytes.into(),
                strides: form.per_item.map(|n| n as i32),
            })
        };
        let summary = |accesses: &[BufferAccess]| BufferUse {
            param: accesses[0].param,
            reads: accesses.iter().any(|access| !access.writes),
            writes: accesses.iter().any(|access| access.writes),
            own: elements(&accesses[0]).and_then(|first| {
                accesses.iter().try_fold(first, |all, access| all.join(elements(access)?, launch.global))
            }),
        };
        self.accesses.chunk_by(|a, b| a.param == b.param).map(summary).collect()
    }

    fn form(&self, value: Value, launch: &LaunchValues, products: u32) -> Option<Form> {
        let linear = LinearAddress::new(&self.function, value, true);
        linear
            .terms
            .products()
            .iter()
            .try_fold(Form::constant(linear.constant as u64), |sum, &(term, factor)| {
                Some(sum.plus(self.form_of_term(term, launch, products)?, factor as u32))
            })
    }

    fn form_of_term(&self, term: Value, launch: &LaunchValues, products: u32) -> Option<Form> {
        let operand = |value| self.form(value, launch, products.checked_sub(1)?);
        match *self.function.op(term) {
            Op::Param => {
                let word = launch.arguments.get(*self.words.get(&term)?..)?.first_chunk()?;
                Some(Form::constant(u32::from_ne_bytes(*word).into()))
            }
            Op::Query(query) => Form::of_query(query, launch),
            Op::Binary(BinOp::Mul, a, b) => {
                let (a, b) = (operand(a)?, operand(b)?);
                let (factor, other) = a.as_constant().map(|a| (a, b)).or(b.as_constant().map(|b| (b, a)))?;
                Some(Form::default().plus(other, factor))
            }
            // An `or` adds, if it sets only bits that are always clear.
            Op::Binary(BinOp::Or, a, b) => {
                let (a, bits) = (operand(a)?, self.function.as_const(b)?);
                let used = a.per_item.into_iter().chain(a.per_group).fold(a.constant, |all, part| all | part);
                (bits >> used.trailing_zeros() == 0).then(|| a.plus(Form::constant(bits), 1))
            }
            _ => None,
        }
    }
}

/// A sum modulo 2^32, over the position of a work-item in the range and that of its group.
#[derive(Clone, Copy, Default)]
struct Form {
    constant: u32,
    per_item: [u32; 3],
    per_group: [u32; 3],
}

impl Form {
    fn constant(number: u64) -> Self {
        Self { constant: number as u32, ..Self::default() }
    }

    fn as_constant(self) -> Option<u32> {
        ([self.per_item, self.per_group] == [[0; 3]; 2]).then_some(self.constant)
    }

    fn plus(self, other: Self, times: u32) -> Self {
        let add = |a: u32, b: u32| a.wrapping_add(b.wrapping_mul(times));
        Self {
            constant: add(self.constant, other.constant),
            per_item: [0, 1, 2].map(|axis| add(self.per_item[axis], other.per_item[axis])),
            per_group: [0, 1, 2].map(|axis| add(self.per_group[axis], other.per_group[axis])),
        }
    }

    fn of_query(query: Query, launch: &LaunchValues) -> Option<Self> {
        let on = |sizes: [u64; 3], axis: u8| sizes.get(usize::from(axis)).copied();
        let (global, local) = (|axis| on(launch.global, axis), |axis| on(launch.local?, axis));
        // A position that can only be zero gets no term.
        let unit = |axis: u8, count: u64| [0, 1, 2].map(|other| u32::from(other == axis && count > 1));
        let item = |axis| Some(Self { per_item: unit(axis, global(axis)?), ..Self::default() });
        let groups = |axis| Some(global(axis)?.div_ceil(local(axis)?));
        let group = |axis| match local(axis)? {
            1 => item(axis),
            _ => Some(Self { per_group: unit(axis, groups(axis)?), ..Self::default() }),
        };
        Some(match query {
            Query::GlobalId(axis) => item(axis)?.plus(Self::constant(on(launch.offset, axis)?), 1),
            Query::GroupId(axis) => group(axis)?,
            Query::LocalId(axis) => item(axis)?.plus(group(axis)?, (local(axis)? as u32).wrapping_neg()),
            Query::GlobalOffset(axis) => Self::constant(on(launch.offset, axis)?),
            Query::GlobalSize(axis) => Self::constant(global(axis)?),
            Query::NumGroups(axis) => Self::constant(groups(axis)?),
            Query::EnqueuedLocalSize(axis) => Self::constant(local(axis)?),
            Query::LocalSize(axis) if global(axis)?.is_multiple_of(local(axis)?) => {
                Self::constant(local(axis)?)
            }
            _ => return None,
        })
    }
}
