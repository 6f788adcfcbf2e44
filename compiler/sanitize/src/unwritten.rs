//! The checks for reads of buffers and of private memory that nothing wrote.
//!
//! Such memory has a *mark* for each word of four bytes, which is zero until the word is written. A buffer is checked at
//! each read. Programs copy half-filled structs, and the front end evaluates cheap operands that are not needed. So a
//! private value only gets a *taint*, the code of its object, and is reported where it decides something or leaves its function.

use super::bounds::{Bounds, UNKNOWN};
use super::rewrite::Checker;
use super::{Fault, Touch, instructions};
use gantry_ir::{
    Access, BinOp, CastOp, Cond, EntitySet, Function, Op, Scalar, SecondaryMap, SlotData, Space, Type, Value,
};

/// Larger variables have no marks, since each call would have to clear them.
const LARGEST_MARKED: u64 = 4096;
/// Up to this size, marks are cleared without a loop, so that they can live in registers.
const LARGEST_UNROLLED: u64 = 128;
const OWN: Access = Access::plain(Space::Private, 4);
const OF_BUFFER: Access = Access::plain(Space::Global, 4);

fn may_be_private(touch: &Touch) -> bool {
    matches!(touch.space, Space::Private | Space::Generic)
}

/// The values that may have a taint.
pub fn suspects(function: &Function) -> EntitySet<Value> {
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    let mut pending: Vec<Value> =
        function.values.keys().filter(|&value| function.is_unwritten(value)).collect();
    for inst in instructions(function) {
        match function.op(inst) {
            Op::Load { .. } => pending.extend(Touch::of(function, inst).filter(may_be_private).map(|_| inst)),
            op if op.is_pure() => op.for_each_operand(|operand| users[operand].push(inst)),
            _ => {}
        }
    }
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        edge.arguments
            .iter()
            .zip(&function.blocks[edge.target].params)
            .for_each(|(&argument, &param)| users[argument].push(param));
    }
    let mut suspects = EntitySet::new();
    while let Some(value) = pending.pop() {
        if suspects.insert(value) {
            pending.append(&mut users[value]);
        }
    }
    suspects
}

