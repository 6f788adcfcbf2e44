//! Sums atomic additions in a thread's arena, and applies each address's total once, when the tile ends.
//!
//! Threads then seldom fight over a cache line. No work-item can tell, as this is done only for buffers that the
//! kernel does nothing else with, and only if it ignores the old values.
//!
//! The host may lend the thread a copy of such a buffer to add to. Otherwise the tally is a list of addresses and sums,
//! and a table from an address's low bits to its place in the list. A place counts only if the list holds that address
//! there, so the table needs no clearing (Briggs and Torczon, 1993).
//!
//! Cost: linear for each buffer that has atomics.

use crate::arena::{operations, reserve, root_of};
use crate::inputs::header_word;
use crate::parameters::{buffers, is_only_accessed};
use gantry_ir::{
    Access, AccessKind, AtomicOp, BinOp, Block, Builder, CastOp, Cond, Edge, EntitySet, Function, Kernel,
    LaunchHeader, OWN_COPIES, Op, OwnCopy, Scalar, Space, Terminator, Type, Value,
};
use std::mem::offset_of;

const CAPACITY: i64 = 1 << 13;
const TABLE_SLOTS: i64 = 1 << 14;
/// An address and a sum.
const ENTRY_BYTES: i64 = 16;
/// A lock waits for its cache line, so lines are asked for this many entries ahead.
const LOOKAHEAD: i64 = 8;
const SCRATCH: Access = Access::plain(Space::Private, 1);
/// Volatile, since bundles must not be taken to read the same value.
const COPY: Access = Access { space: Space::Global, kind: AccessKind::Volatile, align: 4 };

/// The buffers that code can add to an [`OwnCopy`] of.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct SummedBuffers {
    /// For each copy in the launch header, the index of a parameter of the kernel.
    pub params: [Option<u16>; OWN_COPIES],
    pub word_bytes: u32,
}

#[derive(Clone)]
pub struct Tally {
    /// The parameters of the kernel's function whose updates are tallied.
    buffers: Vec<Value>,
    ty: Type,
    /// Offsets in the arena.
    length: i64,
    list: i64,
    table: i64,
}

impl Tally {
    /// Requires the function of a kernel whose buffers do not overlap. `is_repeated` says whether several
    /// work-items may well update an address.
    pub fn new(kernel: &Function, is_repeated: impl Fn(Value) -> bool, arena_end: &mut u64) -> Option<Self> {
        let addition = |op: &Op| match *op {
            Op::Atomic { op: AtomicOp::Add | AtomicOp::Sub, address, value, space: Space::Global } => {
                Some((address, kernel.ty(value)))
            }
            _ => None,
        };
        let (_, ty) = operations(kernel).filter_map(addition).find(|&(address, _)| is_repeated(address))?;
        let (mut wanted, mut observed) = (EntitySet::new(), EntitySet::new());
        let mut observe =
            |value: Value| observed.extend(addition(kernel.op(value)).map(|(at, _)| root_of(kernel, at)));
        operations(kernel).for_each(|op| op.for_each_operand(&mut observe));
        kernel.blocks.values().for_each(|block| block.terminator.for_each_operand(&mut observe));
        let repeated = operations(kernel).filter_map(addition).filter(|&(address, _)| is_repeated(address));
        wanted.extend(repeated.map(|(address, _)| root_of(kernel, address)));

        let is_alike = |op: &Op| addition(op).is_some_and(|(_, own)| own == ty);
        let mut buffers = kernel.params().to_vec();
        buffers.retain(|&param| {
            wanted.contains(param) && !observed.contains(param) && is_only_accessed(kernel, param, is_alike)
        });
        let mut place = |bytes: i64| reserve(arena_end, bytes as u64, 64) as i64;
        (!buffers.is_empty()).then(|| Self {
            buffers,
            ty,
            length: place(8),
            list: place((CAPACITY + LOOKAHEAD) * ENTRY_BYTES),
            table: place(2 * TABLE_SLOTS),
        })
    }

    /// The number among the tallied buffers of the one that an address is in.
    pub fn buffer_of(&self, kernel: &Function, address: Value) -> Option<usize> {
        let root = root_of(kernel, address);
        self.buffers.iter().position(|&buffer| buffer == root)
    }

    /// `function` is that of `kernel`.
    pub fn summed(&self, function: &Function, kernel: &Kernel) -> SummedBuffers {
        let param = |number: usize| {
            let buffer = *self.buffers.get(number)?;
            buffers(kernel).find(|&(_, at)| function.params()[at] == buffer)?.0.try_into().ok()
        };
        SummedBuffers { params: std::array::from_fn(param), word_bytes: self.ty.bytes() }
    }

    fn entry(&self, out: &mut Builder, arena: Value, place: Value) -> Value {
        let (list, offset) =
            (out.offset(arena, self.list), out.binary_imm(BinOp::Shl, place, ENTRY_BYTES.ilog2().into()));
        out.binary(BinOp::PtrAdd, list, offset)
    }

