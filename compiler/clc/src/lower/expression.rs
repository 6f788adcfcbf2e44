//! Expressions whose value is a scalar or a vector.

use super::function::{Emitter, Values};
use crate::arithmetic::Machine;
use crate::builtins::Number;
use crate::int128::Operators;
use crate::relaxed;
use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use gantry_ir::{Access, BinOp, CastOp, Op, Scalar, Space, Type, UnOp, Value};
use smallvec::smallvec;

impl Emitter<'_, '_> {
    pub fn scalar(&mut self, id: ExprId) -> Value {
        self.values(id)[0]
    }

    pub fn values(&mut self, id: ExprId) -> Values {
        self.deeper(|this| this.values_here(id))
    }

    pub fn discard(&mut self, id: ExprId) {
        if self.unit.kind(id).is_aggregate() {
            self.memory(id);
        } else {
            self.values(id);
        }
    }

    /// Runs a sequence or statement expression up to the expression that gives its value.
    pub fn before_last(&mut self, id: ExprId) -> Option<ExprId> {
        match self.unit.exprs[id].kind {
            ExprKind::Sequence(parts) => {
                let (&last, earlier) = self.unit.list(parts).split_last()?;
                earlier.iter().for_each(|&part| self.discard(part));
                Some(last)
            }
            ExprKind::Statement(statement, value) => {
                self.statement(statement);
                if !self.is_reachable {
                    // The rest of the enclosing expression must not follow the jump in its block.
                    self.builder.block = self.builder.add_block();
                }
                value
            }
            _ => Some(id),
        }
    }

    fn values_here(&mut self, id: ExprId) -> Values {
        let expr = &self.unit.exprs[id];
        let (kind, pos) = (expr.ty.kind, expr.pos);
        match expr.kind {
            ExprKind::Const(bits) => self.constants(kind, bits),
            ExprKind::Wide(low, high) => self.halves(low, high),
            ExprKind::OverlongShift(..) => {
                if self.is_reachable {
                    crate::check::report_overlong_shift(self.outer.reporter, pos);
                }
                self.constants(kind, 0)
            }
            ExprKind::Load(place) => self.read_place(place),
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Dereference(_) | ExprKind::Literal(..) => {
                self.read_place(id)
            }
            ExprKind::Member(..) | ExprKind::Element(..) => self.read_place(id),
            ExprKind::Swizzle(vector, lanes) => {
                let (values, zero) = (self.values(vector), self.builder.constant(kind.scalar().into(), 0));
                (0..kind.width()).map(|index| values.get(lanes.get(index)).copied().unwrap_or(zero)).collect()
            }
            ExprKind::Component(vector, index) => {
                let (values, index) = (self.values(vector), self.scalar(index));
                smallvec![self.pick(&values, index)]
            }
            ExprKind::AddressOf(place) if self.unit.exprs[place].ty.qualifiers.space.is_some() => {
                smallvec![self.memory(place).address]
            }
            ExprKind::AddressOf(array) => smallvec![self.private_copy(array).address],
            ExprKind::Convert(operand) => self.convert(operand, kind),
            ExprKind::Reinterpret(operand) => {
                let values = self.values(operand);
                self.builder.reinterpret(&values, kind.scalar(), kind.parts())
            }
            ExprKind::Vector(parts) => {
                self.unit.list(parts).iter().flat_map(|&part| self.values(part)).collect()
            }
            ExprKind::Negate(operand) => {
                let values = self.values(operand);
                self.builder.negate_all(kind.element(), &values)
            }
            ExprKind::Bits(op, operand) => {
                let values = self.values(operand);
                self.builder.apply_to_bits(op, kind.element(), &values)
            }
            ExprKind::Binary(op, left, right) if op.is_logical() && !self.is_cheap(right) => {
                self.either(left, kind, |this, holds| {
                    if holds == (op == BinaryOp::LogicalAnd) {
                        this.values(right)
                    } else {
                        this.constants(kind, holds.into())
                    }
                })
            }
            ExprKind::Binary(BinaryOp::Div, left, right)
                if self.outer.language.relaxed_math && kind.element() == Number::Float =>
            {
                let (left, right) = (self.values(left), self.values(right));
                self.at(pos);
                left.iter().zip(right).map(|(&a, b)| relaxed::divide(&mut self.builder, a, b)).collect()
            }
            ExprKind::Binary(op, left, right) => {
                if matches!(op, BinaryOp::Div | BinaryOp::Rem)
                    && kind.is_integer()
                    && self.unit.as_const(right) == Some(0)
                    && self.is_reachable
                {
                    self.outer.reporter.warn("division-by-zero", pos, "this divides by zero");
                }
                let (number, left, right) =
                    (self.unit.kind(left).element(), self.values(left), self.values(right));
                self.at(pos);
                self.builder.operate_all(op, number, &left, &right)
            }
            ExprKind::Fusable(op, left, right) => {
                let (is_left, left, right) =
                    (self.unit.is_product(left), self.values(left), self.values(right));
                self.at(pos);
                left.iter().zip(right).map(|(&a, b)| self.fuse(op, a, b, is_left)).collect()
            }
            ExprKind::Offset(pointer, index, size) => {
                let (address, index) = (self.scalar(pointer), self.scalar(index));
                self.at(pos);
                let start = super::place::Memory { address, access: Access::plain(Space::Generic, 1) };
                smallvec![self.indexed(start, index, size as u64).address]
            }
            ExprKind::Conditional(condition, first, second) => self.conditional(condition, first, second),
            ExprKind::Sequence(_) | ExprKind::Statement(..) => {
                self.before_last(id).map_or_else(Values::new, |last| self.values(last))
            }
            ExprKind::Assign(target, value) => {
                let (values, cells) = (self.values(value), self.cells(target));
                self.at(self.unit.exprs[target].pos);
                self.store(&cells, &values);
                values
            }
            ExprKind::Update { target, operand, value, yields_previous } => {
                self.update(target, operand, value, yields_previous)
            }
            ExprKind::Previous => self.update.0.clone(),
            ExprKind::Evaluated(_) => self.update.1.clone(),
            ExprKind::Call(function, arguments) => self.call(function, arguments, None, pos),
            ExprKind::Builtin(builtin, arguments) => self.call_builtin(builtin, arguments, pos),
            ExprKind::Printf(arguments) => smallvec![self.printf(arguments, pos)],
            ExprKind::SpaceOf(pointer) => smallvec![self.space_of(pointer)],
            ExprKind::CopyBytes(operands) => smallvec![self.copy_bytes(operands, pos)],
        }
    }

