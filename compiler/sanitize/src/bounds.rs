//! The values that accompany a pointer through arithmetic, branches and calls, and the guard of an access.
//!
//! They do not follow it through memory or integers. Such a pointer has an unknown object, and the host
//! looks up each global address that is made from it.

use super::rewrite::Checker;
use super::{Fault, ObjectKind, Survey, Touch, UNBOUNDED};
use gantry_ir::{BinOp, Builder, CastOp, Cond, Edge, Op, Scalar, Space, Type, Value};

/// The low bit of an object's code is set if it may be in local memory.
pub const UNKNOWN: u64 = 1;
/// The library's own memory, such as an image's pixels.
const TRUSTED: u64 = 0;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub object: Value,
    pub offset: Value,
    pub size: Value,
    pub writable: Value,
    /// For local memory, what turns `offset` into an offset in the pool.
    pub to_pool: Value,
    /// For a buffer, these addresses, or zero.
    pub cells: Value,
    pub buffer_marks: Value,
    /// For a private variable. The pointer is never tested, since that would keep the marks in memory.
    pub own_marks: Value,
    pub has_own_marks: Value,
}

impl Bounds {
    pub const WORDS: usize = 9;
    pub const TYPES: [Type; Self::WORDS] =
        [Type::I64, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64, Type::PTR, Type::BOOL];

    pub fn words(self) -> [Value; Self::WORDS] {
        let Self { object, offset, size, writable, to_pool, cells, buffer_marks, own_marks, has_own_marks } =
            self;
        [object, offset, size, writable, to_pool, cells, buffer_marks, own_marks, has_own_marks]
    }

    pub fn from_words(words: [Value; Self::WORDS]) -> Self {
        let [object, offset, size, writable, to_pool, cells, buffer_marks, own_marks, has_own_marks] = words;
        Self { object, offset, size, writable, to_pool, cells, buffer_marks, own_marks, has_own_marks }
    }

    /// All zero.
    pub fn blank(builder: &mut Builder) -> Self {
        Self::from_words(Self::TYPES.map(|ty| builder.constant(ty, 0)))
    }

    pub fn code(index: usize, space: Space) -> u64 {
        (index as u64 + 1) << 1 | u64::from(space == Space::Local)
    }

    pub fn index_of(code: u64) -> Option<usize> {
        (code as usize >> 1).checked_sub(1)
    }

    /// For the start of a variable.
    pub fn of_variable(builder: &mut Builder, survey: &Survey, index: usize) -> Self {
        let object = &survey.objects[index];
        let ObjectKind::Variable { size, place } = object.kind else {
            unreachable!("arguments have no fixed size")
        };
        let writable = if object.space == Space::Constant { 0 } else { size };
        let [object, size, writable, to_pool] = [Self::code(index, object.space), size, writable, place]
            .map(|word| builder.constant(Type::I64, word));
        Self { object, size, writable, to_pool, ..Self::blank(builder) }
    }
}

impl Checker<'_> {
    /// For a pointer that comes from nowhere that can be traced.
    pub(super) fn untraced(&mut self, pointer: Value, is_trusted: bool) -> Bounds {
        let (object, size) = if is_trusted { (TRUSTED, UNBOUNDED) } else { (UNKNOWN, 0) };
        let [object, size] = [object, size].map(|word| self.constant(Type::I64, word));
        let offset = self.cast(CastOp::Bitcast, pointer, Scalar::I64);
        let pool =
            self.context.group.map_or(size, |group| self.cast(CastOp::Bitcast, group.pool, Scalar::I64));
        let to_pool = self.unary(gantry_ir::UnOp::Neg, pool);
        Bounds { object, offset, size, writable: size, to_pool, ..Bounds::blank(self) }
    }

    /// Whether the access is right whatever happens at run time.
    fn is_evidently_right(&self, touch: &Touch, bounds: Bounds) -> bool {
        let limit = if touch.stored.is_some() { bounds.writable } else { bounds.size };
        let known = |value| self.function.as_const(value);
        let fits = |(offset, limit): (u64, u64)| {
            offset.saturating_add(touch.ty.bytes().into()) <= limit
                && offset.is_multiple_of(touch.align.into())
        };
        known(bounds.object) == Some(TRUSTED) || known(bounds.offset).zip(known(limit)).is_some_and(fits)
    }

    /// Places an access so that it happens only if it is allowed. A load that is not gives zero.
    pub(super) fn guard(&mut self, inst: Value, touch: &Touch) {
        let bounds = self.bounds_of(touch.address);
        if self.is_evidently_right(touch, bounds) {
            self.place_access(inst, inst, touch, bounds);
            let always = self.constant(Type::BOOL, 1);
            return self.check_marks(inst, touch, bounds, always);
        }
        let is_unknown = self.compare_imm(Cond::Eq, bounds.object, UNKNOWN as i64);
        let is_right = self.is_allowed(touch, bounds, is_unknown);
        let (access, doubt, done) = (self.add_block(), self.add_block(), self.add_block());
        self.function.blocks[doubt].cold = true;
        self.branch(is_right, access, doubt);

        // The original value becomes the parameter that joins both paths, so that its uses stay as they are.
        let ty = self.ty(inst);
        let copy = self.builder.function.values.push(self.builder.function.values[inst].clone());
        let (mut result, mut zero) = (Vec::new(), Vec::new());
        if ty != Type::VOID {
            self.function.values[inst].op = Op::Param;
            self.function.blocks[done].params.push(inst);
            (result, zero) = (vec![copy], vec![self.constant(ty, 0)]);
        }

        self.block = doubt;
        let site = self.site();
        let answer = self.report(Fault::Access, Some(touch), site, bounds.object, bounds.offset);
        let skip = Edge { target: done, arguments: zero };
        if matches!(touch.space, Space::Private | Space::Local) {
            self.jump(done, &skip.arguments);
        } else {
            let is_granted = self.compare_imm(Cond::Ne, answer, 0);
            let is_granted = self.binary(BinOp::And, is_unknown, is_granted);
            self.branch(is_granted, access, skip);
        }

        self.block = access;
        self.place_access(copy, inst, touch, bounds);
        self.jump(done, &result);
        self.block = done;
        self.check_marks(inst, touch, bounds, is_right);
    }

    fn is_allowed(&mut self, touch: &Touch, bounds: Bounds, is_unknown: Value) -> Value {
        // Written so that all but one comparison is the same for every access to the object.
        let limit = if touch.stored.is_some() { bounds.writable } else { bounds.size };
        let last = self.binary_imm(BinOp::Sub, limit, i64::from(touch.ty.bytes()) - 1);
        let end = self.binary_imm(BinOp::SMax, last, 0);
        let is_inside = self.compare(Cond::ULt, bounds.offset, end);
        let stray_bits = self.binary_imm(BinOp::And, bounds.offset, i64::from(touch.align) - 1);
        let is_aligned = self.compare_imm(Cond::Eq, stray_bits, 0);
        let is_right = self.binary(BinOp::And, is_inside, is_aligned);

        // The host knows nothing of private and local addresses.
        let is_excused = match touch.space {
            Space::Private => is_unknown,
            Space::Local => self.is_in_pool(bounds),
            Space::Generic => {
                let space = self.push(Op::SpaceOf(touch.address), Type::I32);
                self.compare_imm(Cond::Ne, space, Space::Global as i64)
            }
            Space::Global | Space::Constant => return is_right,
        };
        let is_excused = self.binary(BinOp::And, is_unknown, is_excused);
        self.binary(BinOp::Or, is_right, is_excused)
    }
}
