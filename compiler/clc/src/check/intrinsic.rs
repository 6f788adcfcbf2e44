//! Functions that no list of overloads describes: `printf`, `as_type`, the address space functions and
//! clang's `__builtin_` family.

use super::Checker;
use crate::builtins::Number;
use crate::constant::Evaluator;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{BinaryOp, Operator};
use crate::typed::{ExprId, ExprKind, Stmt};
use crate::types::{self, Kind};
use gantry_ir::{Space, UnOp};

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
    Hint,
    /// Returns from the function, since a kernel cannot trap.
    Leave,
    Load,
    Store,
    IsConstant,
    Choose,
    Special(Number, f64),
    Count(UnOp, Number),
    FindFirstSet(Number),
    SwapBytes(Number),
    Rotate(Number, bool),
    /// With whether the name fixes the type, as in `uadd_overflow`, so that the operands convert to it.
    Overflow(BinaryOp, bool),
    Shuffle,
    CopyBytes,
    FillBytes,
    /// A built-in of OpenCL C, and the type that its operands and result take.
    Alias(&'static str, Option<Number>),
}

const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 \
    fabs fdim floor fma fmax fmin fmod frexp modf hypot ldexp lgamma log log10 log1p log2 logb nextafter pow remainder rint \
    round sin sinh sqrt tan tanh tgamma trunc";

const TESTS: &str = "isnan isinf isfinite isnormal signbit isgreater isgreaterequal isless islessequal islessgreater \
    isunordered";

