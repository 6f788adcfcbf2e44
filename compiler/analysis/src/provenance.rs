//! Finds the addresses that lead into a small object, where the low 32 bits of an offset settle the rest.
//!
//! The one premise is that an access which runs lies in the object that its address was derived from. Nothing is
//! assumed of the sums on the way there: in `table + stamp - first` they may be anywhere. So this speaks of
//! accesses only, and no rewrite of address arithmetic can make it false.
//!
//! Cost: linear for each level of nested loops.

use crate::dataflow::{Fact, solve};
use gantry_ir::cfg::Cfg;
use gantry_ir::{
    BinOp, Function, Global, GlobalId, Kernel, Op, ParamKind, PrimaryMap, SecondaryMap, Space, Type, Value,
};

/// The size of the largest small object. Twice that, and a bundle's span, still fit in an `i32`.
pub const SMALL_OBJECT_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Provenance {
    /// Null or undefined.
    #[default]
    Nothing,
    /// Derived from an *anchor*: a parameter or a variable's address that lies in a small object.
    Anchored(Value),
    Small,
    /// Loaded from memory, made from an integer, or in an object that may be large.
    Unknown,
}

impl Fact for Provenance {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ if self == other => self,
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            _ => Self::Small,
        }
    }
}

/// What is known of a function's argument. Of two callers, the greater holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Argument {
    Anchor,
    /// Derived from an address in a small object.
    Small,
    Unknown,
}

impl Argument {
    /// For each parameter of a kernel's function.
    pub fn of_kernel(kernel: &Kernel, small_buffers: bool) -> Vec<Self> {
        let of = |kind: ParamKind| match kind {
            ParamKind::Aggregate | ParamKind::Pointer(Space::Local) => Self::Anchor,
            ParamKind::Pointer(_) if small_buffers => Self::Anchor,
            _ => Self::Unknown,
        };
        kernel.params.iter().flat_map(|param| param.kind.types().map(move |_| of(param.kind))).collect()
    }
}

/// Whether a value is the address of a small variable.
pub fn is_small_variable(function: &Function, globals: &PrimaryMap<GlobalId, Global>, value: Value) -> bool {
    match *function.op(value) {
        Op::SlotAddress(slot) => function.slots[slot].size <= SMALL_OBJECT_BYTES,
        Op::GlobalAddress(id) => globals[id].size <= SMALL_OBJECT_BYTES,
        _ => false,
    }
}

pub struct Provenances(SecondaryMap<Value, Provenance>);

impl Provenances {
    /// Parameters beyond the end of `arguments` are unknown.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        globals: &PrimaryMap<GlobalId, Global>,
        arguments: &[Argument],
    ) -> Self {
        let of_param = |index: usize| match arguments.get(index) {
            Some(Argument::Anchor) => Provenance::Anchored(function.params()[index]),
            Some(Argument::Small) => Provenance::Small,
            _ => Provenance::Unknown,
        };
        Self(solve(
            function,
            cfg,
            |ty| ty == Type::PTR,
            of_param,
            |value, known| match *function.op(value) {
                Op::Const(0) | Op::Undef => Provenance::Nothing,
                // An offset from null is an integer made into an address.
                Op::Binary(BinOp::PtrAdd, base, _) if function.as_const(base).is_none() => known[base],
                Op::Select(_, a, b) => known[a].join(known[b]),
                _ if is_small_variable(function, globals, value) => Provenance::Anchored(value),
                _ => Provenance::Unknown,
            },
        ))
    }

    /// Whether accesses through this address, in any work-items of a group, are less than 2 GiB apart. All private
    /// and local memory is, as it shares one arena.
    pub fn is_small(&self, address: Value, space: Space) -> bool {
        matches!(space, Space::Private | Space::Local) || self.as_argument(address) != Argument::Unknown
    }

    pub fn anchor(&self, address: Value) -> Option<Value> {
        if let Provenance::Anchored(anchor) = self.0[address] { Some(anchor) } else { None }
    }

    pub fn as_argument(&self, address: Value) -> Argument {
        match self.0[address] {
            Provenance::Anchored(anchor) if anchor == address => Argument::Anchor,
            Provenance::Anchored(_) | Provenance::Small => Argument::Small,
            Provenance::Nothing | Provenance::Unknown => Argument::Unknown,
        }
    }
}