    /// Notes one addition to the buffer with this number.
    pub fn add(
        &self,
        out: &mut Builder,
        [launch, arena]: [Value; 2],
        buffer: usize,
        address: Value,
        amount: Value,
    ) {
        if buffer >= OWN_COPIES {
            return self.list(out, arena, address, amount);
        }
        let own = offset_of!(LaunchHeader, own_copies) + buffer * size_of::<OwnCopy>();
        let fields = [
            (offset_of!(OwnCopy, buffer), Type::I64),
            (offset_of!(OwnCopy, bytes), Type::I64),
            (offset_of!(OwnCopy, copy), Type::PTR),
        ];
        let [start, bytes, copy] = fields.map(|(field, ty)| header_word(out, launch, own + field, ty));
        let bits = out.cast(CastOp::Bitcast, address, Scalar::I64);
        let offset = out.binary(BinOp::Sub, bits, start);
        // A word that is not aligned could reach past the copy. Rotating sends it far outside.
        let count = self.ty.bytes().ilog2().into();
        let (word, words) =
            (out.binary_imm(BinOp::Rotl, offset, 64 - count), out.binary_imm(BinOp::LShr, bytes, count));
        let is_copied = out.compare(Cond::ULt, word, words);
        let [copied, listed, done] = [(); 3].map(|()| out.add_block());
        for block in [copied, listed, done] {
            out.function.blocks[block].cold = out.function.blocks[out.block].cold;
        }
        out.branch(is_copied, copied, listed);

        out.block = copied;
        let cell = out.binary(BinOp::PtrAdd, copy, offset);
        let earlier = out.load(self.ty, cell, COPY);
        let sum = out.binary(BinOp::Add, earlier, amount);
        out.store(cell, sum, COPY);
        out.jump(done, &[]);

        out.block = listed;
        self.list(out, arena, address, amount);
        out.jump(done, &[]);
        out.block = done;
    }

    fn list(&self, out: &mut Builder, arena: Value, address: Value, amount: Value) {
        let (length_cell, key) =
            (out.offset(arena, self.length), out.cast(CastOp::Bitcast, address, Scalar::I64));
        let length = out.load(Type::I64, length_cell, SCRATCH);
        let twice_element = out.binary_imm(BinOp::LShr, key, i64::from(self.ty.bytes().ilog2()) - 1);
        let (table, offset) =
            (out.offset(arena, self.table), out.binary_imm(BinOp::And, twice_element, 2 * (TABLE_SLOTS - 1)));
        let slot = out.binary(BinOp::PtrAdd, table, offset);

        let hint = out.load(Type::I16, slot, SCRATCH);
        let hint = out.resize(hint, Scalar::I64, false);
        let hint = out.binary_imm(BinOp::And, hint, CAPACITY - 1);
        let hinted = self.entry(out, arena, hint);
        let held_key = out.load(Type::I64, hinted, SCRATCH);
        let (is_listed, is_same) =
            (out.compare(Cond::ULt, hint, length), out.compare(Cond::Eq, held_key, key));
        let is_known = out.binary(BinOp::And, is_listed, is_same);
        let [known, new, full, done] = [(); 4].map(|()| out.add_block());
        for block in [known, new, full, done] {
            out.function.blocks[block].cold = block == full || out.function.blocks[out.block].cold;
        }
        out.branch(is_known, known, new);

        out.block = known;
        let sum_cell = out.offset(hinted, 8);
        let earlier = out.load(self.ty, sum_cell, SCRATCH);
        let sum = out.binary(BinOp::Add, earlier, amount);
        out.store(sum_cell, sum, SCRATCH);
        out.jump(done, &[]);

        out.block = new;
        let (entry, place) = (self.entry(out, arena, length), out.resize(length, Scalar::I16, false));
        let (sum_cell, length) = (out.offset(entry, 8), out.binary_imm(BinOp::Add, length, 1));
        for (cell, value) in [(slot, place), (entry, key), (sum_cell, amount), (length_cell, length)] {
            out.store(cell, value, SCRATCH);
        }
        let is_full = out.compare_imm(Cond::Eq, length, CAPACITY);
        out.branch(is_full, full, done);
        out.block = full;
        self.apply(out, arena, done);
        out.block = done;
    }

    /// Applies and empties the list, and goes on to `done`.
    fn apply(&self, out: &mut Builder, arena: Value, done: Block) {
        let (length_cell, zero) = (out.offset(arena, self.length), out.int(Type::I64, 0));
        let length = out.load(Type::I64, length_cell, SCRATCH);
        out.store(length_cell, zero, SCRATCH);
        let (turn, is_empty) = (out.add_block(), out.compare(Cond::Eq, length, zero));
        out.function.blocks[turn].cold = out.function.blocks[out.block].cold;
        out.branch(is_empty, done, Edge { target: turn, arguments: vec![zero] });

        out.block = turn;
        let place = out.function.add_param(turn, Type::I64);
        let entry = self.entry(out, arena, place);
        let [ahead, address, sum] =
            [(LOOKAHEAD * ENTRY_BYTES, Type::PTR), (0, Type::PTR), (8, self.ty)].map(|(offset, ty)| {
                let cell = out.offset(entry, offset);
                out.load(ty, cell, SCRATCH)
            });
        out.push(Op::Prefetch { address: ahead, write: true }, Type::VOID);
        out.push(Op::Atomic { op: AtomicOp::Add, address, value: sum, space: Space::Global }, self.ty);
        let next = out.binary_imm(BinOp::Add, place, 1);
        let more = out.compare(Cond::ULt, next, length);
        out.branch(more, Edge { target: turn, arguments: vec![next] }, done);
    }

    /// Makes the function of a tile start with an empty list, and apply it at the end.
    pub fn enclose(&self, tile: Function) -> Function {
        let (arena, mut out) = (tile.params()[1], Builder::new(tile));
        let body = std::mem::take(&mut out.function.blocks[Block::ENTRY].insts);
        let (length_cell, zero) = (out.offset(arena, self.length), out.int(Type::I64, 0));
        out.store(length_cell, zero, SCRATCH);
        out.function.blocks[Block::ENTRY].insts.extend(body);
        for block in out.function.blocks.keys() {
            if matches!(out.function.blocks[block].terminator, Terminator::Return(_)) {
                let done = out.add_block();
                out.function.blocks[done].terminator = Terminator::Return(Vec::new());
                out.block = block;
                self.apply(&mut out, arena, done);
            }
        }
        out.finish()
    }
}
