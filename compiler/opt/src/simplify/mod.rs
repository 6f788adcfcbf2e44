//! Builds a function whose instructions are folded, simplified and numbered as they arrive.
//!
//! Each rule looks at operands that are already in their simplest form, so one visit is enough. A rule keeps
//! every result bit for bit, apart from the payload of a NaN. Rules act lane by lane and serve both stages.
//!
//! Requires: a block is added after its dominator. Cost: constant for each instruction.

mod address;
mod bitwise;
mod cast;
mod compare;
mod divide;
mod dominance;
mod facts;
mod float;
mod integer;
mod saturation;
mod select;
mod vector;

use dominance::GrowingTree;
use gantry_analysis::constant::evaluate;
use gantry_analysis::provenance::Argument;
use gantry_analysis::ranges::Facts;
use gantry_ir::{
    BinOp, Block, CastOp, Cond, EntityRef, Function, Global, GlobalId, Loc, Op, PrimaryMap, Query, Scalar,
    Type, UnOp, Value,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How deeply rules may call each other, which bounds both the stack and the time.
const MAX_DEPTH: u32 = 10;
/// How many earlier values of one hash are tried.
const MAX_PROBES: usize = 8;

/// What the rules may use beyond the instructions themselves.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub globals: Option<&'a PrimaryMap<GlobalId, Global>>,
    pub queries: &'a [(Query, u64)],
    pub has_fma: bool,
    /// By parameter of the function. Those beyond the end are unknown.
    pub arguments: &'a [Argument],
    /// Division by a constant is expanded after the vectoriser, since the expansion hides ranges and strides.
    pub expand_division: bool,
}

#[derive(Clone, Copy)]
struct Info {
    facts: Facts,
    home: Block,
    /// The previous value in the same bucket.
    next: Option<Value>,
}

pub struct Simplifier<'a> {
    pub function: Function,
    pub block: Block,
    pub loc: Loc,
    context: Context<'a>,
    info: Vec<Info>,
    buckets: Vec<Option<Value>>,
    tree: GrowingTree,
    /// The latest block that is entered only if a condition has a certain value.
    assumptions: FxHashMap<(Value, bool), Block>,
    depth: u32,
}

impl<'a> Simplifier<'a> {
    /// Starts an empty function with the signature of `model`, and room for as many values.
    pub fn like(model: &Function, context: Context<'a>) -> Self {
        let mut function = Function::new(model.name.clone(), model.linkage, &[], &model.results);
        function.inline = model.inline;
        function.values.reserve(model.values.len());
        function.blocks.reserve(model.blocks.len());
        let mut simplifier = Self {
            function,
            block: Block::ENTRY,
            loc: Loc::NONE,
            context,
            info: Vec::with_capacity(model.values.len()),
            buckets: vec![None; model.values.len().next_power_of_two().max(128)],
            tree: GrowingTree::new(),
            assumptions: FxHashMap::default(),
            depth: 0,
        };
        for &param in model.params() {
            let ty = model.ty(param);
            simplifier.add_param(ty, Facts::unknown(ty.scalar));
        }
        simplifier
    }