fn find(name: &str) -> Option<Intrinsic> {
    if let Some(rest) = name.strip_prefix("__builtin_") {
        return find_clang_builtin(rest);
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
    let by_suffix = |stem: &str| match name.strip_prefix(stem)? {
        "" | "32" => Some(Number::UInt),
        "l" | "ll" | "64" => Some(Number::ULong),
        "s" | "16" => Some(Number::UShort),
        "8" => Some(Number::UChar),
        _ => None,
    };
    let maths = |stem: &str| MATHS.split(' ').find(|&known| known == stem);
    Some(match name {
        "printf" => Intrinsic::Printf,
        "expect" | "expect_with_probability" | "unpredictable" => Intrinsic::Expect,
        "assume_aligned" => Intrinsic::Identity,
        "assume" | "prefetch" => Intrinsic::Hint,
        "unreachable" | "trap" => Intrinsic::Leave,
        "nontemporal_load" => Intrinsic::Load,
        "nontemporal_store" => Intrinsic::Store,
        "nearbyint" => Intrinsic::Alias("rint", Some(Number::Double)),
        "nearbyintf" => Intrinsic::Alias("rint", Some(Number::Float)),
        "elementwise_max" => Intrinsic::Alias("max", None),
        "elementwise_min" => Intrinsic::Alias("min", None),
        "constant_p" => Intrinsic::IsConstant,
        "choose_expr" => Intrinsic::Choose,
        "inff" | "huge_valf" => Intrinsic::Special(Number::Float, f64::INFINITY),
        "inf" | "huge_val" => Intrinsic::Special(Number::Double, f64::INFINITY),
        "nanf" => Intrinsic::Special(Number::Float, f64::NAN),
        "nan" => Intrinsic::Special(Number::Double, f64::NAN),

        "shufflevector" => Intrinsic::Shuffle,
        "memcpy" => Intrinsic::CopyBytes,
        "memset" => Intrinsic::FillBytes,
        "abs" => Intrinsic::Alias("abs", Some(Number::Int)),
        "labs" | "llabs" => Intrinsic::Alias("abs", Some(Number::Long)),
        _ => None
            .or_else(|| by_suffix("clz").map(|number| Intrinsic::Count(UnOp::Clz, number)))
            .or_else(|| by_suffix("ctz").map(|number| Intrinsic::Count(UnOp::Ctz, number)))
            .or_else(|| by_suffix("popcount").map(|number| Intrinsic::Count(UnOp::Popcount, number)))
            .or_else(|| find_overflow_check(name))
            .or_else(|| by_suffix("bitreverse").map(|number| Intrinsic::Alias("bit_reverse", Some(number))))
            .or_else(|| by_suffix("ffs").map(Intrinsic::FindFirstSet))
            .or_else(|| by_suffix("bswap").filter(|number| number.bytes() > 1).map(Intrinsic::SwapBytes))
            .or_else(|| by_suffix("rotateleft").map(|number| Intrinsic::Rotate(number, true)))
            .or_else(|| by_suffix("rotateright").map(|number| Intrinsic::Rotate(number, false)))
            .or_else(|| maths(name).map(|stem| Intrinsic::Alias(stem, Some(Number::Double))))
            .or_else(|| {
                maths(name.strip_suffix('f')?).map(|stem| Intrinsic::Alias(stem, Some(Number::Float)))
            })
            .or_else(|| {
                TESTS.split(' ').find(|&test| test == name).map(|test| Intrinsic::Alias(test, None))
            })?,
    })
}

fn find_overflow_check(name: &str) -> Option<Intrinsic> {
    let stem = name.strip_suffix("_overflow")?;
    let found = [("add", BinaryOp::Add), ("sub", BinaryOp::Sub), ("mul", BinaryOp::Mul)];
    found.into_iter().find_map(|(word, op)| match stem.split_once(word)? {
        ("", "") => Some(Intrinsic::Overflow(op, false)),
        ("s" | "u", "" | "l" | "ll") => Some(Intrinsic::Overflow(op, true)),
        _ => None,
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    find(name).is_some()
}

impl Checker<'_> {
    /// `None` if the name is no intrinsic.
    pub(super) fn intrinsic(
        &mut self,
        name: Symbol,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let intrinsic = find(self.text(name))?;
        let is_pointer = |id| self.kind(id).is_pointer();
        let is_integer = |id| self.kind(id).is_integer();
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
            (Intrinsic::Hint, _) => Ok(self.sequence(&[], pos)),
            (Intrinsic::Leave, []) => {
                let statement = self.unit.stmts.push(Stmt::Return(None, pos));
                Ok(self.add(ExprKind::Statement(statement, None), Kind::Void, pos))
            }
            (Intrinsic::Load, &[pointer]) => self.dereference(pointer, pos).map(|place| self.load(place)),
            (Intrinsic::Store, &[value, pointer]) => {
                self.dereference(pointer, pos).and_then(|place| self.assign(place, value, pos))
            }
            (Intrinsic::IsConstant, &[value]) => {
                Ok(self.constant(Kind::INT, Evaluator::new(&self.unit).numbers(value).is_some().into(), pos))
            }
            (Intrinsic::Choose, &[condition, first, second]) if self.integer_value(condition).is_some() => {
                Ok(if self.is_null(condition) { second } else { first })
            }
            (Intrinsic::Special(number, value), [] | [_]) => Ok(self.constant(
                Kind::Number(number),
                gantry_ir::eval::from_double(number.scalar(), value),
                pos,
            )),
            (Intrinsic::Count(op, number), &[value]) if is_integer(value) => {
                Ok(self.count_bits(op, value, number))
            }
            (Intrinsic::FindFirstSet(number), &[value]) if is_integer(value) => {
                self.find_first_set(value, number, pos)
            }
            (Intrinsic::SwapBytes(number), &[value]) if is_integer(value) => {
                self.swap_bytes(value, number, pos)
            }
            (Intrinsic::Rotate(number, is_left), &[value, count])
                if is_integer(value) && is_integer(count) =>
            {
                let [value, count] =
                    [value, count].map(|operand| self.convert(operand, Kind::Number(number)));
                let count = if is_left {
                    count
                } else {
                    self.add_folded(ExprKind::Negate(count), Kind::Number(number), pos)
                };
                self.call_builtin("rotate", &[value, count], pos)
            }
            (Intrinsic::Overflow(op, is_typed), &[a, b, result]) if is_integer(a) && is_integer(b) => {
                self.overflow(op, is_typed, [a, b], result, pos)
            }
            (Intrinsic::Shuffle, &[a, b, ref lanes @ ..])
                if self.kind(a).is_vector() && self.kind(a) == self.kind(b) =>
            {
                self.shuffle(a, b, lanes, pos)
            }
            (Intrinsic::CopyBytes, &[to, from, count])
                if is_pointer(to) && is_pointer(from) && is_integer(count) =>
            {
                self.copy_bytes(to, from, count, pos)
            }
            (Intrinsic::FillBytes, &[to, byte, count])
                if is_pointer(to) && is_integer(byte) && is_integer(count) =>
            {
                let byte = self.convert(byte, Kind::Number(Number::UChar));
                self.copy_bytes(to, byte, count, pos)
            }
            (Intrinsic::Alias(builtin, number), _) => self.alias(builtin, number, arguments, pos),
            _ => self.fail(pos, format!("'{}' does not take these arguments", self.text(name))),
        })
    }

    fn call_builtin(&mut self, name: &str, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let name = self.symbols.intern(name);
        self.resolve_call(name, None, arguments, pos)
    }

    fn operate(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Result<ExprId> {
        self.binary(Operator { op, contracts: false }, left, right, self.pos(left))
    }

    fn alias(
        &mut self,
        builtin: &str,
        number: Option<Number>,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let Some(kind) = number.map(Kind::Number) else { return self.call_builtin(builtin, arguments, pos) };
        let mut converted = arguments.to_vec();
        for argument in
            converted.iter_mut().take(if matches!(builtin, "ldexp" | "frexp" | "modf") { 1 } else { 3 })
        {
            *argument = self.convert_implicitly(*argument, kind)?;
        }
        self.call_builtin(builtin, &converted, pos).map(|result| self.convert(result, kind))
    }

    fn printf(&mut self, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let is_printable = |kind: Kind| kind.is_scalar() || kind.is_vector();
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

    fn count_bits(&mut self, op: UnOp, value: ExprId, number: Number) -> ExprId {
        let value = self.convert(value, Kind::Number(number));
        let count = self.add_folded(ExprKind::Bits(op, value), Kind::Number(number), self.pos(value));
        self.convert(count, Kind::INT)
    }

    fn find_first_set(&mut self, value: ExprId, number: Number, pos: Pos) -> Result<ExprId> {
        let value = self.convert(value, Kind::Number(number));
        self.with_temporary(value, |this, value| {
            let [zero, one] = [0, 1].map(|bits| this.constant(Kind::INT, bits, pos));
            let zeros = this.count_bits(UnOp::Ctz, value, number);
            let place = this.operate(BinaryOp::Add, zeros, one)?;
            this.choose(value, place, zero, pos)
        })
    }

    fn swap_bytes(&mut self, value: ExprId, number: Number, pos: Pos) -> Result<ExprId> {
        let value = self.convert(value, Kind::Number(number));
        let bytes = self.reinterpret(value, Kind::Vector(Number::UChar, number.bytes() as u8), pos)?;
        let reversed = self.select_lanes(bytes, &(0..number.bytes() as usize).rev().collect::<Vec<_>>(), pos);
        self.reinterpret(reversed, Kind::Number(number), pos)
    }

    /// Stores the wrapped result, and tells whether it differs from the exact one.
    fn overflow(
        &mut self,
        op: BinaryOp,
        is_typed: bool,
        [a, b]: [ExprId; 2],
        result: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let target = self.dereference(result, pos)?;
        let kind = self.kind(target);
        let fits = |this: &Self, id| {
            let (own, to) = (this.kind(id).element(), kind.element());
            let widens = own.bytes() < to.bytes() && (to.is_signed() || !own.is_signed());
            is_typed
                || own == to
                || widens
                || this.integer_value(id).is_some_and(|value| super::holds(to, value))
        };
        if !kind.is_integer() || kind == Kind::BOOL || !fits(self, a) || !fits(self, b) {
            return self.fail(
                pos,
                "the result of a check for overflow must have an integer type that holds both operands",
            );
        }
        let [a, b] = [a, b].map(|operand| self.convert(operand, kind));
        self.with_temporary(a, |this, a| {
            this.with_temporary(b, |this, b| {
                let wrapped = this.add(ExprKind::Binary(op, a, b), kind, pos);
                let stored = this.assign(target, wrapped, pos)?;
                let (exact, assumed) = match op {
                    BinaryOp::Add => (this.call_builtin("add_sat", &[a, b], pos)?, wrapped),
                    BinaryOp::Sub => (this.call_builtin("sub_sat", &[a, b], pos)?, wrapped),
                    _ => {
                        let (zero, top) = (
                            this.constant(kind, 0, pos),
                            this.constant(kind, (kind.scalar().bits() - 1).into(), pos),
                        );
                        let sign = this.add(ExprKind::Binary(BinaryOp::ShiftRight, wrapped, top), kind, pos);
                        (
                            this.call_builtin("mul_hi", &[a, b], pos)?,
                            if kind.element().is_signed() { sign } else { zero },
                        )
                    }
                };
                let differs = this.operate(BinaryOp::NotEqual, exact, assumed)?;
                let differs = this.truth(differs)?;
                Ok(this.sequence(&[stored, differs], pos))
            })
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
        self.with_temporary(a, |this, a| {
            this.with_temporary(b, |this, b| {
                let parts: Vec<_> = lanes
                    .iter()
                    .map(|&lane| this.select_lanes([a, b][lane / width], &[lane % width], pos))
                    .collect();
                let list = this.unit.add_list(&parts);
                Ok(this.add(ExprKind::Vector(list), Kind::numbers(number, parts.len() as u8), pos))
            })
        })
    }

    fn copy_bytes(&mut self, to: ExprId, from: ExprId, count: ExprId, pos: Pos) -> Result<ExprId> {
        if self.unit.types.pointee(self.kind(to)).is_some_and(|pointee| pointee.space() == Space::Constant) {
            return self.fail(pos, "memory in the constant address space cannot be assigned to");
        }
        let count = self.convert(count, Kind::ULONG);
        let list = self.unit.add_list(&[to, from, count]);
        Ok(self.add(ExprKind::CopyBytes(list), self.kind(to), pos))
    }
}
