//! Rings of a loop's parameters, in which each hands its value to the one before it and only the first is read.
//!
//! What a turn puts in at the end is read as many turns later as the ring is long. So that many turns do not depend
//! on each other through it, and the ring is one vector.

use gantry_ir::{Builder, Function, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The lengths that a vector can have, and that are worth one.
const LENGTHS: [usize; 3] = [4, 8, 16];

/// Positions among the header's parameters.
#[derive(Clone)]
pub(super) struct Ring(Vec<usize>);

impl Ring {
    /// `next` is what the parameters become, and `insts` all of the loop.
    pub fn all(function: &Function, params: &[Value], next: &[Value], insts: &[Value]) -> Vec<Self> {
        let mut read = FxHashSet::default();
        insts.iter().for_each(|&inst| function.op(inst).for_each_operand(|operand| _ = read.insert(operand)));
        let mut handed_on = FxHashMap::<Value, usize>::default();
        next.iter().for_each(|&value| *handed_on.entry(value).or_default() += 1);
        let is_waiting = |param: &Value| !read.contains(param) && handed_on.get(param) == Some(&1);
        let waiting: FxHashMap<Value, usize> =
            params.iter().copied().zip(0..).filter(|(param, _)| is_waiting(param)).collect();
        let from = |first: usize| {
            let behind = |&position: &usize| waiting.get(&next[position]).copied();
            Self(std::iter::successors(Some(first), behind).take(LENGTHS[2] + 1).collect())
        };
        let is_whole = |ring: &Self| LENGTHS.contains(&ring.0.len()) && !params.contains(&next[ring.last()]);
        let may_lead = |&first: &usize| {
            function.ty(params[first]).bytes() >= 4 && !handed_on.contains_key(&params[first])
        };
        (0..params.len()).filter(may_lead).map(from).filter(is_whole).collect()
    }

    pub fn lanes(&self) -> u8 {
        self.0.len() as u8
    }

    pub fn first(&self) -> usize {
        self.0[0]
    }

    pub fn last(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    pub fn lane_of(&self, position: usize) -> Option<u8> {
        self.0.iter().position(|&own| own == position).map(|lane| lane as u8)
    }

    /// The ring's part of the arguments for the header.
    pub fn vector(&self, b: &mut Builder, arguments: &[Value]) -> Value {
        let (usual, lanes) = (arguments[self.last()], self.lanes());
        let ty = b.ty(usual).with_lanes(lanes);
        let others =
            self.0.iter().map(|&position| arguments[position]).zip(0..).filter(|&(value, _)| value != usual);
        others.fold(b.push(Op::Splat(usual), ty), |vector, (value, lane): (Value, u8)| {
            let bit = b.constant(Type::I64, 1 << lane);
            let (is_own, all) =
                (b.push(Op::MaskFromBits(bit), Type::BOOL.with_lanes(lanes)), b.push(Op::Splat(value), ty));
            b.select(is_own, all, vector)
        })
    }
}
