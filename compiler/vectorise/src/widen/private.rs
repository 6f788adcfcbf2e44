//! Private memory, interleaved by lane as [`crate::arena`] describes.
//!
//! Every access is made of whole granules. Each lane owns its granules, so a smaller store can read, change and
//! write one back, and so can a store under a mask. A word at an odd place is moved in smaller pieces.

use super::Widener;
use super::address::FARTHEST;
use super::batches::Member;
use super::tables::{LARGEST_TABLE, Table};
use crate::arena::root_of;
use crate::inputs::Input;
use crate::notes::Finding;
use gantry_analysis::alignment::Alignment;
use gantry_analysis::dataflow::Fact;
use gantry_analysis::shape::Shape;
use gantry_ir::{Access, AccessKind, BinOp, CastOp, Cond, Edge, Op, Scalar, Slot, Space, Type, Value};

/// Where private pointers start, so that none is null.
const FIRST_ADDRESS: i64 = 1 << 16;

/// An offset into one work-item's private memory.
#[derive(Clone, Copy)]
struct Offset {
    /// A scalar `I64` or an `I32` vector.
    variable: Option<Value>,
    constant: i64,
    /// The start and end of the slot, if it is known.
    slot: Option<(i64, i64)>,
}

/// One granule of each lane.
#[derive(Clone, Copy)]
struct Granule {
    base: Value,
    /// Absent if all lanes use the same offset.
    index: Option<Value>,
    /// In place of `index`, if the slot is small.
    table: Option<Table>,
    access: Access,
}

