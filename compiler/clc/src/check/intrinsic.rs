//! Functions that no list of overloads describes: `printf`, `as_type`, the address space functions and
//! clang's families, the larger of which have modules of their own.

use super::{Checker, atomic, bits, bytes, maths, overflow};
use crate::builtins::Number;

use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{self, BinaryOp, Operator, RecordKind};
use crate::typed::{ExprId, ExprKind, Stmt};
use crate::types::{self, Kind};
use gantry_ir::Space;

#[derive(Clone, Copy)]
enum Intrinsic {
    Printf,
    As(Kind),
    ToSpace(Space),
    Fence,
    /// The first operand, as a `long`.
    Expect,
    /// The first operand.
    Identity,
    /// Evaluates nothing.
    Assume,
    /// Only evaluates its operands.
    Prefetch,
    /// Returns from the function, since a kernel cannot trap.
    Leave,
    Load,
    Store,
    IsConstant,
    Choose,
    AddressOf,
    ClassifyType,
    Shuffle,
    Line,
    File,
    Function,
    /// Gives the answer for a size that is not known.
    ObjectSize,
    Atomic(atomic::Atomic),
    Bits(bits::Bits),
    Bytes(bytes::Bytes),
    Maths(maths::Maths),
    Overflow(overflow::Overflow),
}

fn find(name: &str) -> Option<Intrinsic> {
    if let Some(rest) = name.strip_prefix("__builtin_") {
        return find_clang_builtin(rest);
    }
    if name.starts_with("__") {
        return atomic::find(name).map(Intrinsic::Atomic);
    }
    Some(match name {
        "printf" => Intrinsic::Printf,
        "to_global" => Intrinsic::ToSpace(Space::Global),
        "to_local" => Intrinsic::ToSpace(Space::Local),
        "to_private" => Intrinsic::ToSpace(Space::Private),
        "get_fence" => Intrinsic::Fence,
        _ => Intrinsic::As(types::predefined_number(name.strip_prefix("as_")?)?),
    })
}

fn find_clang_builtin(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "printf" => Intrinsic::Printf,
        "expect" | "expect_with_probability" | "unpredictable" => Intrinsic::Expect,
        "assume_aligned" => Intrinsic::Identity,
        "assume" => Intrinsic::Assume,
        "prefetch" => Intrinsic::Prefetch,
        "unreachable" | "trap" => Intrinsic::Leave,
        "nontemporal_load" => Intrinsic::Load,
        "nontemporal_store" => Intrinsic::Store,

        "addressof" => Intrinsic::AddressOf,
        "classify_type" => Intrinsic::ClassifyType,
        "constant_p" => Intrinsic::IsConstant,
        "choose_expr" => Intrinsic::Choose,
        "shufflevector" => Intrinsic::Shuffle,
        "LINE" => Intrinsic::Line,
        "FILE" => Intrinsic::File,
        "FUNCTION" => Intrinsic::Function,
        "object_size" | "dynamic_object_size" => Intrinsic::ObjectSize,
        _ => None
            .or_else(|| maths::find(name).map(Intrinsic::Maths))
            .or_else(|| bits::find(name).map(Intrinsic::Bits))
            .or_else(|| bytes::find(name).map(Intrinsic::Bytes))
            .or_else(|| overflow::find(name).map(Intrinsic::Overflow))?,
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    find(name).is_some()
}

