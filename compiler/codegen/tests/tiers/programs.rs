//! Random programs against the interpreter. They reach what single operations cannot: folded operands, merged
//! masks, spills, and values that live across loops and calls.
//!
//! `GANTRY_SEEDS=FIRST..END` runs other seeds.

use crate::harness::{Kernel, *};
use fastrand::Rng;
use gantry_ir::interpret::Interpreter;
use gantry_ir::*;

/// Programs read and write the first half, and leave their results in the second.
const BUFFER_BYTES: usize = 1 << 16;
const WORKING_BYTES: u64 = 4096;
/// Beyond the reach of every store.
const CONSTANTS: usize = 7168;
const WHOLE: [Scalar; 4] = [Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64];

struct Generator {
    kernel: Kernel,
    random: Rng,
    lanes: u8,
    /// The values that dominate the current position.
    known: Vec<Value>,
    /// Programs that keep to few types have longer chains.
    scalars: Vec<Scalar>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.u64(..choices.len() as u64) as usize]
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.random.u64(..count) == 0
    }

    fn any_type(&mut self) -> Type {
        let scalar = if self.one_in(8) { Scalar::Bool } else { self.pick(&self.scalars.clone()) };
        Type::new(scalar, if self.one_in(4) { 1 } else { self.lanes })
    }

    fn push(&mut self, op: Op, ty: Type) -> Value {
        self.kernel.b.push(op, ty)
    }

    fn address(&mut self, depth: u32) -> Value {
        let base = if depth > 0 && self.one_in(2) {
            let index = self.value(Type::I64, depth - 1);
            let (step, shift) = (self.random.u64(..4) as i64, self.random.u64(..5) as i64);
            let b = &mut self.kernel.b;
            let index = b.binary_imm(BinOp::And, index, 63);
            let index = b.binary_imm(BinOp::Add, index, step);
            let offset = b.binary_imm(BinOp::Shl, index, shift);
            b.binary(BinOp::PtrAdd, self.kernel.buffer, offset)
        } else {
            self.kernel.buffer
        };
        let unit = self.pick(&[1, 8, 64]);
        self.kernel.b.offset(base, (self.random.u64(..WORKING_BYTES / unit) * unit) as i64)
    }

    fn mask(&mut self, ty: Type, depth: u32) -> Option<Value> {
        let ty = ty.with_scalar(Scalar::Bool);
        (ty.is_vector() && self.one_in(2))
            .then(|| if self.one_in(4) { self.constant_mask() } else { self.value(ty, depth) })
    }

    fn constant_mask(&mut self) -> Value {
        let bits = [self.random.u64(..), 0xff00_00ff_f00f_0ff0, 0xcccc_cccc_cccc_cccc];
        let bits = self.pick(&bits);
        let bits = self.kernel.b.constant(Type::I64, bits);
        self.push(Op::MaskFromBits(bits), Type::new(Scalar::Bool, self.lanes))
    }

    /// In runs, most of which are adjacent or repeat one place.
    fn constant_places(&mut self, end: usize) -> Vec<usize> {
        let (run, step) = (self.pick(&[1, 2, 3, 4, 8]), self.pick(&[0, 1, 1, 2, 4, 8]));
        let starts: Vec<usize> = (0..self.lanes).map(|_| self.random.usize(..end) / run * run).collect();
        (0..self.lanes.into()).map(|lane: usize| (starts[lane / run] + lane % run * step) % end).collect()
    }

    fn indices(&mut self, depth: u32) -> (Value, Value, u8) {
        if self.one_in(3) {
            let places = self.constant_places(128).into_iter().map(|place| place as i32).collect();
            let index = self.push(Op::LaneConstants(places), Type::new(Scalar::I32, self.lanes));
            return (self.address(depth), index, self.pick(&[1, 2, 4, 8]));
        }
        let ty = Type::new(self.pick(&[Scalar::I32, Scalar::I64]), self.lanes);
        let (base, index) = (self.address(depth), self.value(ty, depth));
        (base, self.kernel.b.binary_imm(BinOp::And, index, 127), self.pick(&[1, 2, 4, 8]))
    }

    /// The bits of a NaN are not defined, so they must not become visible.
    fn without_nan(&mut self, value: Value) -> Value {
        let b = &mut self.kernel.b;
        if !b.ty(value).scalar.is_float() {
            return value;
        }
        let (is_nan, substitute) = (b.compare(Cond::FUnordered, value, value), b.float(b.ty(value), 1.5));
        b.select(is_nan, substitute, value)
    }

    /// Back ends leave out the checks of a conversion that limits make needless.
    fn clamped(&mut self, mut value: Value) -> Value {
        for op in [BinOp::FGreater, BinOp::FLesser] {
            let limit = self.pick(&[0.0, 0.0, 255.0, 255.5, -1.0, 2147483648.0, f64::NAN]);
            let limit = self.kernel.b.float(self.kernel.b.ty(value), limit);
            value = match self.random.u64(..3) {
                0 => self.kernel.b.binary(op, value, limit),
                1 => self.kernel.b.binary(op, limit, value),
                _ => value,
            };
        }
        if self.one_in(2) { self.kernel.b.unary(UnOp::Nearest, value) } else { value }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let known: Vec<Value> =
            self.known.iter().copied().filter(|&value| self.kernel.b.ty(value) == ty).collect();
        match self.random.u64(..8) {
            0..=4 if !known.is_empty() => self.pick(&known),
            0 | 5 => {
                let bits = self.random.value(ty.scalar);
                self.kernel.b.constant(ty, bits)
            }
            _ if ty.scalar == Scalar::Bool => self.boolean(ty, 0),
            1 | 6 if ty.is_vector() => {
                let scalar = self.leaf(ty.with_lanes(1));
                self.push(Op::Splat(scalar), ty)
            }
            2 => {
                let address = self.kernel.at(CONSTANTS + self.random.u64(..64) as usize);
                self.kernel.b.load(ty, address, Access::plain(Space::Constant, 1))
            }
            _ => {
                let address = self.address(0);
                self.kernel.b.load(ty, address, MEMORY)
            }
        }
    }

    fn value(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(5)) else { return self.leaf(ty) };
        let value = match self.random.u64(..12) {
            0 | 1 => self.selection(ty, depth),
            _ if ty.scalar == Scalar::Bool => self.boolean(ty, depth),
            2 => self.conversion(ty, depth),
            3 => self.movement(ty, depth),
            _ if ty.scalar.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        };
        if self.one_in(5) {
            self.known.push(value);
        }
        value
    }

    fn selection(&mut self, ty: Type, depth: u32) -> Value {
        let lanes = if self.one_in(8) { 1 } else { ty.lanes };
        let (condition, old) = (self.value(Type::new(Scalar::Bool, lanes), depth), self.value(ty, depth));
        self.known.extend([old; 8]);
        let new = self.value(ty, depth.max(1));
        self.known.retain(|&known| known != old);
        let (a, b) = if self.one_in(4) { (old, new) } else { (new, old) };
        self.kernel.b.select(condition, a, b)
    }

    fn boolean(&mut self, ty: Type, depth: u32) -> Value {
        use Cond::*;
        let op = match self.random.u64(..8) {
            0 if depth > 0 => Op::Unary(UnOp::Not, self.value(ty, depth)),
            1..=3 if depth > 0 => Op::Binary(
                self.pick(&[BinOp::And, BinOp::And, BinOp::Or, BinOp::Xor]),
                self.value(ty, depth),
                self.value(ty, depth),
            ),
            4 if depth > 0 && ty.is_vector() && self.one_in(2) => {
                Op::MaskFromBits(self.value(Type::I64, depth))
            }
            4 if depth > 0 && ty.is_vector() => Op::Splat(self.value(Type::BOOL, depth)),
            4 if depth > 0 && self.lanes > 1 => {
                self.pick(&[Op::Any, Op::All])(self.value(ty.with_lanes(self.lanes), depth))
            }
            5 if depth > 0 => {
                let tested = ty.with_scalar(self.pick(&[Scalar::I32, Scalar::I64]));
                let (lanes, bit) = (self.value(tested, depth), 1 << self.random.u32(..tested.scalar.bits()));
                let masked = self.kernel.b.binary_imm(BinOp::And, lanes, bit);
                Op::Compare(self.pick(&[Eq, Ne]), masked, self.kernel.b.constant(tested, 0))
            }
            _ => {
                let compared = ty.with_scalar(self.pick(&self.scalars.clone()));
                let conds: &[Cond] = if compared.scalar.is_float() {
                    &[FEq, FNe, FLt, FLe, FUnordered]
                } else {
                    &[Eq, Ne, ULt, ULe, SLt, SLe]
                };
                let b = if self.one_in(4) {
                    self.kernel.b.constant(compared, 0)
                } else if compared.scalar.is_float() && self.one_in(3) {
                    // The wide tier branches round the rare side of a select on such a test.
                    let extreme = self.pick(&[f64::INFINITY, f64::MIN_POSITIVE, 1e-35, 1e35]);
                    self.kernel.b.float(compared, extreme)
                } else {
                    self.value(compared, depth)
                };
                Op::Compare(self.pick(conds), self.value(compared, depth), b)
            }
        };
        self.push(op, ty)
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        use {BinOp::*, UnOp::*};
        let a = self.value(ty, depth);
        let op = match self.random.u64(..17) {
            16 => {
                let truth = self.value(ty.with_scalar(Scalar::Bool), depth);
                Op::Binary(self.pick(&[Add, Sub]), a, self.kernel.b.cast(CastOp::ZExt, truth, ty.scalar))
            }
            0 => Op::Unary(self.pick(&[Neg, Abs, Clz, Ctz, Popcount]), a),
            1 => Op::Unary(Not, a),
            2 => Op::Binary(
                self.pick(&[UMulHi, SMulHi, UDiv, SRem, UMin, UMax, SMin, SMax]),
                a,
                self.value(ty, depth),
            ),
            3..=5 => {
                let constant = self.pick(&[0, 1, 2, 3, 8, 31, 0xff, 0xffff, 0xffff_ffff]);
                Op::Binary(
                    self.pick(&[Add, Sub, Mul, And, Shl, LShr, AShr, Rotl]),
                    a,
                    self.kernel.b.constant(ty, constant),
                )
            }
            6..=10 => Op::Binary(self.pick(&[And, Or, Xor]), a, self.value(ty, depth)),
            _ => {
                Op::Binary(self.pick(&[Add, Add, Sub, Mul, Shl, LShr, AShr, Rotl]), a, self.value(ty, depth))
            }
        };
        self.push(op, ty)
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        use {BinOp::*, UnOp::*};
        let a = self.value(ty, depth);
        let op = match self.random.u64(..4) {
            0 => Op::Unary(self.pick(&[FNeg, FNeg, FNeg, FAbs, Sqrt, Floor, Ceil, Nearest, RoundToZero]), a),
            1 if self.one_in(3) => {
                let (word, a) =
                    (if ty.scalar == Scalar::F32 { Scalar::I32 } else { Scalar::I64 }, self.without_nan(a));
                let (op, operand) =
                    (self.pick(&[Add, Sub, And, Or, Xor, Shl, LShr]), self.random.value(word));
                let bits = self.kernel.b.cast(CastOp::Bitcast, a, word);
                Op::Cast(CastOp::Bitcast, self.kernel.b.binary_imm(op, bits, operand as i64))
            }
            1 => Op::Fma(a, self.value(ty, depth), self.value(ty, depth)),
            _ => {
                Op::Binary(self.pick(&[FAdd, FSub, FMul, FDiv, FLesser, FGreater]), a, self.value(ty, depth))
            }
        };
        self.push(op, ty)
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Value {
        use {CastOp::*, Scalar::*};
        let from = self.pick(&[Bool, I8, I16, I32, I64, F32, F64]);
        let op = match (from, to.scalar) {
            (F32, I32) | (I32, F32) | (F64, I64) | (I64, F64) if self.one_in(2) => Bitcast,
            (F32 | F64, I32 | I64) => self.pick(&[FToS, FToU]),
            (I32 | I64, F32 | F64) => self.pick(&[SToF, UToF]),
            (F32, F64) => FExt,
            (F64, F32) => FTrunc,
            (I16, F32) => FromHalf,
            (F32, I16) => ToHalf,
            _ if from.is_float() || to.scalar.is_float() => return self.value(to, depth),
            _ if from.bits() > to.scalar.bits() => Trunc,
            _ => self.pick(&[ZExt, SExt]),
        };
        let a = self.value(to.with_scalar(from), depth);
        let a = match op {
            Bitcast | ToHalf => self.without_nan(a),
            FToS | FToU => self.clamped(a),
            _ => a,
        };
        self.kernel.b.cast(op, a, to.scalar)
    }

    fn movement(&mut self, ty: Type, depth: u32) -> Value {
        let (access, all_lanes) = (MEMORY, ty.with_lanes(self.lanes));
        let shuffles = ty.is_vector() && WHOLE.contains(&ty.scalar);
        let op = match self.random.u64(..10) {
            8 if shuffles && ty.lanes <= 16 => {
                let places = self.constant_places(ty.lanes.into());
                Op::Shuffle(self.value(ty, depth), gantry_ir::LaneOrder::new(ty.lanes, |lane| places[lane]))
            }
            9 if ty.is_vector() => {
                Op::Select(self.constant_mask(), self.value(ty, depth), self.value(ty, depth))
            }
            0 if shuffles => {
                Op::Zip { high: self.one_in(2), a: self.value(ty, depth), b: self.value(ty, depth) }
            }
            1 if shuffles => {
                Op::Unzip { odd: self.one_in(2), a: self.value(ty, depth), b: self.value(ty, depth) }
            }
            2 if shuffles && ty.lanes <= 16 => {
                Op::Permute(self.value(ty, depth), self.value(ty.with_scalar(Scalar::I32), depth))
            }
            3 if ty.is_vector() => {
                let (base, index, scale) = self.indices(depth);
                Op::Gather { base, index, scale, mask: self.mask(ty, depth), access }
            }
            6 if shuffles => {
                let (base, index, scale) = self.indices(depth);
                let run = (self.pick(&[16, 32, 64]) / ty.scalar.bytes() as u8).min(ty.lanes);
                Op::GatherRows { base, index, scale, run, part: self.random.u8(..run), access }
            }
            4 if ty.is_vector() && ty.scalar == Scalar::I32 => Op::LaneIndex,
            5 if ty.is_vector() => Op::Splat(self.value(ty.with_lanes(1), depth)),
            0 if ty == Type::I64 && self.lanes > 1 => {
                Op::MaskBits(self.value(all_lanes.with_scalar(Scalar::Bool), depth))
            }
            1..=3 if ty != all_lanes => {
                Op::ExtractLane(self.value(all_lanes, depth), self.random.u8(..self.lanes))
            }
            _ => Op::Load { address: self.address(depth), mask: self.mask(ty, depth), access },
        };
        self.push(op, ty)
    }

    fn store(&mut self) {
        let ty = self.any_type();
        let value = self.value(ty.with_scalar(in_memory(ty.scalar)), 3);
        let (value, mask, access) = (self.without_nan(value), self.mask(ty, 2), MEMORY);
        let access = Access { space: self.pick(&[Space::Global, Space::Generic, Space::Local]), ..access };
        let op = if ty.is_vector() && self.one_in(4) {
            let (base, index, scale) = self.indices(1);
            let bytes = self.kernel.b.ty(value).scalar.bytes() as u8;
            if bytes >= 4 && self.one_in(2) {
                let run = (self.pick(&[16, 32, 64]) / bytes).min(ty.lanes);
                Op::ScatterRows { base, index, scale, run, part: self.random.u8(..run), value, access }
            } else {
                Op::Scatter { base, index, scale, value, mask, access }
            }
        } else {
            Op::Store { address: self.address(2), value, mask, access }
        };
        self.push(op, Type::VOID);
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty, 3)).collect()
    }

    fn block_with(&mut self, types: &[Type]) -> (Block, Vec<Value>) {
        let block = self.kernel.b.add_block();
        (block, types.iter().map(|&ty| self.kernel.b.function.add_param(block, ty)).collect())
    }

    fn branch(&mut self, types: &[Type], depth: u32) {
        let (condition, arguments) = (self.value(Type::BOOL, 3), self.values(types));
        let (taken, (join, params), outer) =
            (self.kernel.b.add_block(), self.block_with(types), self.known.clone());
        self.kernel.b.function.blocks[taken].cold = self.one_in(3);
        self.kernel.b.branch(condition, taken, Edge { target: join, arguments });
        self.kernel.b.block = taken;
        self.statements(depth);
        if self.one_in(2) {
            let argument = self.address(1);
            self.push(Op::Call(FuncId::new(1), [argument].into()), Type::VOID);
        }
        let arguments = self.values(types);
        self.kernel.b.jump(join, &arguments);
        (self.kernel.b.block, self.known) = (join, [outer, params].concat());
    }

    fn repeat(&mut self, types: &[Type], depth: u32) {
        let mut arguments = self.values(types);
        arguments.push(self.kernel.b.int(Type::I32, 3));
        let (head, params) = self.block_with(&[types, &[Type::I32]].concat());
        let (body, exit, tests_first) =
            (self.kernel.b.add_block(), self.kernel.b.add_block(), self.one_in(2));
        self.known.extend(&params);
        let (b, outer) = (&mut self.kernel.b, self.known.clone());
        b.jump(head, &arguments);
        b.block = head;
        let remaining = b.binary_imm(BinOp::Sub, params[types.len()], 1);
        let again = b.compare_imm(Cond::Ne, remaining, 0);
        if tests_first {
            b.branch(again, body, exit)
        } else {
            b.jump(body, &[])
        }
        b.block = body;
        self.statements(depth);
        let arguments = [self.values(types), vec![remaining]].concat();
        if tests_first {
            self.kernel.b.jump(head, &arguments);
            self.known = outer;
        } else {
            self.kernel.b.branch(again, Edge { target: head, arguments }, exit);
        }
        self.kernel.b.block = exit;
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..=self.random.u64(..2 + 2 * u64::from(depth)) {
            let types: Vec<Type> = (0..self.random.u64(..5)).map(|_| self.any_type()).collect();
            match self.random.u64(..6) {
                0 if depth > 0 => self.branch(&types, depth - 1),
                1 if depth > 0 => self.repeat(&types, depth - 1),
                2 => self.store(),
                _ => {
                    let values = self.values(&types);
                    self.known.extend(values);
                }
            }
        }
    }
}

