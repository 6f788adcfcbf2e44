//! Makes random work-item IR: a kernel that takes two buffers and two integers, and the helpers it calls.

use gantry_ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64};
use gantry_ir::{
    Access, BinOp, Block, Builder, CastOp, Cond, FuncId, Function, Kernel, Linkage, Module, Op, Param,
    ParamKind, Scalar, Space, Terminator, Type, UnOp, Unroll, Value, Variable, eval,
};

pub const BUFFER_BYTES: usize = 256;
const INTEGERS: [Scalar; 6] = [I8, I16, I32, I32, I64, I64];
const PARAMS: [Type; 4] = [Type::PTR, Type::PTR, Type::I32, Type::I64];

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        mixed ^ mixed >> 32
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly numbers near zero or near a power of two.
    pub fn edgy(&mut self, ty: Scalar) -> u64 {
        let power = 1u64 << self.below(ty.bits() as usize);
        let (small, byte, any) = (self.below(10) as u64, 8 * self.below(9) as u64, self.next());
        let magnitude = self.pick(&[0, 1, small, small, byte, power, power - 1, power + 1, any]);
        ty.truncate(if self.below(5) == 0 { magnitude.wrapping_neg() } else { magnitude })
    }
}

struct Generator<'a> {
    random: &'a mut Random,
    b: Builder,
    variables: Vec<(Scalar, Variable)>,
    /// Values of the current block. Reusing them makes the patterns that rules look for.
    recent: Vec<Value>,
    counters: Vec<Variable>,
    /// Where `break` and `continue` go.
    loops: Vec<[Block; 2]>,
    objects: Vec<(Value, Space, u64)>,
    helpers: usize,
}

pub fn module(random: &mut Random) -> Module {
    let mut module = Module::default();
    let helpers = random.below(3);
    for index in 0..=helpers {
        module.functions.push(function(random, index, index == helpers));
    }
    let param = |kind, size| Param {
        name: String::new(),
        type_name: String::new(),
        kind,
        size,
        align: size,
        is_const: false,
        is_volatile: false,
        is_restrict: false,
    };
    let buffer = param(ParamKind::Pointer(Space::Global), 8);
    let [word, long] =
        [I32, I64].map(|scalar| param(ParamKind::Number { scalar, components: 1 }, scalar.bytes()));
    module.kernels.push(Kernel {
        name: "random".into(),
        function: FuncId::from_u32(helpers as u32),
        params: vec![buffer.clone(), buffer, word, long],
        required_group_size: None,
        uniform_groups: true,
        attributes: String::new(),
    });
    module
}

fn function(random: &mut Random, helpers: usize, is_kernel: bool) -> Function {
    let results: &[Type] = if is_kernel { &[] } else { &[Type::I32] };
    let mut b = Builder::new(Function::new(format!("f{helpers}"), Linkage::Internal, &PARAMS, results));
    if random.below(4) == 0 {
        b.function.inline = gantry_ir::Inline::Cold;
    }
    let params = b.function.params().to_vec();
    let space = if is_kernel { Space::Global } else { Space::Generic };
    let objects = vec![(params[0], space, 32), (params[1], space, 32)];
    let (variables, counters, loops) = Default::default();
    let mut generator =
        Generator { random, b, variables, recent: params[2..].to_vec(), counters, loops, objects, helpers };
    generator.declare();
    generator.statements(if is_kernel { 3 } else { 2 });
    for (index, (_, variable)) in generator.variables.clone().into_iter().enumerate().filter(|_| is_kernel) {
        let (value, address) =
            (generator.b.read(variable), generator.b.offset(params[1], 64 + 8 * index as i64));
        generator.b.store(address, value, Access::plain(space, 1));
    }
    generator.leave();
    generator.b.finish()
}