impl Checker<'_> {
    /// The intrinsics whose operands stay lvalues.
    pub(super) fn intrinsic_on_places(
        &mut self,
        name: Symbol,
        written: &[syntax::ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        Some(match (self.text(name), written) {
            ("__builtin_addressof", &[place]) => {
                self.expr(place).and_then(|place| self.address_of(place, pos))
            }
            ("__builtin_choose_expr", &[condition, first, second]) => {
                let condition = self.integer_constant(condition, "the condition of a choice");
                condition.and_then(|condition| {
                    Ok([self.expr(first)?, self.expr(second)?][usize::from(condition == 0)])
                })
            }
            _ => return None,
        })
    }

    /// GCC's number for a kind of type.
    fn type_class(&self, kind: Kind) -> u64 {
        match kind {
            Kind::Void => 0,
            Kind::BOOL => 4,
            Kind::Number(number) if number.is_float() => 8,
            Kind::Number(_) => 1,
            Kind::Pointer(_) | Kind::Array(_) => 5,
            Kind::Record(id) => 12 + u64::from(self.unit.types.records[id].kind == RecordKind::Union),
            Kind::Vector(..) => 19,
            _ => u64::MAX,
        }
    }

    /// `None` if the name is no intrinsic.
    pub(super) fn intrinsic(
        &mut self,
        name: Symbol,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let intrinsic = find(self.text(name))?;
        let checked = self.apply_intrinsic(intrinsic, arguments, pos);
        Some(checked.unwrap_or_else(|| {
            self.fail(pos, format!("'{}' does not take these arguments", self.text(name)))
        }))
    }

    /// `None` if the arguments do not suit it, as with each family's own function.
    fn apply_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let is_pointer = |id| self.kind(id).is_pointer();
        Some(match (intrinsic, arguments) {
            (Intrinsic::Printf, &[format, ..]) if is_pointer(format) => self.printf(arguments, pos),
            (Intrinsic::As(kind), &[operand]) => self.reinterpret(operand, kind, pos),
            (Intrinsic::ToSpace(space), &[pointer]) if is_pointer(pointer) => {
                self.narrow_space(pointer, space, pos)
            }
            (Intrinsic::Fence, &[pointer]) if is_pointer(pointer) => {
                let [local, global] = [1, 2].map(|flag| self.constant(Kind::Number(Number::UInt), flag, pos));
                let is_local = self.points_into(pointer, Space::Local, pos);
                self.choose(is_local, local, global, pos)
            }
            (Intrinsic::Expect, &[value, ..]) => self.convert_implicitly(value, Kind::LONG),
            (Intrinsic::Identity, &[value, ..]) => Ok(value),
            (Intrinsic::Assume, _) => Ok(self.sequence(&[], pos)),
            (Intrinsic::Prefetch, _) => {
                let operands = self.sequence(arguments, pos);
                Ok(self.convert(operands, Kind::Void))
            }
            (Intrinsic::Leave, []) => {
                let statement = self.unit.stmts.push(Stmt::Return(None, pos));
                Ok(self.add(ExprKind::Statement(statement, None), Kind::Void, pos))
            }
            (Intrinsic::Load, &[pointer]) => self.dereference(pointer, pos).map(|place| self.load(place)),
            (Intrinsic::Store, &[value, pointer]) => {
                self.dereference(pointer, pos).and_then(|place| self.assign(place, value, pos))
            }
            (Intrinsic::IsConstant, &[value]) => {
                Ok(self.constant(Kind::INT, self.evaluate(value).is_some().into(), pos))
            }
            (Intrinsic::ClassifyType, &[value]) => {
                Ok(self.constant(Kind::INT, self.type_class(self.kind(value)), pos))
            }
            (Intrinsic::Shuffle, &[vector, mask])
                if self.kind(vector).is_vector()
                    && self.kind(mask).width() == self.kind(vector).width()
                    && !self.kind(mask).element().is_float() =>
            {
                let indices = Kind::numbers(
                    self.kind(vector).element().as_integer(false),
                    self.kind(mask).width() as u8,
                );
                let mask = self.convert(mask, indices);
                self.call_builtin("shuffle", &[vector, mask], pos)
            }
            (Intrinsic::Shuffle, &[a, b, ref lanes @ ..])
                if self.kind(a).is_vector() && self.kind(a) == self.kind(b) =>
            {
                self.shuffle(a, b, lanes, pos)
            }
            (Intrinsic::Line, []) => {
                Ok(self.constant(Kind::Number(Number::UInt), self.sources.presumed(pos).1.into(), pos))
            }
            (Intrinsic::File, []) => Ok(self.string_pointer(self.sources.presumed(pos).0, pos)),
            (Intrinsic::Function, []) => {
                let name = self.context.as_ref().map(|context| self.unit.functions[context.function].name);
                let name = self.text(name.unwrap_or_default()).to_owned();
                Ok(self.string_pointer(&name, pos))
            }
            (Intrinsic::ObjectSize, &[pointer, kind]) if is_pointer(pointer) => {
                let wants_least = self.integer_value(kind)? & 2 != 0;
                Ok(self.constant(Kind::ULONG, if wants_least { 0 } else { u64::MAX }, pos))
            }
            (Intrinsic::Atomic(function), _) => self.atomic(function, arguments, pos)?,
            (Intrinsic::Bits(function), _) => self.bits(function, arguments, pos)?,
            (Intrinsic::Bytes(function), _) => self.bytes(function, arguments, pos)?,
            (Intrinsic::Maths(function), _) => self.maths(function, arguments, pos)?,
            (Intrinsic::Overflow(function), _) => self.overflow(function, arguments, pos)?,
            _ => return None,
        })
    }

    fn string_pointer(&mut self, text: &str, pos: Pos) -> ExprId {
        let string = self.string(text.as_bytes(), pos);
        self.load(string)
    }

    pub(super) fn call_builtin(&mut self, name: &str, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let name = self.symbols.intern(name);
        self.resolve_call(name, None, arguments, pos)
    }

    pub(super) fn operate(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Result<ExprId> {
        self.binary(Operator { op, contracts: false }, left, right, self.pos(left))
    }

    /// An operator with an `int` constant on its right.
    pub(super) fn operate_with(&mut self, op: BinaryOp, left: ExprId, number: i32) -> Result<ExprId> {
        let right = self.constant(Kind::INT, number as u64, self.pos(left));
        self.operate(op, left, right)
    }

    pub(super) fn are_integers(&self, operands: &[ExprId]) -> bool {
        operands.iter().all(|&operand| self.kind(operand).is_integer())
    }

    fn printf(&mut self, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let is_printable = |kind: Kind| kind.is_scalar() && !kind.is_wide() || kind.is_vector();
        if let Some(&wrong) = arguments.iter().find(|&&argument| !is_printable(self.kind(argument))) {
            return self
                .fail(self.pos(wrong), format!("'printf' cannot print {}", self.show(self.kind(wrong))));
        }
        let promoted: Vec<_> = arguments.iter().map(|&argument| self.promote(argument)).collect();
        self.lint_format(promoted[0], &promoted[1..]);
        let list = self.unit.add_list(&promoted);
        Ok(self.add(ExprKind::Printf(list), Kind::INT, pos))
    }

    fn points_into(&mut self, pointer: ExprId, space: Space, pos: Pos) -> ExprId {
        let (found, wanted) = (
            self.add(ExprKind::SpaceOf(pointer), Kind::INT, pos),
            self.constant(Kind::INT, space as u64, pos),
        );
        self.add(ExprKind::Binary(BinaryOp::Equal, found, wanted), Kind::INT, pos)
    }

    fn narrow_space(&mut self, pointer: ExprId, space: Space, pos: Pos) -> Result<ExprId> {
        let pointee = self.unit.types.pointee(self.kind(pointer)).unwrap_or(Kind::Void.into());
        let kind = self.unit.types.pointer_to(pointee.in_space(space));
        self.with_temporary(pointer, |this, pointer| {
            let (is_inside, narrowed) = (this.points_into(pointer, space, pos), this.convert(pointer, kind));
            let null = this.constant(kind, 0, pos);
            this.choose(is_inside, narrowed, null, pos)
        })
    }

    fn shuffle(&mut self, a: ExprId, b: ExprId, lanes: &[ExprId], pos: Pos) -> Result<ExprId> {
        let (number, width) = (self.kind(a).element(), self.kind(a).width());
        let lane = |&id: &ExprId| {
            self.integer_value(id)
                .filter(|lane| (-1..2 * width as i128).contains(lane))
                .map(|lane| lane.max(0) as usize)
        };
        let Some(lanes) = lanes
            .iter()
            .map(lane)
            .collect::<Option<Vec<_>>>()
            .filter(|lanes| (1..=16).contains(&lanes.len()))
        else {
            return self
                .fail(pos, "'__builtin_shufflevector' takes up to 16 constant indices into its two vectors");
        };
        self.with_temporaries([a, b], |this, [a, b]| {
            let parts: Vec<_> = lanes
                .iter()
                .map(|&lane| this.select_lanes([a, b][lane / width], &[lane % width], pos))
                .collect();
            let list = this.unit.add_list(&parts);
            Ok(this.add(ExprKind::Vector(list), Kind::numbers(number, parts.len() as u8), pos))
        })
    }
}