fn program(seed: u64, lanes: u8) -> Module {
    let mut generator = Generator {
        kernel: Kernel::new(),
        random: Rng::with_seed(seed),
        lanes,
        known: Vec::new(),
        scalars: Vec::new(),
    };
    generator.scalars =
        (0..=seed % 4).map(|_| generator.pick(&[NUMBERS.as_slice(), &WHOLE].concat())).collect();
    generator.statements(2);
    for (index, value) in generator.known.clone().into_iter().rev().take(BUFFER_BYTES / 2 / 512).enumerate() {
        let value = generator.without_nan(value);
        generator.kernel.store(BUFFER_BYTES / 2 + 512 * index, value);
    }
    let mut module = generator.kernel.finish();
    let mut callee = Builder::new(Function::new("invert", Linkage::Internal, &[Type::PTR], &[]));
    let address = callee.function.params()[0];
    let loaded = callee.load(Type::new(Scalar::I64, lanes), address, MEMORY);
    let inverted = callee.unary(UnOp::Not, loaded);
    callee.store(address, inverted, MEMORY);
    callee.terminate(Terminator::Return(Vec::new()));
    module.functions.push(callee.finish());
    module
}

#[test]
fn random_programs_agree_with_the_interpreter() {
    let seeds = std::env::var("GANTRY_SEEDS").unwrap_or("0..60".into());
    let (first, end) = seeds.split_once("..").expect("GANTRY_SEEDS is FIRST..END");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let lanes = [1, 4, 8, 16, 32, 64, 16][seed as usize % 7];
        let module = program(seed, lanes);
        verify::module(&parse::module(&module.to_string()).unwrap()).unwrap();
        let mut random = Rng::with_seed(seed);
        let mut initial = vec![0; BUFFER_BYTES];
        for chunk in initial[..2 * WORKING_BYTES as usize].chunks_mut(8) {
            let scalar = WHOLE[random.u64(..4) as usize];
            write(
                chunk,
                scalar,
                &[random.value(scalar), random.value(scalar)][..8 / scalar.bytes() as usize],
            );
        }
        let mut interpreter = Interpreter::new(&module);
        let buffer = interpreter.memory.allocate(Space::Generic, initial.clone());
        interpreter.call(FuncId::new(0), &[0, buffer, 0, 0, 0]).unwrap();
        let wanted = interpreter.memory.bytes(buffer, BUFFER_BYTES).unwrap();
        for target in targets(lanes) {
            let mut actual = initial.clone();
            target.load(&module).run(&mut actual, [0; 3]);
            let difference = actual.iter().zip(wanted).position(|(a, b)| a != b);
            assert_eq!(difference, None, "seed {seed} on {target:?}:\n{module}");
        }
    }
}