    /// Adds a block and makes it the current one.
    pub fn begin_block(&mut self, dominator: Block) {
        self.tree.add_below(dominator);
        self.block = self.function.add_block();
    }

    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        self.tree.common_ancestor(a, b)
    }

    /// Whether the current block may use the value.
    pub fn is_available(&self, value: Value) -> bool {
        self.tree.is_ancestor(self.info[value.index()].home, self.block)
    }

    pub fn add_param(&mut self, ty: Type, facts: Facts) -> Value {
        self.info.push(Info { facts, home: self.block, next: None });
        self.function.add_param(self.block, ty)
    }

    pub fn facts(&self, value: Value) -> Facts {
        self.info[value.index()].facts
    }

    pub fn set_facts(&mut self, value: Value, facts: Facts) {
        self.info[value.index()].facts = facts;
    }

    /// Records the value that a condition has wherever the current block dominates.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        self.assumptions.insert((condition, holds), self.block);
        if let (Op::All(mask), true) | (Op::Any(mask), false) = (self.op(condition), holds) {
            self.assumptions.insert((*mask, holds), self.block);
        }
        if let Some(parts) = self.operands(condition, if holds { BinOp::And } else { BinOp::Or }) {
            self.assumptions.extend([parts.0, parts.1].map(|part| ((part, holds), self.block)));
        }
    }

    /// The value of a condition in the current block, if it is certain.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let assumed = |holds: &bool| {
            let from = self.assumptions.get(&(condition, *holds));
            from.is_some_and(|&from| self.tree.is_ancestor(from, self.block))
        };
        self.bits(condition).map(|bits| bits != 0).or_else(|| [true, false].into_iter().find(assumed))
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.function.constant(ty, bits);
        if value.index() == self.info.len() {
            self.info.push(Info { facts: Facts::exactly(ty.scalar, bits), home: Block::ENTRY, next: None });
        }
        value
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        let value = self.function.undef(ty);
        if value.index() == self.info.len() {
            self.info.push(Info { facts: Facts::unknown(ty.scalar), home: Block::ENTRY, next: None });
        }
        value
    }

    /// Gives a value that equals the operation, adding instructions to the current block only if it must.
    pub fn emit(&mut self, mut op: Op, ty: Type) -> Value {
        if !op.is_pure() {
            return self.emit_impure(op, ty);
        }
        if let Some(bits) = self.fold(&op, ty) {
            return self.constant(ty, bits);
        }
        self.order_operands(&mut op);
        let hash = FxBuildHasher.hash_one((&op, ty)) as usize;
        if let Some(earlier) = self.find(hash, &op, ty) {
            return earlier;
        }
        let facts = self.derive_facts(&op, ty.scalar);
        if let Some(bits) = facts.as_constant() {
            return self.constant(ty, bits);
        }
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let simpler = self.apply_rules(&op, ty);
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        let value = self.place(op, ty, facts);
        self.remember(hash, value);
        value
    }

    fn emit_impure(&mut self, mut op: Op, ty: Type) -> Value {
        if let Op::Load { address, .. } | Op::Store { address, .. } = &mut op {
            *address = self.accessed_address(*address).unwrap_or(*address);
        }
        if let Some(value) = self.resolve_mask(&mut op, ty).or_else(|| self.read_constant(&op, ty)) {
            return value;
        }
        self.place(op, ty, Facts::unknown(ty.scalar))
    }

    fn place(&mut self, op: Op, ty: Type, facts: Facts) -> Value {
        let value = self.function.add_value(op, ty, self.loc);
        self.function.blocks[self.block].insts.push(value);
        self.info.push(Info { facts, home: self.block, next: None });
        value
    }

    fn find(&self, hash: usize, op: &Op, ty: Type) -> Option<Value> {
        let first = self.buckets[hash & (self.buckets.len() - 1)];
        std::iter::successors(first, |value| self.info[value.index()].next)
            .take(MAX_PROBES)
            .find(|&value| self.op(value) == op && self.ty(value) == ty && self.is_available(value))
    }

    fn remember(&mut self, hash: usize, value: Value) {
        if value.index() < self.buckets.len() {
            let bucket = hash & (self.buckets.len() - 1);
            self.info[value.index()].next = self.buckets[bucket].replace(value);
            return;
        }
        self.buckets = vec![None; 2 * self.info.len().next_power_of_two()];
        for value in self.function.values.keys() {
            let (op, ty) = (self.op(value), self.ty(value));
            if op.is_pure() && !op.is_floating() {
                self.remember(FxBuildHasher.hash_one((op, ty)) as usize, value);
            }
        }
    }

    fn fold(&self, op: &Op, ty: Type) -> Option<u64> {
        match *op {
            Op::Query(query) => self.answer(query),
            _ => evaluate(&self.function, op, ty.scalar, |value| self.bits(value)),
        }
    }

    fn answer(&self, query: Query) -> Option<u64> {
        self.context.queries.iter().find(|(known, _)| *known == query).map(|&(_, answer)| answer)
    }

    /// Gives operations that commute one spelling, with a constant last.
    fn order_operands(&self, op: &mut Op) {
        let (a, b) = match op {
            Op::Binary(op, a, b) if op.is_commutative() => (a, b),
            Op::Compare(Cond::Eq | Cond::Ne | Cond::FEq | Cond::FNe | Cond::FUnordered, a, b) => (a, b),
            Op::Fma(a, b, _) => (a, b),
            _ => return,
        };
        if (self.bits(*a).is_some(), *a) > (self.bits(*b).is_some(), *b) {
            std::mem::swap(a, b);
        }
    }

    fn apply_rules(&mut self, op: &Op, ty: Type) -> Option<Value> {
        if ty.is_vector()
            && let Some(simpler) = self.compute_once(op, ty).or_else(|| self.combine_masks(op, ty))
        {
            return Some(simpler);
        }
        match *op {
            Op::Unary(op, a) if ty.scalar.is_float() => self.float_unary(op, a),
            Op::Unary(op, a) => self.integer_unary(op, a),
            Op::Binary(BinOp::PtrAdd, base, offset) => self.pointer_add(base, offset),
            Op::Binary(op, a, b) if ty.scalar.is_float() => self.float_binary(op, a, b),
            Op::Binary(op, a, b) => self.integer_binary(op, a, b),
            Op::Fma(a, b, c) => self.fused(a, b, c),
            Op::MulAdd(a, b, c) if self.context.has_fma => Some(self.emit(Op::Fma(a, b, c), ty)),
            Op::MulAdd(a, b, c) => {
                let product = self.binary(BinOp::FMul, a, b);
                Some(self.binary(BinOp::FAdd, product, c))
            }
            Op::Compare(cond, a, b) if self.ty(a).scalar.is_float() => self.float_compare(cond, a, b),
            Op::Compare(cond, a, b) => self.integer_compare(cond, a, b),
            Op::Select(condition, a, b) => self.simplify_select(condition, a, b),
            Op::Cast(op, a) => self.simplify_cast(op, a, ty),
            _ => self.across_lanes(op, ty),
        }
    }

    pub fn op(&self, value: Value) -> &Op {
        self.function.op(value)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.function.as_const(value)
    }

    /// All ones, in the value's type.
    fn full(&self, value: Value) -> u64 {
        self.ty(value).scalar.truncate(u64::MAX)
    }

    fn operands(&self, value: Value, wanted: BinOp) -> Option<(Value, Value)> {
        match *self.op(value) {
            Op::Binary(op, a, b) if op == wanted => Some((a, b)),
            _ => None,
        }
    }

    /// The operands of an operation whose second is a constant.
    fn with_constant(&self, value: Value, wanted: BinOp) -> Option<(Value, u64)> {
        self.operands(value, wanted).and_then(|(a, b)| Some((a, self.bits(b)?)))
    }

    /// The partner of `known` in an operation that commutes.
    fn other_operand(&self, value: Value, wanted: BinOp, known: Value) -> Option<Value> {
        let (a, b) = self.operands(value, wanted)?;
        if a == known { Some(b) } else { (b == known).then_some(a) }
    }

    pub fn unary_operand(&self, value: Value, wanted: UnOp) -> Option<Value> {
        match *self.op(value) {
            Op::Unary(op, a) if op == wanted => Some(a),
            _ => None,
        }
    }

    fn cast_operand(&self, value: Value, wanted: CastOp) -> Option<Value> {
        match *self.op(value) {
            Op::Cast(op, a) if op == wanted => Some(a),
            _ => None,
        }
    }

    fn extension(&self, value: Value) -> Option<(CastOp, Value)> {
        match *self.op(value) {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt), a) => Some((op, a)),
            _ => None,
        }
    }

    fn constant_like(&mut self, model: Value, bits: u64) -> Value {
        self.constant(self.ty(model), bits)
    }

    fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.emit(Op::Unary(op, a), self.ty(a))
    }

    fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    fn binary_imm(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant_like(a, bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(cond, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    fn compare_imm(&mut self, cond: Cond, a: Value, bits: u64) -> Value {
        let b = self.constant_like(a, bits);
        self.compare(cond, a, b)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select(condition, a, b), self.ty(a))
    }

    fn cast(&mut self, op: CastOp, a: Value, to: Scalar) -> Value {
        let from = self.ty(a);
        if from.scalar == to { a } else { self.emit(Op::Cast(op, a), from.with_scalar(to)) }
    }

    /// Truncates, or extends in the given way.
    fn resize(&mut self, extension: CastOp, a: Value, to: Scalar) -> Value {
        self.cast(if to.bits() < self.ty(a).scalar.bits() { CastOp::Trunc } else { extension }, a, to)
    }
}
