//! Operations that move lanes, or whose vector form differs from the scalar one.

use super::lower::{Lowering, Parts, Register, part_type};
use super::support::IS_X86;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use gantry_ir::{BinOp, CastOp, Op, Scalar, Type, Value};

impl Lowering<'_> {
    pub fn vector_binary(&mut self, op: BinOp, a: Value, b: Value) -> Parts {
        match op {
            BinOp::Shl | BinOp::LShr | BinOp::AShr => {
                let count = match *self.source.op(b) {
                    Op::Splat(count) => self.scalar(count),
                    _ => self.out.ins().iconst(types::I32, self.source.as_const(b).unwrap_or(0) as i64 & 63),
                };
                self.map(a, |this, a| this.binary(op, a, count))
            }
            BinOp::UMulHi | BinOp::SMulHi if self.source.ty(a).scalar == Scalar::I32 => {
                self.zip(a, b, |this, a, b| {
                    let [a, b] = [a, b].map(|factor| this.widen(factor, op == BinOp::SMulHi));
                    let products = [0, 1].map(|half| this.out.ins().imul(a[half], b[half]));
                    this.alternate(true, &products, types::I32X4)[0]
                })
            }
            BinOp::UMulHi | BinOp::SMulHi => self.zip(a, b, |this, a, b| {
                let highs = [0, 1].map(|lane| {
                    let [a, b] = [a, b].map(|factor| this.out.ins().extractlane(factor, lane));
                    this.binary(op, a, b)
                });
                this.assemble(types::I64X2, &highs)
            }),
            _ => self.zip(a, b, |this, a, b| this.binary(op, a, b)),
        }
    }

    /// NEON counts the bits of bytes, and adds neighbours into lanes twice as wide.
    pub fn count_bits(&mut self, a: Register) -> Register {
        let (part, bytes) = (self.type_of(a), self.bitcast(a, types::I8X16));
        let mut counts = self.out.ins().popcnt(bytes);
        while self.type_of(counts) != types::I32X4 {
            let [low, high] = self.widen(counts, false);
            counts = self.out.ins().iadd_pairwise(low, high);
        }
        if part == types::I32X4 {
            return counts;
        }
        let pairs = self.out.ins().iadd_pairwise(counts, counts);
        self.out.ins().uwiden_low(pairs)
    }

    pub fn vector_cast(&mut self, op: CastOp, a: Value, to: Type) -> Option<Parts> {
        let from = self.source.ty(a).scalar;
        Some(match (op, from.bits(), to.scalar.bits()) {
            (CastOp::ZExt | CastOp::SExt, 1, _) => self.mask_to_numbers(a, to, op == CastOp::SExt),
            (CastOp::ZExt, 8 | 16, _) => self.zero_extended(a),
            (CastOp::SExt, bits @ (8 | 16), _) => self.map(a, |this, a| {
                let raised = this.out.ins().ishl_imm_u(a, 32 - i64::from(bits));
                this.out.ins().sshr_imm_u(raised, 32 - i64::from(bits))
            }),
            (CastOp::Trunc, 64, _) => {
                let parts = self.parts(a);
                self.alternate(false, &parts, types::I32X4)
            }
            (_, 32, 64) => self.parts(a).into_iter().flat_map(|part| self.lengthen(op, part)).collect(),
            (CastOp::FToS | CastOp::FToU, 64, 32) if !IS_X86 => {
                let long = Type { scalar: Scalar::I64, ..to };
                let longs = self
                    .parts(a)
                    .into_iter()
                    .map(|part| self.convert(op, part, long))
                    .collect::<Option<Parts>>()?;
                let narrow = |pair: &[Register]| match op {
                    CastOp::FToS => self.out.ins().snarrow(pair[0], pair[1]),
                    _ => self.out.ins().uunarrow(pair[0], pair[1]),
                };
                longs.chunks(2).map(narrow).collect()
            }
            (_, 64, 32) => {
                let halves = self.map(a, |this, part| this.shorten(op, part));
                let packed = self.alternate(false, &halves, types::I64X2);
                packed.into_iter().map(|part| self.bitcast(part, part_type(to))).collect()
            }
            _ => self.parts(a).into_iter().map(|part| self.convert(op, part, to)).collect::<Option<_>>()?,
        })
    }

    /// Narrow lanes with zeros above them, as loads leave them.
    pub fn zero_extended(&mut self, a: Value) -> Parts {
        if matches!(self.source.op(a), Op::Load { .. } | Op::Gather { .. }) {
            return self.parts(a);
        }
        let kept = self.uniform(types::I32X4, self.source.ty(a).scalar.truncate(u64::MAX));
        self.map(a, |this, part| this.out.ins().band(part, kept))
    }

    pub fn widen(&mut self, part: Register, signed: bool) -> [Register; 2] {
        if signed {
            [self.out.ins().swiden_low(part), self.out.ins().swiden_high(part)]
        } else {
            [self.out.ins().uwiden_low(part), self.out.ins().uwiden_high(part)]
        }
    }

    /// Converts four lanes of 32 bits to 64.
    fn lengthen(&mut self, op: CastOp, part: Register) -> [Register; 2] {
        if matches!(op, CastOp::ZExt | CastOp::SExt) {
            return self.widen(part, op == CastOp::SExt);
        }
        if !IS_X86 && matches!(op, CastOp::SToF | CastOp::UToF) {
            return self
                .widen(part, op == CastOp::SToF)
                .map(|long| self.out.ins().fcvt_from_sint(types::F64X2, long));
        }
        // x86 converts only low halves in one step.
        [part, self.high_half(part)].map(|half| match op {
            CastOp::SToF => {
                let long = self.out.ins().swiden_low(half);
                self.out.ins().fcvt_from_sint(types::F64X2, long)
            }
            CastOp::UToF => {
                let long = self.out.ins().uwiden_low(half);
                self.out.ins().fcvt_from_uint(types::F64X2, long)
            }
            _ => {
                let double = self.out.ins().fvpromote_low(half);
                match op {
                    CastOp::FToS => self.out.ins().fcvt_to_sint_sat(types::I64X2, double),
                    CastOp::FToU => self.out.ins().fcvt_to_uint_sat(types::I64X2, double),
                    _ => double,
                }
            }
        })
    }

    /// Moves the high half of a register to the low one, in a pattern that is one instruction.
    fn high_half(&mut self, part: Register) -> Register {
        self.shuffle(self.type_of(part), part, part, if IS_X86 { &[2, 3, 2, 3] } else { &[2, 3, 6, 7] })
    }

    /// Converts two doubles to 32 bits, in the low half of the result.
    fn shorten(&mut self, op: CastOp, part: Register) -> Register {
        if op == CastOp::FTrunc {
            return self.out.ins().fvdemote(part);
        }
        let (long, zero) =
            (self.out.ins().fcvt_to_sint_sat(types::I64X2, part), self.uniform(types::I64X2, 0));
        self.out.ins().snarrow(long, zero)
    }

    /// Picks lanes of type `part` from `a` followed by `b`. Callers keep to patterns that SSE2 and NEON have.
    pub fn shuffle(&mut self, part: clif::Type, a: Register, b: Register, lanes: &[u8]) -> Register {
        let size = 16 / lanes.len() as u8;
        let bytes: Vec<u8> = lanes.iter().flat_map(|lane| lane * size..(lane + 1) * size).collect();
        let pattern = self.out.func.dfg.immediates.push(bytes.into());
        let [a, b] = [a, b].map(|source| self.bitcast(source, types::I8X16));
        let shuffled = self.out.ins().shuffle(a, b, pattern);
        self.bitcast(shuffled, part)
    }

    /// Every other lane of type `part`.
    pub fn alternate(&mut self, odd: bool, parts: &[Register], part: clif::Type) -> Parts {
        let lanes = [0, 2, 4, 6].map(|lane| lane + u8::from(odd));
        parts
            .chunks(2)
            .map(|pair| self.shuffle(part, pair[0], pair[1], &lanes[..part.lane_count() as usize]))
            .collect()
    }

    pub fn interleave(&mut self, high: bool, a: Value, b: Value) -> Parts {
        let (part, a, b) = (part_type(self.source.ty(a)), self.parts(a), self.parts(b));
        let patterns: [&[u8]; 2] =
            if part.lane_count() == 4 { [&[0, 4, 1, 5], &[2, 6, 3, 7]] } else { [&[0, 2], &[1, 3]] };
        let first = if high { a.len() } else { 0 };
        (first..first + a.len())
            .map(|index| self.shuffle(part, a[index / 2], b[index / 2], patterns[index % 2]))
            .collect()
    }

    pub fn splat(&mut self, a: Value, ty: Type) -> Register {
        let mut lane = self.scalar(a);
        if ty.scalar.bits() < 32 {
            lane = self.out.ins().uextend(types::I32, lane);
        }
        if ty.scalar == Scalar::Bool {
            lane = self.out.ins().ineg(lane);
        }
        self.out.ins().splat(part_type(ty), lane)
    }

    pub fn assemble(&mut self, part: clif::Type, lanes: &[Register]) -> Register {
        let first = self.out.ins().scalar_to_vector(part, lanes[0]);
        lanes
            .iter()
            .zip(0u8..)
            .skip(1)
            .fold(first, |part, (&lane, index)| self.out.ins().insertlane(part, lane, index))
    }

    /// One lane of a vector, as a scalar of type `ty`.
    pub fn lane(&mut self, parts: &[Register], lane: u8, ty: Type) -> Register {
        let count = self.type_of(parts[0]).lane_count() as u8;
        let element = self.out.ins().extractlane(parts[usize::from(lane / count)], lane % count);
        if ty.scalar.bits() < 32 { self.out.ins().ireduce(part_type(ty), element) } else { element }
    }

    /// A constant vector of 32-bit lanes, each made from its number.
    pub fn lane_constants(&mut self, ty: Type, bits: impl Fn(u32) -> u32) -> Parts {
        let firsts = (0..u32::from(ty.lanes)).step_by(4);
        firsts.map(|first| self.words(types::I32X4, [0, 1, 2, 3].map(|lane| bits(first + lane)))).collect()
    }
}