impl Widener<'_> {
    pub(super) fn slot_address(&mut self, inst: Value, slot: Slot) {
        let private = &self.shared.private;
        let offset = private.slots[self.id][slot].offset as i64;
        if private.interleaved && self.lanes > 1 {
            let address = self.out.int(Type::PTR, FIRST_ADDRESS + offset);
            return self.define_as(inst, address);
        }
        let spread = if private.interleaved { self.shared.plan.lanes.into() } else { 1 };
        let frame = self.input(Input::Frame);
        let mut address = self.out.offset(frame, offset * spread);
        if self.flow.shape(inst) == Shape::Varying {
            address = self.strided(address, private.size as i64);
        }
        self.define_as(inst, address);
    }

    fn private_offset(&mut self, root: Value, constant: i64) -> Offset {
        let uniform = self.shape(root) == Shape::Uniform;
        let (start, terms) = self.terms(root, |_| false);
        let uniform = uniform && terms.iter().all(|&term| self.shape(term) == Shape::Uniform);
        let mut offset = match *self.source.op(start) {
            Op::SlotAddress(slot) => {
                let start = self.shared.private.slots[self.id][slot].offset as i64;
                Offset {
                    variable: None,
                    constant: start,
                    slot: Some((start, start + self.source.slots[slot].size as i64)),
                }
            }
            _ => {
                let pointer = if uniform { self.scalar(start) } else { self.vector(start) };
                let bits = self.as_bits(pointer);
                let bits = if uniform { bits } else { self.out.resize(bits, Scalar::I32, false) };
                Offset { variable: Some(bits), constant: -FIRST_ADDRESS, slot: None }
            }
        };
        offset.constant = offset.constant.wrapping_add(constant);
        for term in terms {
            let term = if uniform { self.scalar(term) } else { self.narrow(term) };
            offset.variable =
                Some(offset.variable.map_or(term, |sum| self.out.binary(BinOp::Add, sum, term)));
        }
        // A vector is multiplied by the lanes in 32 bits, which hold little more than the whole offset.
        if let Some(vector) =
            offset.variable.filter(|_| !uniform && !(0..FARTHEST as i64).contains(&offset.constant))
        {
            let whole = self.out.binary_imm(BinOp::Add, vector, offset.constant);
            return Offset { variable: Some(whole), constant: 0, ..offset };
        }
        offset
    }

    pub(super) fn private_access(&mut self, root: Value, member: Member) {
        let offset = self.private_offset(root, member.offset);
        let agreed = self.agreed_address(root);
        let scattered = offset.variable.is_some_and(|variable| self.out.ty(variable).is_vector());
        self.note(match member.stored {
            _ if !scattered => Finding::ContiguousAccess,
            _ if agreed.is_some() => Finding::TestedAccess,
            Some(_) => Finding::Scatter,
            None => Finding::Gather,
        });
        let loaded = match agreed {
            Some((agrees, address)) => {
                let (variable, constant) = (Some(self.as_bits(address)), member.offset - FIRST_ADDRESS);
                let results = self.either(agrees, |this, agrees| {
                    let offset = if agrees { Offset { variable, constant, ..offset } } else { offset };
                    Vec::from_iter(this.access_at(offset, root, member))
                });
                results.first().copied()
            }
            None => self.access_at(offset, root, member),
        };
        loaded.into_iter().for_each(|value| self.define_as(member.inst, value));
    }

    /// Gives the result of a load.
    fn access_at(&mut self, offset: Offset, root: Value, member: Member) -> Option<Value> {
        let granule = match *self.source.op(root_of(self.source, root)) {
            Op::SlotAddress(slot) => self.shared.private.slots[self.id][slot].granule,
            _ => self.shared.private.shared_granule,
        };
        let claimed = member.scalar.bytes().min(granule).min(member.access.align.into());
        let proven = self.alignments[root].join(Alignment::of_number(member.offset)).bytes();
        let stored = member.stored.map(|value| self.vector(value));
        match offset.variable.filter(|_| self.alignments[root].bytes() < claimed) {
            Some(variable) => {
                let is_aligned = self.test_alignment(variable, offset.constant, claimed);
                let results = self.either(is_aligned, |this, is_aligned| {
                    Vec::from_iter(match is_aligned {
                        true => this.in_pieces(offset, member.scalar, stored, claimed, granule),
                        false => this.byte_by_byte(offset, member.scalar, stored, granule),
                    })
                });
                results.first().copied()
            }
            None => self.in_pieces(offset, member.scalar, stored, claimed.min(proven), granule),
        }
    }

    /// Whether the offset of every active lane is a multiple of `size`.
    fn test_alignment(&mut self, variable: Value, constant: i64, size: u32) -> Value {
        let whole = self.out.binary_imm(BinOp::Add, variable, constant);
        let excess = self.out.binary_imm(BinOp::And, whole, i64::from(size) - 1);
        let mut is_odd = self.out.compare_imm(Cond::Ne, excess, 0);
        if self.out.ty(is_odd).is_vector() {
            let odd_lanes = self.and_mask(self.mask, is_odd);
            is_odd = self.out.push(Op::Any(odd_lanes), Type::BOOL);
        }
        self.not(is_odd)
    }

    /// Stores a vector or loads one, at an offset that is a multiple of `piece_size`.
    fn in_pieces(
        &mut self,
        offset: Offset,
        scalar: Scalar,
        stored: Option<Value>,
        piece_size: u32,
        granule: u32,
    ) -> Option<Value> {
        let size = scalar.bytes();
        let piece = if piece_size == size { scalar } else { Scalar::int_of_bytes(piece_size) };
        let mut loaded: Option<Value> = None;
        for start in (0..i64::from(size)).step_by(piece_size as usize) {
            let at = Offset { constant: offset.constant.wrapping_add(start), ..offset };
            if let Some(value) = stored {
                let part = self.extract_field(value, piece, start * 8);
                self.store_piece(at, part, granule);
                continue;
            }
            let mut part = self.load_piece(at, piece, granule);
            if piece_size < size {
                part = self.out.resize(part, Scalar::int_of_bytes(size), false);
            }
            if let Some(low) = loaded {
                let high = self.out.binary_imm(BinOp::Shl, part, start * 8);
                part = self.out.binary(BinOp::Or, low, high);
            }
            loaded = Some(part);
        }
        loaded.map(|bits| self.out.cast(CastOp::Bitcast, bits, scalar))
    }

    /// The same at any offset that has a variable. It is a loop, since it stands beside many accesses that never
    /// need it. Each turn shifts one byte out of the value at the bottom, and one into it at the top.
    fn byte_by_byte(
        &mut self,
        offset: Offset,
        scalar: Scalar,
        stored: Option<Value>,
        granule: u32,
    ) -> Option<Value> {
        let (first, size) = (offset.variable?, i64::from(scalar.bytes()));
        let word = self.vector_type(Scalar::int_of_bytes(scalar.bytes()));
        let initial = match stored {
            Some(value) => self.as_bits(value),
            None => self.out.int(word, 0),
        };
        let (turn, done, count) =
            (self.add_similar_block(), self.add_similar_block(), self.out.int(Type::I64, size));
        self.out.jump(turn, &[first, initial, count]);
        self.out.block = turn;
        let [variable, bits, left] =
            [self.out.ty(first), word, Type::I64].map(|ty| self.out.function.add_param(turn, ty));
        let at = Offset { variable: Some(variable), ..offset };
        let mut next_bits = self.out.binary_imm(BinOp::LShr, bits, 8);
        if stored.is_some() {
            let byte = self.out.resize(bits, Scalar::I8, false);
            self.store_piece(at, byte, granule);
        } else {
            let byte = self.load_piece(at, Scalar::I8, granule);
            let byte = self.out.resize(byte, word.scalar, false);
            let top = self.out.binary_imm(BinOp::Shl, byte, 8 * (size - 1));
            next_bits = self.out.binary(BinOp::Or, next_bits, top);
        }
        let (next, left) =
            (self.out.binary_imm(BinOp::Add, variable, 1), self.out.binary_imm(BinOp::Sub, left, 1));
        let more = self.out.compare_imm(Cond::Ne, left, 0);
        self.out.branch(more, Edge { target: turn, arguments: vec![next, next_bits, left] }, done);
        self.out.block = done;
        stored.is_none().then(|| self.out.cast(CastOp::Bitcast, next_bits, scalar))
    }

    /// The granule at an offset that is a multiple of its size.
    fn granule(&mut self, offset: Offset, size: u32) -> Granule {
        let lanes = i64::from(self.lanes);
        let (mut base, mut index) = (self.input(Input::Frame), None);
        let access = Access { space: Space::Private, kind: AccessKind::Plain, align: size as u8 };
        if let Some((variable, (start, end))) = offset.variable.zip(offset.slot)
            && self.out.ty(variable).is_vector()
            && self.shared.plan.thorough
            && end - start <= LARGEST_TABLE * i64::from(size)
        {
            let bytes = self.out.binary_imm(BinOp::Add, variable, offset.constant.wrapping_sub(start));
            let table = Table { bytes, size, count: ((end - start) as u32).div_ceil(size).max(1) };
            return Granule { base: self.out.offset(base, start * lanes), index, table: Some(table), access };
        }
        if let Some(variable) = offset.variable {
            let spread = self.times(variable, lanes);
            if self.out.ty(variable).is_vector() {
                let own = self.steps(size.into());
                index = Some(self.out.binary(BinOp::Add, spread, own));
            } else {
                base = self.out.binary(BinOp::PtrAdd, base, spread);
            }
        }

        Granule {
            base: self.out.offset(base, offset.constant.wrapping_mul(lanes)),
            index,
            table: None,
            access,
        }
    }

    /// The granule that holds a byte, and that byte's distance in bits from the granule's start.
    fn granule_around(&mut self, offset: Offset, size: u32) -> (Granule, Value) {
        let low = i64::from(size) - 1;
        let word = self.vector_type(Scalar::int_of_bytes(size));
        let Some(variable) = offset.variable else {
            let granule =
                self.granule(Offset { variable: None, constant: offset.constant & !low, ..offset }, size);
            return (granule, self.out.int(word, (offset.constant & low) * 8));
        };
        let whole = self.out.binary_imm(BinOp::Add, variable, offset.constant);
        let start = self.out.binary_imm(BinOp::And, whole, !low);
        let byte = self.out.binary_imm(BinOp::And, whole, low);
        let bits = self.times(byte, 8);
        let bits = self.out.resize(bits, word.scalar, false);
        let bits = if self.out.ty(bits).is_vector() { bits } else { self.splat(bits) };
        (self.granule(Offset { variable: Some(start), constant: 0, ..offset }, size), bits)
    }

    fn load_granule(&mut self, Granule { base, index, table, access }: Granule, scalar: Scalar) -> Value {
        if let Some(table) = table {
            return self.look_up(base, table, scalar, access);
        }

        match index {
            Some(index) => self.out.push(
                Op::Gather { base, index, scale: 1, mask: self.mask, access },
                self.vector_type(scalar),
            ),
            None => self.load_vector(scalar, base, None, access),
        }
    }

    fn store_granule(&mut self, granule @ Granule { base, index, table, access }: Granule, mut value: Value) {
        if let Some(table) = table {
            return self.update(base, table, value, access);
        }

        if let Some(index) = index {
            self.out.push(Op::Scatter { base, index, scale: 1, value, mask: self.mask, access }, Type::VOID);
            return;
        }
        // In the kernel's own function, lanes that were never active have no private memory to lose.
        let is_kernel = self.id == self.shared.instances[0].function;
        if let Some(mask) = self.mask.filter(|_| !is_kernel || !self.flow.has_all_lanes(self.at)) {
            let old = self.load_granule(granule, self.out.ty(value).scalar);
            value = self.out.select(mask, value, old);
        }
        self.out.store(base, value, access);
    }

    fn load_piece(&mut self, offset: Offset, piece: Scalar, size: u32) -> Value {
        if piece.bytes() == size {
            let granule = self.granule(offset, size);
            return self.load_granule(granule, piece);
        }
        let (granule, shift) = self.granule_around(offset, size);
        let word = self.load_granule(granule, Scalar::int_of_bytes(size));
        let shifted = self.out.binary(BinOp::LShr, word, shift);
        self.extract_field(shifted, piece, 0)
    }

    fn store_piece(&mut self, offset: Offset, piece: Value, size: u32) {
        let scalar = self.out.ty(piece).scalar;
        if scalar.bytes() == size {
            let granule = self.granule(offset, size);
            return self.store_granule(granule, piece);
        }
        let (granule, shift) = self.granule_around(offset, size);
        if let Some(index) = granule.index {
            // A scatter goes lane by lane anyway, and then needs no gather before it.
            let bits = self.out.resize(shift, Scalar::I32, false);
            let byte = self.out.binary_imm(BinOp::LShr, bits, 3);
            let index = Some(self.out.binary(BinOp::Add, index, byte));
            let access = Access::plain(Space::Private, scalar.bytes());
            return self.store_granule(Granule { index, access, ..granule }, piece);
        }
        let word = self.out.ty(shift);
        let (old, bits) = (self.load_granule(granule, word.scalar), self.as_bits(piece));
        let ones = self.out.constant(word, scalar.truncate(u64::MAX));
        let field = self.out.binary(BinOp::Shl, ones, shift);
        let others = self.not(field);
        let kept = self.out.binary(BinOp::And, old, others);
        let bits = self.out.resize(bits, word.scalar, false);
        let placed = self.out.binary(BinOp::Shl, bits, shift);
        let new = self.out.binary(BinOp::Or, kept, placed);
        self.store_granule(granule, new);
    }
}