impl Generator<'_> {
    fn declare(&mut self) {
        for _ in 0..self.random.below(3) {
            let slot = self.b.slot(32, 8, "");
            for offset in [0, 8, 16, 24] {
                let (address, value) = (self.b.offset(slot, offset), self.expression(I64, 1));
                self.b.store(address, value, Access::plain(Space::Private, 8));
            }
            self.objects.push((slot, Space::Private, 32));
        }
        for ty in INTEGERS {
            let (variable, value) = (self.b.variable(ty.into()), self.expression(ty, 2));
            self.b.assign(variable, value);
            self.variables.push((ty, variable));
        }
    }

    fn leave(&mut self) {
        let results = (0..self.b.function.results.len()).map(|_| self.expression(I32, 2)).collect();
        self.b.terminate(Terminator::Return(results));
    }

    fn switch_to(&mut self, block: Block) {
        self.b.block = block;
        self.recent.clear();
    }

    fn constant(&mut self, ty: Scalar) -> Value {
        let bits = match ty {
            F32 | F64 => {
                let numbers = [
                    0.0,
                    -0.0,
                    1.0,
                    -1.0,
                    2.0,
                    0.25,
                    0.1,
                    3.0,
                    1e-45,
                    2f64.powi(127),
                    f64::INFINITY,
                    f64::NAN,
                ];
                eval::from_double(ty, self.random.pick(&numbers))
            }
            _ => self.random.edgy(ty),
        };
        self.b.constant(ty.into(), bits)
    }

    fn leaf(&mut self, ty: Scalar) -> Value {
        let recent: Vec<_> = self
            .recent
            .iter()
            .rev()
            .take(12)
            .copied()
            .filter(|&value| self.b.ty(value).scalar == ty)
            .collect();
        let variables: Vec<_> =
            self.variables.iter().filter(|entry| entry.0 == ty).map(|entry| entry.1).collect();
        match self.random.below(8) {
            0..4 if !recent.is_empty() => self.random.pick(&recent),
            0..6 if !variables.is_empty() => self.b.read(self.random.pick(&variables)),
            0..7 if ty.is_int() => {
                let (address, access) = self.address(ty);
                self.b.load(ty.into(), address, access)
            }
            _ => self.constant(ty),
        }
    }

    fn address(&mut self, ty: Scalar) -> (Value, Access) {
        let (base, space, size) = self.random.pick(&self.objects);
        let access = Access::plain(if self.random.below(8) == 0 { Space::Generic } else { space }, 1);
        let (bytes, count) = (i64::from(ty.bytes()), size as i64 / i64::from(ty.bytes()));
        let index = match self.random.below(8) {
            0..3 if !self.counters.is_empty() => self.b.read(self.random.pick(&self.counters)),
            3 if space != Space::Private || self.random.below(4) == 0 => self.b.function.params()[2],
            4 => return (self.b.offset(base, self.random.below(size as usize - 7) as i64), access),
            _ => self.b.int(Type::I32, self.random.below(3) as i64),
        };
        let index = self.b.binary_imm(BinOp::And, index, count / 2 - 1);
        let index = self.b.binary_imm(BinOp::Add, index, self.random.below(3) as i64);
        let index = self.b.resize(index, I64, self.random.below(2) == 0);
        let offset = self.b.binary_imm(BinOp::Mul, index, bytes);
        (self.b.binary(BinOp::PtrAdd, base, offset), access)
    }

    fn expression(&mut self, ty: Scalar, depth: usize) -> Value {
        let value = match ty {
            _ if depth == 0 || (ty.is_int() && self.random.below(8) == 0) => self.leaf(ty),
            Bool => self.flag(depth - 1),
            F32 | F64 => self.float(ty, depth - 1),
            _ => self.integer(ty, depth - 1),
        };
        self.recent.push(value);
        value
    }

    fn pair(&mut self, ty: Scalar, depth: usize) -> (Value, Value) {
        let a = self.expression(ty, depth);
        let b = if self.random.below(2) == 0 { self.constant(ty) } else { self.expression(ty, depth) };
        if self.random.below(5) == 0 { (b, a) } else { (a, b) }
    }

    fn condition_on(&mut self, a: Value, b: Value) -> Value {
        use Cond::*;
        let conditions: &[Cond] = if self.b.ty(a).scalar.is_float() {
            &[FEq, FNe, FLt, FLe, FUnordered]
        } else {
            &[Eq, Ne, ULt, ULe, SLt, SLe]
        };
        self.b.compare(self.random.pick(conditions), a, b)
    }

    fn choice(&mut self, ty: Scalar, depth: usize) -> Value {
        let (a, b) = self.pair(ty, depth);
        if ty == Bool || self.random.below(2) == 0 {
            let condition = self.expression(Bool, depth + 1);
            return self.b.select(condition, a, b);
        }
        let condition = self.condition_on(a, b);
        let mut arm = || match self.random.below(8) {
            0 if ty.is_int() => self.b.unary(UnOp::Neg, a),
            1 if ty.is_int() => self.b.binary_imm(BinOp::Add, b, self.random.pick(&[-1, 1])),
            _ => self.random.pick(&[a, b]),
        };
        let (a, b) = (arm(), arm());
        self.b.select(condition, a, b)
    }

    fn flag(&mut self, depth: usize) -> Value {
        match self.random.below(8) {
            0 | 1 => {
                let (a, b) = (self.expression(Bool, depth), self.expression(Bool, depth));
                self.b.binary(self.random.pick(&[BinOp::And, BinOp::Or, BinOp::Xor]), a, b)
            }
            2 => {
                let a = self.expression(Bool, depth);
                self.b.unary(UnOp::Not, a)
            }
            3 if depth > 0 => self.choice(Bool, depth - 1),
            _ => {
                let ty = self.random.pick(&[I8, I16, I32, I32, I64, I64, F32, F64]);
                let (a, b) = self.pair(ty, depth);
                self.condition_on(a, b)
            }
        }
    }

    fn float(&mut self, ty: Scalar, depth: usize) -> Value {
        use BinOp::*;
        use UnOp::*;
        match self.random.below(8) {
            0 | 1 => {
                let from = self.random.pick(&[I32, I64]);
                let a = self.expression(from, depth);
                self.b.cast(self.random.pick(&[CastOp::SToF, CastOp::UToF]), a, ty)
            }
            2 | 3 => {
                let a = self.expression(if ty == F32 { F64 } else { F32 }, depth);
                self.b.cast(if ty == F32 { CastOp::FTrunc } else { CastOp::FExt }, a, ty)
            }
            4 => {
                let a = self.expression(ty, depth);
                self.b
                    .unary(self.random.pick(&[FNeg, FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, Nearest]), a)
            }
            5 => self.choice(ty, depth),
            _ => {
                let ((a, b), c) = (self.pair(ty, depth), self.leaf(ty));
                match self.random.below(4) {
                    0 => self.b.push(Op::MulAdd(a, b, c), ty.into()),
                    _ => self.b.binary(self.random.pick(&[FAdd, FSub, FMul, FDiv, FLesser, FGreater]), a, b),
                }
            }
        }
    }

    fn integer(&mut self, ty: Scalar, depth: usize) -> Value {
        use BinOp::*;
        match self.random.below(16) {
            0..3 => {
                let from = self.random.pick(&[Bool, Bool, I8, I16, I32, I32, I64]);
                let a = self.expression(from, depth);
                self.b.resize(a, ty, self.random.below(2) == 0)
            }
            3 => {
                use UnOp::*;
                let a = self.expression(ty, depth);
                self.b.unary(self.random.pick(&[Not, Not, Neg, Neg, Abs, Clz, Ctz, Popcount]), a)
            }
            4 | 5 => self.choice(ty, depth),
            6 if ty.bits() >= 32 => {
                let a = self.expression(if ty == I32 { F32 } else { F64 }, depth + 2);
                let (is_nan, zero) = (self.b.compare(Cond::FUnordered, a, a), self.b.int(ty.into(), 0));
                let bits = self.b.cast(
                    self.random.pick(&[CastOp::Bitcast, CastOp::Bitcast, CastOp::FToS, CastOp::FToU]),
                    a,
                    ty,
                );
                self.b.select(is_nan, zero, bits)
            }
            7 => {
                let ((a, count), width) = (self.pair(ty, depth), self.b.int(ty.into(), ty.bits().into()));
                let (left, rest) = (self.b.binary(Shl, a, count), self.b.binary(Sub, width, count));
                let right = self.b.binary(LShr, a, rest);
                self.b.binary(self.random.pick(&[Or, Xor, Add]), left, right)
            }
            8..11 => {
                let (a, b) = self.pair(ty, depth);
                self.b.binary(
                    self.random.pick(&[UMulHi, SMulHi, UDiv, SDiv, URem, SRem, Rotl, UMin, UMax, SMin, SMax]),
                    a,
                    b,
                )
            }
            _ => {
                let (a, b) = self.pair(ty, depth);
                self.b.binary(
                    self.random.pick(&[Add, Add, Sub, Mul, And, And, Or, Xor, Shl, LShr, AShr]),
                    a,
                    b,
                )
            }
        }
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.random.below(3) + depth {
            match self.random.below(if depth == 0 { 6 } else { 12 }) {
                3 | 4 => {
                    let ty = self.random.pick(&INTEGERS);
                    let ((address, access), mut value) = (self.address(ty), self.expression(ty, 1));
                    if self.random.below(2) == 0 {
                        let old = self.b.load(ty.into(), address, access);
                        value = self.b.binary(BinOp::Add, old, value);
                    }
                    self.b.store(address, value, access);
                }
                5 if self.helpers > 0 => self.call(),
                6 | 7 => self.branch(depth - 1),
                8 | 9 => self.counted_loop(depth - 1),
                10 => self.escape(),
                11 if self.random.below(2) == 0 => self.tangle(depth - 1),
                _ => {
                    let ((ty, variable), depth) = (self.random.pick(&self.variables), self.random.below(4));
                    let (old, value) = (self.b.read(variable), self.expression(ty, depth));
                    let value = if depth > 1 { self.b.binary(BinOp::Xor, old, value) } else { value };
                    self.b.assign(variable, value);
                }
            }
        }
    }

    fn call(&mut self) {
        let callee = FuncId::from_u32(self.random.below(self.helpers) as u32);
        let [first, second] = [(); 2].map(|()| self.random.pick(&self.objects).0);
        let (word, long) = (self.pair(I32, 1).1, self.pair(I64, 1).1);
        let result = self.b.call(callee, &[first, second, word, long], &[Type::I32])[0];
        self.b.assign(self.variables[2].1, result);
    }

    /// A condition that may short-circuit.
    fn test(&mut self, if_true: Block, if_false: Block) {
        while self.random.below(3) == 0 {
            let (condition, next) = (self.expression(Bool, 1), self.b.add_block());
            let mut targets = [next, self.random.pick(&[if_true, if_false])];
            targets.rotate_left(self.random.below(2));
            self.b.branch(condition, targets[0], targets[1]);
            self.switch_to(next);
        }
        let condition = self.expression(Bool, 2);
        self.b.branch(condition, if_true, if_false);
    }

    fn branch(&mut self, depth: usize) {
        let [first, second, join] = [(); 3].map(|()| self.b.add_block());
        self.test(first, second);
        for arm in [first, second] {
            self.switch_to(arm);
            self.statements(if arm == first { depth } else { 0 });
            self.b.jump(join, &[]);
        }
        self.switch_to(join);
    }

    fn escape(&mut self) {
        let [away, onward] = [(); 2].map(|()| self.b.add_block());
        self.test(away, onward);
        self.switch_to(away);
        match self.loops.last() {
            Some(targets) => self.b.jump(self.random.pick(targets), &[]),
            None if self.b.function.results.is_empty() => self.b.jump(onward, &[]),
            None => self.leave(),
        }
        self.switch_to(onward);
    }

    /// Makes a variable that starts at zero.
    fn counter(&mut self) -> Variable {
        let (counter, zero) = (self.b.variable(Type::I32), self.b.int(Type::I32, 0));
        self.b.assign(counter, zero);
        counter
    }

    fn step(&mut self, counter: Variable) -> Value {
        let old = self.b.read(counter);
        let new = self.b.binary_imm(BinOp::Add, old, 1);
        self.b.assign(counter, new);
        new
    }

    fn counted_loop(&mut self, depth: usize) {
        let limit = match self.random.below(4) {
            0 => self.expression(I32, 1),
            1 if !self.counters.is_empty() => self.b.read(self.random.pick(&self.counters)),
            _ => self.b.int(Type::I32, self.random.below(4) as i64),
        };
        let (limit, counter) = (self.b.binary_imm(BinOp::And, limit, 3), self.counter());
        let [header, body, latch, exit] = [(); 4].map(|()| self.b.add_block());
        let first = self.random.pick(&[header, header, body]);
        self.b.function.blocks[first].unroll =
            self.random.pick(&[Unroll::Unspecified, Unroll::Wanted, Unroll::Never]);
        self.b.jump(first, &[]);
        self.switch_to(header);
        let count = self.b.read(counter);
        let more = self.b.compare(Cond::SLt, count, limit);
        self.b.branch(more, body, exit);
        self.switch_to(body);
        self.counters.push(counter);
        self.loops.push([exit, latch]);
        self.statements(depth);
        self.counters.pop();
        self.loops.pop();
        self.b.jump(latch, &[]);
        self.switch_to(latch);
        self.step(counter);
        self.b.jump(header, &[]);
        self.switch_to(exit);
    }

    /// Blocks that jump among each other at random, a bounded number of times.
    fn tangle(&mut self, depth: usize) {
        let (counter, exit) = (self.counter(), self.b.add_block());
        let blocks: Vec<Block> = (0..2 + self.random.below(3)).map(|_| self.b.add_block()).collect();
        self.test(blocks[0], blocks[1]);
        for &block in &blocks {
            self.switch_to(block);
            self.statements(depth.min(1));
            let (count, onward) = (self.step(counter), self.b.add_block());
            let more = self.b.compare_imm(Cond::SLt, count, 5);
            self.b.branch(more, onward, exit);
            self.switch_to(onward);
            let (first, second) = (self.random.pick(&blocks), self.random.pick(&blocks));
            self.test(first, second);
        }
        self.switch_to(exit);
    }
}