    fn read_place(&mut self, place: ExprId) -> Values {
        let cells = self.cells(place);
        if !matches!(self.unit.exprs[place].kind, ExprKind::Local(local) if self.is_in_variables(local)) {
            self.at(self.unit.exprs[place].pos);
        }
        self.load(&cells)
    }

    fn update(&mut self, target: ExprId, operand: ExprId, value: ExprId, yields_previous: bool) -> Values {
        let (operand, cells) = (self.values(operand), self.cells(target));
        self.at(self.unit.exprs[target].pos);
        let loc = self.builder.loc;
        self.update = (self.load(&cells), operand);
        let values = self.values(value);
        self.builder.loc = loc;
        self.store(&cells, &values);
        if yields_previous { std::mem::take(&mut self.update.0) } else { values }
    }

    fn convert(&mut self, operand: ExprId, to: Kind) -> Values {
        let from = self.unit.kind(operand);
        if to == Kind::Void {
            self.discard(operand);
            return Values::new();
        }
        if to == Kind::BOOL {
            return smallvec![self.truth(operand)];
        }
        let mut values = self.values(operand);
        if from.is_pointer() && to.is_pointer() {
            return values;
        }
        if from.is_pointer() {
            values[0] = self.builder.cast(CastOp::Bitcast, values[0], Scalar::I64);
        }
        let mut converted = self.builder.convert_all(&values, from.element(), to.element());
        if to.is_pointer() {
            converted[0] = self.builder.cast(CastOp::Bitcast, converted[0], Scalar::Ptr);
        }
        converted.iter().copied().cycle().take(to.parts()).collect()
    }

    /// Adds or subtracts, where one operand is a product that was just emitted and has no other use.
    /// Relaxed maths fuses any product.
    fn fuse(&mut self, op: BinaryOp, left: Value, right: Value, product_is_left: bool) -> Value {
        const SEARCHED: usize = 64;
        let sum = if op == BinaryOp::Add { BinOp::FAdd } else { BinOp::FSub };
        if self.outer.language.relaxed_math {
            return relaxed::contract(&mut self.builder, sum, left, right);
        }
        let (product, other) = if product_is_left { (left, right) } else { (right, left) };
        let Op::Binary(BinOp::FMul, mut a, b) = *self.builder.function.op(product) else {
            return self.builder.binary(sum, left, right);
        };
        let insts = &mut self.builder.function.blocks[self.builder.block].insts;
        if let Some(from_end) = insts.iter().rev().take(SEARCHED).position(|&inst| inst == product) {
            insts.remove(insts.len() - 1 - from_end);
        }
        let mut c = other;
        if op == BinaryOp::Sub {
            let negated = if product_is_left { &mut c } else { &mut a };
            *negated = self.builder.unary(UnOp::FNeg, *negated);
        }
        self.builder.push(Op::MulAdd(a, b, c), self.builder.ty(product))
    }

    fn space_of(&mut self, pointer: ExprId) -> Value {
        let address = self.scalar(pointer);
        match self.unit.types.pointee(self.unit.kind(pointer)).map(|pointee| pointee.space()) {
            Some(Space::Generic) | None => self.builder.push(Op::SpaceOf(address), Type::I32),
            Some(space) => self.builder.constant(Type::I32, space as u64),
        }
    }
}
