//! Functions, their blocks and their values.

use crate::{Loc, Op, Type};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// An instruction and its one result, a block parameter, or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// Private memory that lives as long as one call of its function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u32);
entity_impl!(Slot, "s");

impl Block {
    /// Its parameters are the function's, and nothing jumps to it.
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValueData {
    pub op: Op,
    pub ty: Type,
    pub loc: Loc,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
    /// The variable's name in the source, or empty for a temporary.
    pub name: String,
    /// The position of its [`SourceVariable`](crate::debug::SourceVariable), if it has one.
    pub declared: Loc,
}

impl SlotData {
    pub fn unnamed(size: u64, align: u32) -> Self {
        Self { size, align, name: String::new(), declared: Loc::NONE }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub target: Block,
    pub arguments: Vec<Value>,
}

impl Edge {
    /// What a value is once this edge has been taken to a block with these parameters.
    pub fn given(&self, params: &[Value], value: Value) -> Value {
        params.iter().position(|&param| param == value).map_or(value, |at| self.arguments[at])
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, arguments: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    /// The first edge is taken if the scalar `Bool` is true. Both may have one target.
    Branch(Value, [Edge; 2]),
    Return(Vec<Value>),
    /// If it is reached after all, the function returns anything. It never traps.
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The condition or the returned values: the operands that are not arguments of an edge.
    pub fn own_operands(&self) -> &[Value] {
        match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    pub fn for_each_operand(&self, visit: impl FnMut(Value)) {
        let arguments = self.edges().iter().flat_map(|edge| &edge.arguments);
        self.own_operands().iter().chain(arguments).copied().for_each(visit);
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Self::Jump(_) | Self::Unreachable => {}
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.arguments) {
            *value = map(*value);
        }
    }
}

/// What the source asked for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unroll {
    #[default]
    Unspecified,
    Never,
    Wanted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Where the terminator comes from.
    pub loc: Loc,
    /// Rarely run, so back ends place it out of line.
    pub cold: bool,
    pub unroll: Unroll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Internal,
    Export,
    /// Exported, but another definition of the name may replace it.
    Weak,
    /// Declared only. The linker or the built-in library supplies the definition.
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inline {
    #[default]
    Unspecified,
    Always,
    /// A rare slow path of the library. Blocks that call it are cold.
    Cold,
}

/// Blocks that the entry does not reach, and values that stand in no block, are ignored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inline: Inline,
    pub results: Vec<Type>,
    pub values: PrimaryMap<Value, ValueData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    interned: FxHashMap<(Type, Option<u64>), Value>,
}

impl Function {
    pub fn new(name: impl Into<String>, linkage: Linkage, params: &[Type], results: &[Type]) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage,
            inline: Inline::Unspecified,
            results: results.to_vec(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            interned: FxHashMap::default(),
        };
        function.add_block();
        for &ty in params {
            function.add_param(Block::ENTRY, ty);
        }
        function
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[Block::ENTRY].params
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].op
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn as_const(&self, value: Value) -> Option<u64> {
        match *self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_value(Op::Param, ty, Loc::NONE);
        self.blocks[block].params.push(param);
        param
    }

    /// Makes a value that the caller must place in a block.
    pub fn add_value(&mut self, op: Op, ty: Type, loc: Loc) -> Value {
        self.values.push(ValueData { op, ty, loc })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(ty, Some(ty.scalar.truncate(bits)))
    }

    /// A zero that the sanitizer can tell from others by its position: that of a variable before its first assignment.
    pub fn unwritten(&mut self, ty: Type, loc: Loc) -> Value {
        if loc == Loc::NONE { self.constant(ty, 0) } else { self.add_value(Op::Const(0), ty, loc) }
    }

    pub fn is_unwritten(&self, value: Value) -> bool {
        self.as_const(value).is_some() && self.values[value].loc != Loc::NONE
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(ty, None)
    }

    fn intern(&mut self, ty: Type, bits: Option<u64>) -> Value {
        let data = ValueData { op: bits.map_or(Op::Undef, Op::Const), ty, loc: Loc::NONE };
        *self.interned.entry((ty, bits)).or_insert_with(|| self.values.push(data))
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.target)
    }

    pub fn instruction_count(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len() + 1).sum()
    }

    /// The block that holds each parameter and instruction.
    pub fn defining_blocks(&self) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::with_capacity(self.values.len());
        for (block, data) in &self.blocks {
            for &value in data.params.iter().chain(&data.insts) {
                homes[value] = Some(block);
            }
        }
        homes
    }

    /// How many operands each value is.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut uses = SecondaryMap::with_capacity(self.values.len());
        for data in self.blocks.values() {
            data.insts.iter().for_each(|&inst| self.op(inst).for_each_operand(|operand| uses[operand] += 1));
            data.terminator.for_each_operand(|operand| uses[operand] += 1);
        }
        uses
    }

    /// Rewrites every operand of every placed instruction and terminator.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.values[inst].op.map_operands(&mut map);
            }
            block.terminator.map_operands(&mut map);
        }
    }

    /// Puts a new block on one edge of `from`. The edge's arguments move to the new block's jump.
    pub fn split_edge(&mut self, from: Block, edge_index: usize) -> Block {
        let middle = Block::new(self.blocks.len());
        let source = &mut self.blocks[from];
        let edge = std::mem::replace(&mut source.terminator.edges_mut()[edge_index], middle.into());
        let loc = source.loc;
        let cold = self.blocks[from].cold || self.blocks[edge.target].cold;
        self.blocks.push(BlockData { terminator: Terminator::Jump(edge), loc, cold, ..BlockData::default() })
    }
}