impl Checker<'_> {
    /// An `I32`, if the value may have one. Zero is none.
    pub(super) fn taint(&mut self, value: Value) -> Option<Value> {
        let is_source = self.tracks_taints && self.function.is_unwritten(value);
        if is_source { Some(self.constant(Type::I32, UNKNOWN)) } else { self.taints.get(&value).copied() }
    }

    pub(super) fn taint_or_none(&mut self, value: Value) -> Value {
        self.taint(value).unwrap_or_else(|| self.int(Type::I32, 0))
    }

    /// Gives the result of a pure instruction the taints of the operands that decide it.
    pub(super) fn pass_taints(&mut self, inst: Value, op: &Op) {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.extend(self.taint(operand)));
        if operands.is_empty() {
            return;
        }
        let none = self.int(Type::I32, 0);
        match *op {
            Op::Select(condition, a, b) => {
                let [a, b] = [a, b].map(|side| self.taint_or_none(side));
                operands = vec![self.taint_or_none(condition), self.select(condition, a, b)];
            }
            Op::Binary(logic @ (BinOp::And | BinOp::Or), a, b) if self.ty(inst) == Type::BOOL => {
                let (first, second) = (self.taint_or_none(a), self.taint_or_none(b));
                let sides = if logic == BinOp::And { [second, none] } else { [none, second] };
                operands = vec![first, self.select(a, sides[0], sides[1])];
            }
            _ => {}
        }
        let taint = operands.into_iter().reduce(|all, taint| self.binary(BinOp::UMax, all, taint));
        self.taints.insert(inst, taint.unwrap_or(none));
    }

    /// Reports the use of these values if one has a taint.
    pub(super) fn require_written(&mut self, values: &[Value]) {
        let taints: Vec<Value> = values.iter().filter_map(|&value| self.taint(value)).collect();
        let Some(taint) = taints.into_iter().reduce(|all, taint| self.binary(BinOp::UMax, all, taint)) else {
            return;
        };
        let is_tainted = self.compare_imm(Cond::Ne, taint, 0);
        self.when(is_tainted, true, |this| {
            let (site, nowhere) = (this.site(), this.int(Type::I64, 0));
            this.report(Fault::UnwrittenPrivate, None, site, taint, nowhere);
        });
    }

    /// Makes and clears the marks of a variable, if it gets any.
    pub(super) fn make_marks(&mut self, variable: &SlotData) -> Option<Value> {
        (!variable.name.is_empty() && variable.size <= LARGEST_MARKED).then(|| {
            let marks = self.slot(variable.size.next_multiple_of(4), 4, "");
            let size = self.constant(Type::I64, variable.size);
            self.fill_marks(marks, size, 0);
            marks
        })
    }

    fn fill_marks(&mut self, marks: Value, size: Value, mark: i64) {
        let mark = self.int(Type::I32, mark);
        if let Some(size @ ..=LARGEST_UNROLLED) = self.function.as_const(size) {
            for offset in (0..size as i64).step_by(4) {
                let address = self.offset(marks, offset);
                self.store(address, mark, OWN);
            }
            return;
        }
        let step = self.int(Type::I64, 4);
        self.for_each_step(size, step, |this, offset| {
            let address = this.binary(BinOp::PtrAdd, marks, offset);
            this.store(address, mark, OWN);
        });
    }

    /// A pointer that is stored or made a number loses its bounds, and writes through it would leave no marks.
    pub(super) fn note_escape(&mut self, pointer: Value) {
        if self.survey.checks.unwritten && self.ty(pointer) == Type::PTR {
            let bounds = self.bounds_of(pointer);
            self.when(bounds.has_own_marks, false, |this| this.fill_marks(bounds.own_marks, bounds.size, 1));
        }
    }

    pub(super) fn start_of_word(&mut self, offset: Value, touch: &Touch) -> Value {
        if touch.align >= 4 { offset } else { self.binary_imm(BinOp::And, offset, !3) }
    }

    /// Marks the words of a write, and gives the mark that the first word of a read had.
    fn exchange_marks(
        &mut self,
        marks: Value,
        offset: Value,
        touch: &Touch,
        mark: Value,
        access: Access,
    ) -> Option<Value> {
        let first = self.start_of_word(offset, touch);
        let address = self.binary(BinOp::PtrAdd, marks, first);
        let found = touch.reads.then(|| self.load(Type::I32, address, access));
        if touch.stored.is_some() {
            let size = i64::from(touch.ty.bytes());
            // Whole words, and the word of the last byte if the access may straddle.
            let mut words: Vec<Value> = (0..size).step_by(4).map(|at| self.offset(address, at)).collect();
            if i64::from(touch.align) < size.min(4) {
                let last = self.binary_imm(BinOp::Add, offset, size - 1);
                let last = self.start_of_word(last, touch);
                words.push(self.binary(BinOp::PtrAdd, marks, last));
            }
            words.into_iter().for_each(|word| self.store(word, mark, access));
        }
        found
    }

    /// Follows an access, which took place within its object if `is_inside`.
    pub(super) fn check_marks(&mut self, inst: Value, touch: &Touch, bounds: Bounds, is_inside: Value) {
        if !self.survey.checks.unwritten {
            return;
        }
        let (none, written) = (self.int(Type::I32, 0), self.int(Type::I32, 1));
        if !matches!(touch.space, Space::Private | Space::Local)
            && self.function.as_const(bounds.buffer_marks) != Some(0)
        {
            let has_marks = self.compare_imm(Cond::Ne, bounds.buffer_marks, 0);
            self.when(has_marks, false, |this| {
                this.when(is_inside, false, |this| {
                    let marks = this.cast(CastOp::Bitcast, bounds.buffer_marks, Scalar::Ptr);
                    let Some(found) = this.exchange_marks(marks, bounds.offset, touch, written, OF_BUFFER)
                    else {
                        return;
                    };
                    let is_unwritten = this.compare(Cond::Eq, found, none);
                    this.when(is_unwritten, true, |this| {
                        let site = this.site();
                        this.report(Fault::UnwrittenBuffer, Some(touch), site, bounds.object, bounds.offset);
                    });
                });
            });
        }
        if !may_be_private(touch) || self.function.as_const(bounds.has_own_marks) == Some(0) {
            return;
        }
        // A part of a word does not spoil the rest.
        let is_whole = touch.ty.bytes() >= 4 && touch.align >= 4;
        let is_clean = touch
            .stored
            .filter(|_| is_whole)
            .and_then(|stored| self.taint(stored))
            .map(|taint| self.compare(Cond::Eq, taint, none));
        let mark = is_clean.map_or(written, |is_clean| self.cast(CastOp::ZExt, is_clean, Scalar::I32));
        let applies = self.binary(BinOp::And, bounds.has_own_marks, is_inside);
        let found = self.value_when(applies, written, |this| {
            this.exchange_marks(bounds.own_marks, bounds.offset, touch, mark, OWN).unwrap_or(written)
        });
        if self.tracks_taints && touch.stored.is_none() {
            let (is_unwritten, object) =
                (self.compare(Cond::Eq, found, none), self.cast(CastOp::Trunc, bounds.object, Scalar::I32));
            let taint = self.select(is_unwritten, object, none);
            self.taints.insert(inst, taint);
        }
    }
}
