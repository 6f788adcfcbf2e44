//! Appends instructions to a function. It infers result types and simplifies nothing.

use crate::{
    Access, BinOp, Block, CastOp, Cond, Edge, FuncId, Function, Loc, Op, Scalar, SlotData, Terminator, Type,
    UnOp, Value, Variable, Variables,
};

pub struct Builder {
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    /// The position that new instructions get.
    pub loc: Loc,
    variables: Variables,
}

impl Builder {
    pub fn new(function: Function) -> Self {
        Self { function, block: Block::ENTRY, loc: Loc::NONE, variables: Variables::default() }
    }

    /// Turns the variables into SSA values.
    pub fn finish(mut self) -> Function {
        self.variables.resolve(&mut self.function);
        self.function
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.add_value(op, ty, self.loc);
        self.function.blocks[self.block].insts.push(value);
        value
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.variables.declare(ty)
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(&mut self.function, self.block, variable)
    }

    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.variables.assign(self.block, variable, value);
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let single = u64::from((number as f32).to_bits());
        self.constant(ty, if ty.scalar == Scalar::F32 { single } else { number.to_bits() })
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.push(Op::Unary(op, a), self.ty(a))
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.ty(a))
    }

    pub fn binary_imm(&mut self, op: BinOp, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.push(Op::Compare(cond, a, b), self.ty(a).with_scalar(Scalar::Bool))
    }

    pub fn compare_imm(&mut self, cond: Cond, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.compare(cond, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(Op::Select(condition, if_true, if_false), self.ty(if_true))
    }

    /// Casts each lane. A value that already has the type stays as it is.
    pub fn cast(&mut self, op: CastOp, a: Value, to: Scalar) -> Value {
        let from = self.ty(a);
        if from.scalar == to { a } else { self.push(Op::Cast(op, a), from.with_scalar(to)) }
    }

    /// Truncates or extends an integer or `Bool`.
    pub fn resize(&mut self, a: Value, to: Scalar, signed: bool) -> Value {
        let op = match (to.bits() < self.ty(a).scalar.bits(), signed) {
            (true, _) => CastOp::Trunc,
            (false, true) => CastOp::SExt,
            (false, false) => CastOp::ZExt,
        };
        self.cast(op, a, to)
    }

    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return address;
        }
        let bytes = self.int(self.ty(address).with_scalar(Scalar::I64), bytes);
        self.binary(BinOp::PtrAdd, address, bytes)
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.push(Op::Load { address, mask: None, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.push(Op::Store { address, value, mask: None, access }, Type::VOID);
    }

    /// Stores a value of any type. A `Bool` or a mask takes eight bytes.
    pub fn spill(&mut self, address: Value, value: Value, access: Access) {
        let ty = self.ty(value);
        let stored = match ty.scalar {
            Scalar::Bool if ty.is_vector() => self.push(Op::MaskBits(value), Type::I64),
            Scalar::Bool => self.cast(CastOp::ZExt, value, Scalar::I64),
            _ => value,
        };
        self.store(address, stored, access);
    }

    /// Loads what [`Self::spill`] stored.
    pub fn reload(&mut self, ty: Type, address: Value, access: Access) -> Value {
        if ty.scalar != Scalar::Bool {
            return self.load(ty, address, access);
        }
        let bits = self.load(Type::I64, address, access);
        if ty.is_vector() {
            self.push(Op::MaskFromBits(bits), ty)
        } else {
            self.compare_imm(Cond::Ne, bits, 0)
        }
    }

    /// Makes a slot and gives its address.
    pub fn slot(&mut self, size: u64, align: u32, name: &str) -> Value {
        let slot =
            self.function.slots.push(SlotData { name: name.to_owned(), ..SlotData::unnamed(size, align) });
        self.push(Op::SlotAddress(slot), Type::PTR)
    }

    pub fn call(&mut self, callee: FuncId, arguments: &[Value], results: &[Type]) -> Vec<Value> {
        let call = self.push(Op::Call(callee, arguments.into()), Type::VOID);
        results.iter().zip(0..).map(|(&ty, index)| self.push(Op::Result(call, index), ty)).collect()
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.loc) = (terminator, self.loc);
    }

    pub fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.terminate(Terminator::Jump(Edge { target, arguments: arguments.to_vec() }));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    /// Ends the block with a binary search of `cases`, which are sorted by their zero-extended bits.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        self.search(value, cases, default, [0, u64::MAX]);
    }

    /// Earlier tests have shown that the value is at `least` and at `most` so much.
    fn search(&mut self, value: Value, cases: &[(u64, Block)], default: Block, [least, most]: [u64; 2]) {
        match *cases {
            [] => self.jump(default, &[]),
            [(bits, target)] if [least, most] == [bits; 2] => self.jump(target, &[]),
            [(bits, target)] => {
                let equal = self.compare_imm(Cond::Eq, value, bits as i64);
                self.branch(equal, target, default);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let is_low = self.compare_imm(Cond::ULt, value, high[0].0 as i64);
                let [below, above] = [[least, high[0].0.saturating_sub(1)], [high[0].0, most]];
                let halves = [(self.add_block(), low, below), (self.add_block(), high, above)];
                self.branch(is_low, halves[0].0, halves[1].0);
                for (block, half, range) in halves {
                    self.block = block;
                    self.search(value, half, default, range);
                }
            }
        }
    }
}
