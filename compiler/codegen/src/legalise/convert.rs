//! Conversions, from the signed ones of 32 bits. Each rounds once.

use super::Legaliser;
use gantry_ir::BinOp::*;
use gantry_ir::CastOp::*;
use gantry_ir::Scalar::{Bool, F32, F64, I16, I32, I64};
use gantry_ir::{CastOp, Cond, Op, Scalar, UnOp, Value};

/// The difference between the exponent biases of floats and halves, in a float's exponent field.
const HALF_REBIAS: i64 = (127 - 15) << 23;
const HALF_INFINITY: i64 = 0x7c00;
const HALF_SMALLEST_NORMAL: i64 = 0x400;

impl Legaliser<'_> {
    pub(super) fn conversion(&mut self, op: CastOp, a: Value, to: Scalar) -> Option<Value> {
        let from = self.ty(a);
        Some(match (op, from.scalar, to) {
            (ZExt | SExt, Bool, _) => {
                let zero = self.b.int(from.with_scalar(to), 0);
                self.select_imm(a, if op == ZExt { 1 } else { -1 }, zero)
            }
            (UToF, I32, F32) => {
                let halves = [self.binary_imm(And, a, 0xffff), self.binary_imm(LShr, a, 16)];
                let [low, high] = halves.map(|half| self.cast(SToF, half, F32));
                let high = self.binary_float(FMul, high, 65536.0);
                self.binary(FAdd, high, low)
            }
            (UToF, I32, F64) => {
                let biased = self.binary_imm(Xor, a, 1 << 31);
                let biased = self.cast(SToF, biased, F64);
                self.binary_float(FAdd, biased, 2f64.powi(31))
            }
            (SToF | UToF, I64, F64) => {
                let [low, high] = self.halves(a);
                let (low, high) = (self.cast(UToF, low, F64), self.cast(op, high, F64));
                let high = self.binary_float(FMul, high, 2f64.powi(32));
                self.binary(FAdd, high, low)
            }
            (SToF | UToF, I64, F32) => self.long_to_float(op, a),
            (FToU, ..) => self.float_to_unsigned(a, to),
            (FToS, ..) if !from.is_vector() => self.guarded_float_to_signed(a, to),
            (FToS, _, I64) => self.float_to_long(a),
            (FromHalf, ..) => self.half_to_float(a),
            (ToHalf, ..) => self.float_to_half(a),
            _ => return None,
        })
    }

    /// Bits that a double would lose become one sticky bit, so that only the last step rounds.
    fn long_to_float(&mut self, op: CastOp, a: Value) -> Value {
        let biased = self.binary_imm(Add, a, if op == SToF { 1 << 52 } else { 0 });
        let excess = self.binary_imm(LShr, biased, 53);
        let fits = self.compare_imm(Cond::Eq, excess, 0);
        let lost = self.binary_imm(And, a, 0x7ff);
        let sticky = self.binary_imm(Add, lost, 0x7ff);
        let merged = self.binary(Or, a, sticky);
        let shortened = self.binary_imm(And, merged, !0x7ff);
        let exact = self.select(fits, a, shortened);
        let double = self.cast(op, exact, F64);
        self.cast(FTrunc, double, F32)
    }

    fn float_to_unsigned(&mut self, a: Value, to: Scalar) -> Value {
        let top = to.bits() - 1;
        let half_range = self.float(a, 2f64.powi(top as i32));
        let large = self.compare(Cond::FLe, half_range, a);
        let (reduced, positive) = (self.binary(FSub, a, half_range), self.binary_float(FGreater, a, 0.0));
        let low = self.select(large, reduced, positive);
        let low = self.cast(FToS, low, to);
        let restored = self.binary_imm(Or, low, 1 << top);
        self.select(large, restored, low)
    }

    /// Replaces `converted` with the nearest end of its range where `a` lies beyond that.
    fn saturate(&mut self, a: Value, converted: Value) -> Value {
        let top = self.ty(converted).scalar.bits() - 1;
        let [most, least] = [1.0, -1.0].map(|sign| self.float(a, sign * 2f64.powi(top as i32)));
        let (above, below) = (self.compare(Cond::FLe, most, a), self.compare(Cond::FLe, a, least));
        let converted = self.select_imm(above, !(-1 << top), converted);
        self.select_imm(below, -1 << top, converted)
    }

    fn guarded_float_to_signed(&mut self, a: Value, to: Scalar) -> Value {
        let (size, limit) = (self.unary(UnOp::FAbs, a), self.float(a, 2f64.powi(to.bits() as i32 - 1)));
        let (in_range, zero) = (self.compare(Cond::FLt, size, limit), self.float(a, 0.0));
        let safe = self.select(in_range, a, zero);
        let converted = self.b.cast(FToS, safe, to);
        self.saturate(a, converted)
    }

    fn float_to_long(&mut self, a: Value) -> Value {
        let a = self.cast(FExt, a, F64);
        let whole = self.unary(UnOp::RoundToZero, a);
        if self.is_cold() {
            return self.any_whole_to_long(whole);
        }
        // Beside this number the last place of a double is one, so a small integer shows in the low bits of the sum.
        let magic = 1.5 * 2f64.powi(52);
        let (size, limit) = (self.unary(UnOp::FAbs, a), self.float(a, 2f64.powi(51)));
        let (is_small, sum) = (self.compare(Cond::FLt, size, limit), self.binary_float(FAdd, whole, magic));
        let bits = self.bits_of(sum);
        let quick = Op::Binary(Sub, bits, self.int(bits, magic.to_bits() as i64));
        self.unless_all(is_small, quick, self.ty(bits), |this| this.any_whole_to_long(whole))
    }

    fn any_whole_to_long(&mut self, whole: Value) -> Value {
        let scaled = self.binary_float(FMul, whole, 2f64.powi(-32));
        let high = self.unary(UnOp::Floor, scaled);
        let taken = self.binary_float(FMul, high, 2f64.powi(32));
        let low = self.binary(FSub, whole, taken);
        let (low, high) = (self.cast(FToU, low, I32), self.cast(FToS, high, I32));
        let converted = self.join_halves(low, high);
        self.saturate(whole, converted)
    }

    /// No step makes a denormal float, which would be slow.
    fn half_to_float(&mut self, a: Value) -> Value {
        let half = self.cast(ZExt, a, I32);
        let size = self.binary_imm(And, half, 0x7fff);
        let aligned = self.binary_imm(Shl, size, 13);
        let (normal, special) =
            (self.binary_imm(Add, aligned, HALF_REBIAS), self.binary_imm(Or, aligned, 0xff << 23));
        let units = self.cast(SToF, size, F32);
        let denormal = self.binary_float(FMul, units, 2f64.powi(-24));
        let denormal = self.bits_of(denormal);
        let finite = self.compare_imm(Cond::SLt, size, HALF_INFINITY);
        let tiny = self.compare_imm(Cond::SLt, size, HALF_SMALLEST_NORMAL);
        let bits = self.select(finite, normal, special);
        let bits = self.select(tiny, denormal, bits);
        let sign = self.binary(Xor, half, size);
        let sign = self.binary_imm(Shl, sign, 16);
        let bits = self.binary(Or, bits, sign);
        self.cast(Bitcast, bits, F32)
    }

    fn float_to_half(&mut self, a: Value) -> Value {
        let bits = self.bits_of(a);
        let size = self.binary_imm(And, bits, 0x7fff_ffff);

        let kept = self.binary_imm(LShr, size, 13);
        let odd = self.binary_imm(And, kept, 1);
        let rounded = self.binary_imm(Add, size, 0xfff - HALF_REBIAS);
        let rounded = self.binary(Add, rounded, odd);
        let normal = self.binary_imm(LShr, rounded, 13);
        let normal = self.binary_imm(SMin, normal, HALF_INFINITY);

        // The last place of 0.5 is that of a denormal half, so the addition rounds to it.
        let positive = self.cast(Bitcast, size, F32);
        let raised = self.binary_float(FAdd, positive, 0.5);
        let raised = self.bits_of(raised);
        let denormal = self.binary_imm(Sub, raised, 0.5f32.to_bits().into());

        let tiny = self.compare_imm(Cond::SLt, size, (HALF_SMALLEST_NORMAL << 13) + HALF_REBIAS);
        let half = self.select(tiny, denormal, normal);
        let is_nan = self.compare(Cond::FUnordered, a, a);
        // Like the F16C instruction, it keeps the top of a NaN's payload and makes it quiet.
        let payload = self.binary_imm(And, kept, 0x3ff);
        let quiet_nan = self.binary_imm(Or, payload, 0x7e00);
        let half = self.select(is_nan, quiet_nan, half);
        let sign = self.binary(Xor, bits, size);
        let sign = self.binary_imm(LShr, sign, 16);
        let half = self.binary(Or, half, sign);
        self.cast(Trunc, half, I16)
    }
}
