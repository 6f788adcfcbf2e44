//! Lane-wise operations, with varying, uniform and constant operands.

use crate::harness::*;
use fastrand::Rng;
use gantry_ir::{BinOp, CastOp, Cond, Op, Scalar, Type, UnOp, Value, eval};

/// The bytes of the buffer that each operand and result has.
const ROOM: usize = 512;
const VALUES_PER_CASE: usize = 2048;

/// Stand-ins for the operands of a case.
fn abc() -> [Value; 3] {
    [0, 1, 2].map(Value::from_u32)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Varying,
    Uniform,
    /// Stays scalar among vectors.
    Lone,
    Constant(u64),
    /// Truncated from `I32`, so that its register may hold more.
    Truncated,
}

#[derive(Clone, Debug)]
struct Case {
    op: Op,
    operands: Vec<(Scalar, Source)>,
    result: Scalar,
}

impl Case {
    fn new(op: Op, operands: &[Scalar], result: Scalar) -> Self {
        Self { op, operands: operands.iter().map(|&scalar| (scalar, Source::Varying)).collect(), result }
    }

    fn with(&self, position: usize, source: Source) -> Self {
        let mut case = self.clone();
        case.operands[position].1 = source;
        case
    }

    /// Adds the other forms that operands can take.
    fn variants(self, random: &mut Rng) -> Vec<Self> {
        let mut cases = vec![self.clone()];
        let last = self.operands.len() - 1;
        if last > 0 {
            let [first_bits, last_bits] = [0, last].map(|position| random.value(self.operands[position].0));
            cases.push(self.with(last, Source::Uniform));
            cases.push(self.with(last, Source::Constant(last_bits)));
            cases.push(self.with(0, Source::Constant(first_bits)));
        }
        if matches!(self.operands[last].0, Scalar::I8 | Scalar::I16) {
            cases.push(self.with(last.saturating_sub(1), Source::Truncated).with(last, Source::Truncated));
        }
        cases
    }

    fn expected(&self, operands: &[u64]) -> u64 {
        let ty = self.operands[0].0;
        match (&self.op, operands) {
            (&Op::Unary(op, _), &[a]) => eval::unary(op, ty, a),
            (&Op::Binary(op, ..), &[a, b]) => eval::binary(op, ty, a, b),
            (&Op::Compare(cond, ..), &[a, b]) => eval::compare(cond, ty, a, b).into(),
            (&Op::Cast(op, _), &[a]) => eval::cast(op, ty, self.result, a),
            (Op::Fma(..), &[a, b, c]) => eval::fma(ty, a, b, c),
            (Op::Select(..), &[condition, a, b]) => [b, a][condition as usize],
            _ => unreachable!(),
        }
    }

    fn is_nan(&self, bits: u64) -> bool {
        match self.op {
            Op::Cast(CastOp::ToHalf, _) => bits & 0x7fff > 0x7c00,
            Op::Cast(CastOp::Bitcast, _) | Op::Select(..) | Op::Unary(UnOp::FNeg | UnOp::FAbs, _) => false,
            _ => self.result.is_float() && eval::to_double(self.result, bits).is_nan(),
        }
    }

    fn emit(&self, kernel: &mut Kernel, lanes: u8, start: usize) {
        let operands = self.operands.iter().enumerate().map(|(position, &(scalar, source))| {
            let (ty, offset) = (Type::new(scalar, lanes), start + position * ROOM);
            match source {
                Source::Constant(bits) => kernel.b.constant(ty, bits),
                Source::Lone => kernel.load(scalar.into(), offset),
                Source::Uniform if lanes > 1 => {
                    let value = kernel.load(scalar.into(), offset);
                    kernel.b.push(Op::Splat(value), ty)
                }
                Source::Truncated => {
                    let value = kernel.load(ty.with_scalar(Scalar::I32), offset);
                    kernel.b.cast(CastOp::Trunc, value, scalar)
                }
                _ => kernel.load(ty, offset),
            }
        });
        let (operands, mut op): (Vec<Value>, Op) = (operands.collect(), self.op.clone());
        op.map_operands(|stand_in| operands[stand_in.as_u32() as usize]);
        let result = kernel.b.push(op, Type::new(self.result, lanes));
        kernel.store(start + 3 * ROOM, result);
    }

    /// Writes operands, and returns them lane by lane.
    fn draw(&self, random: &mut Rng, lanes: usize, room: &mut [u8]) -> Vec<Vec<u64>> {
        let mut by_lane = vec![Vec::new(); lanes];
        for (&(scalar, source), room) in self.operands.iter().zip(room.chunks_mut(ROOM)) {
            let values: Vec<u64> = match source {
                Source::Constant(bits) => vec![bits; lanes],
                Source::Uniform | Source::Lone => vec![random.value(scalar); lanes],
                Source::Truncated => {
                    (0..lanes).map(|_| random.value(scalar) | random.u64(..) << scalar.bits()).collect()
                }
                Source::Varying => (0..lanes).map(|_| random.value(scalar)).collect(),
            };
            write(room, if source == Source::Truncated { Scalar::I32 } else { scalar }, &values);
            by_lane.iter_mut().zip(values).for_each(|(lane, value)| lane.push(scalar.truncate(value)));
        }
        by_lane
    }
}

fn check(cases: Vec<Case>) {
    let mut random = Rng::with_seed(cases.len() as u64);
    for lanes in [1, 4, 8, 16, 32, 64] {
        let cases: Vec<Case> = cases.iter().flat_map(|case| case.clone().variants(&mut random)).collect();
        for batch in cases.chunks(8) {
            check_batch(batch, lanes, &mut random);
        }
    }
}

