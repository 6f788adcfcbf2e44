//! How a value differs from one lane to the next.

use gantry_ir::{BinOp, CastOp, Function, Op, Scalar, UnOp, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Uniform,
    /// Lane `n` is lane 0 plus `n` times the stride, wrapping at the type's width.
    Strided(i64),
    /// An `I64` or a `Ptr` whose low 32 bits are strided: made from an extended `int`, which may have wrapped between
    /// lanes. As the address of an access to a small object it is as good as strided, since only those bits can matter.
    LowStrided(i64),
    Varying,
}

/// Larger strides gain nothing, and would let a bundle's span overflow an offset.
pub const MAX_STRIDE: i64 = 1 << 20;

impl Shape {
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Uniform => Some(0),
            Self::Strided(stride) | Self::LowStrided(stride) => Some(stride),
            Self::Varying => None,
        }
    }

    /// Whether lane 0 is kept as a scalar.
    pub fn has_scalar(self) -> bool {
        self != Self::Varying
    }

    /// Whether the lanes cannot be rebuilt from that scalar.
    pub fn has_vector(self) -> bool {
        matches!(self, Self::LowStrided(_) | Self::Varying)
    }

    pub fn join(self, other: Self) -> Self {
        match self.stride() {
            _ if self == other => self,
            Some(stride) if other.stride() == Some(stride) => Self::LowStrided(stride),
            _ => Self::Varying,
        }
    }

    fn linear(stride: Option<i64>, low_only: bool) -> Self {
        match stride {
            Some(stride) if stride.unsigned_abs() > MAX_STRIDE as u64 => Self::Varying,
            Some(stride) if low_only => Self::LowStrided(stride),
            Some(0) => Self::Uniform,
            Some(stride) => Self::Strided(stride),
            None => Self::Varying,
        }
    }

    fn is_low(self) -> bool {
        matches!(self, Self::LowStrided(_))
    }
}

/// The stride of an operation that is linear in its operands, given theirs.
pub fn linear_stride(
    function: &Function,
    value: Value,
    stride: impl Fn(Value) -> Option<i64>,
) -> Option<i64> {
    let scalar = function.ty(value).scalar;
    let constant = |operand: Value| function.as_const(operand).map(|bits| scalar.signed(bits));
    if !matches!(scalar, Scalar::I32 | Scalar::I64 | Scalar::Ptr) {
        return None;
    }
    match *function.op(value) {
        Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b) => stride(a)?.checked_add(stride(b)?),
        Op::Binary(BinOp::Sub, a, b) => stride(a)?.checked_sub(stride(b)?),
        Op::Binary(BinOp::Mul, a, b) => match constant(b) {
            Some(factor) => stride(a)?.checked_mul(factor),
            None => stride(b)?.checked_mul(constant(a)?),
        },
        Op::Binary(BinOp::Shl, a, b) => {
            stride(a)?.checked_mul(1 << constant(b).filter(|n| (0..31).contains(n))?)
        }
        // Bits below the stride's lowest are the same in all lanes.
        Op::Binary(BinOp::Or | BinOp::Xor, a, b) => stride(a)
            .filter(|&step| constant(b).is_some_and(|bits| (0..step & step.wrapping_neg()).contains(&bits))),
        Op::Unary(UnOp::Neg | UnOp::Not, a) => stride(a)?.checked_neg(),
        Op::Cast(CastOp::Trunc | CastOp::Bitcast, a) => stride(a),
        _ => None,
    }
}

/// The shape of a pure operation.
pub fn of_arithmetic(function: &Function, value: Value, shape: impl Fn(Value) -> Shape) -> Shape {
    let (mut uniform, mut low_only) = (true, false);
    function.op(value).for_each_operand(|operand| {
        let shape = shape(operand);
        uniform &= shape == Shape::Uniform;
        low_only |= shape.is_low();
    });
    if uniform {
        return Shape::Uniform;
    }
    let scalar = function.ty(value).scalar;
    let stride = |operand: Value| shape(operand).stride();
    match *function.op(value) {
        Op::Cast(CastOp::SExt | CastOp::ZExt, a) if scalar == Scalar::I64 => Shape::linear(stride(a), true),
        Op::Binary(BinOp::And, a, b)
            if scalar == Scalar::I64 && function.as_const(b) == Some(0xffff_ffff) =>
        {
            Shape::linear(stride(a), true)
        }
        Op::Select(condition, a, b) if shape(condition) == Shape::Uniform => shape(a).join(shape(b)),
        Op::Cast(CastOp::Bitcast, _) if low_only => Shape::Varying,
        _ => Shape::linear(linear_stride(function, value, stride), low_only && scalar.bits() == 64),
    }
}