fn check_batch(batch: &[Case], lanes: u8, random: &mut Rng) {
    let mut kernel = Kernel::new();
    batch.iter().enumerate().for_each(|(index, case)| case.emit(&mut kernel, lanes, index * 4 * ROOM));
    let module = kernel.finish();
    let codes: Vec<_> = targets(lanes).into_iter().map(|target| (target, target.load(&module))).collect();
    let mut buffer = vec![0; batch.len() * 4 * ROOM];
    for _ in 0..VALUES_PER_CASE / usize::from(lanes).max(4) {
        let rooms = batch.iter().zip(buffer.chunks_mut(4 * ROOM));
        let operands: Vec<_> = rooms.map(|(case, room)| case.draw(random, lanes.into(), room)).collect();
        for (target, code) in &codes {
            // An odd address catches instructions that need aligned operands.
            let mut shifted = [&[0], &buffer[..]].concat();
            let output = &mut shifted[1..];
            code.run(output, [0; 3]);
            for ((case, operands), room) in batch.iter().zip(&operands).zip(output.chunks(4 * ROOM)) {
                for (operands, got) in operands.iter().zip(read(&room[3 * ROOM..], case.result, lanes)) {
                    let wanted = case.expected(operands);
                    let same = got == wanted || case.is_nan(got) && case.is_nan(wanted);
                    assert!(
                        same,
                        "{target:?}, {lanes} lanes: {case:?} of {operands:x?} is {got:x}, not {wanted:x}"
                    );
                }
            }
        }
    }
}

fn unary(ops: &[UnOp], types: &[Scalar]) -> Vec<Case> {
    ops.iter()
        .flat_map(|&op| types.iter().map(move |&ty| Case::new(Op::Unary(op, abc()[0]), &[ty], ty)))
        .collect()
}

fn binary(ops: &[BinOp], types: &[Scalar]) -> Vec<Case> {
    let [a, b, _] = abc();
    ops.iter()
        .flat_map(|&op| types.iter().map(move |&ty| Case::new(Op::Binary(op, a, b), &[ty; 2], ty)))
        .collect()
}

#[test]
fn integer_unary() {
    use UnOp::*;
    check([unary(&[Not, Neg, Abs, Clz, Ctz, Popcount], &INTS), unary(&[Not], &[Scalar::Bool])].concat());
}

#[test]
fn sums_and_logic() {
    use BinOp::*;
    let mut cases = binary(&[Add, Sub, And, Or, Xor, UMin, UMax, SMin, SMax], &INTS);
    cases.extend(binary(&[And, Or, Xor], &[Scalar::Bool]));
    cases.push(Case::new(Op::Binary(PtrAdd, abc()[0], abc()[1]), &[Scalar::Ptr, Scalar::I64], Scalar::Ptr));
    check(cases);
}

#[test]
fn products() {
    check(binary(&[BinOp::Mul, BinOp::UMulHi, BinOp::SMulHi], &INTS));
}

#[test]
fn divisions() {
    check(binary(&[BinOp::UDiv, BinOp::SDiv, BinOp::URem, BinOp::SRem], &INTS));
}

#[test]
fn shifts() {
    check(binary(&[BinOp::Shl, BinOp::LShr, BinOp::AShr, BinOp::Rotl], &INTS));
}

#[test]
fn floats() {
    use {BinOp::*, UnOp::*};
    let [a, b, c] = abc();
    let mut cases = unary(&[FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, Nearest], &FLOATS);
    cases.extend(binary(&[FAdd, FSub, FMul, FDiv, FLesser, FGreater], &FLOATS));
    cases.extend(FLOATS.map(|ty| Case::new(Op::Fma(a, b, c), &[ty; 3], ty)));
    check(cases);
}

#[test]
fn comparisons() {
    use Cond::*;
    let case = |cond, ty| Case::new(Op::Compare(cond, abc()[0], abc()[1]), &[ty; 2], Scalar::Bool);
    let ints = INTS
        .into_iter()
        .chain([Scalar::Ptr])
        .flat_map(|ty| [Eq, Ne, ULt, ULe, SLt, SLe].map(|cond| case(cond, ty)));
    let floats =
        FLOATS.into_iter().flat_map(|ty| [FEq, FNe, FLt, FLe, FUnordered].map(|cond| case(cond, ty)));
    check(ints.chain(floats).collect());
}

#[test]
fn selections() {
    let [a, b, c] = abc();
    let forms = |ty| {
        let case = Case::new(Op::Select(a, b, c), &[Scalar::Bool, ty, ty], ty);
        [
            case.with(0, Source::Lone),
            case.with(1, Source::Constant(0)),
            case.with(2, Source::Constant(0)),
            case,
        ]
    };
    check(NUMBERS.into_iter().chain([Scalar::Bool]).flat_map(forms).collect());
}

#[test]
fn casts() {
    use {CastOp::*, Scalar::*};
    let mut casts = vec![(FExt, F32, F64), (FTrunc, F64, F32), (FromHalf, I16, F32), (ToHalf, F32, I16)];
    for (a, b) in [(I32, F32), (I64, F64), (I64, Ptr)] {
        casts.extend([(Bitcast, a, b), (Bitcast, b, a)]);
    }
    for wide in INTS {
        casts.extend([(ZExt, Bool, wide), (SExt, Bool, wide)]);
        for narrow in INTS.into_iter().filter(|&narrow| narrow < wide) {
            casts.extend([(Trunc, wide, narrow), (ZExt, narrow, wide), (SExt, narrow, wide)]);
        }
    }
    for (int, float) in [(I32, F32), (I32, F64), (I64, F32), (I64, F64)] {
        casts.extend([(SToF, int, float), (UToF, int, float), (FToS, float, int), (FToU, float, int)]);
    }
    check(casts.into_iter().map(|(op, from, to)| Case::new(Op::Cast(op, abc()[0]), &[from], to)).collect());
}
