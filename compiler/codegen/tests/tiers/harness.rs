//! Builds functions that work on one buffer, and runs them on each target.

use fastrand::Rng;
use gantry_codegen::{Cpu, Executable, Object, cranelift, legalise, wide};
use gantry_ir::*;

pub const MEMORY: Access = Access::plain(Space::Global, 1);
pub const INTS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
pub const FLOATS: [Scalar; 2] = [Scalar::F32, Scalar::F64];
pub const NUMBERS: [Scalar; 6] =
    [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64];
pub const VECTOR_LANES: [u8; 5] = [4, 8, 16, 32, 64];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tier {
    Cranelift,
    /// Cranelift, after every expansion that legalisation has.
    Expanded,
    Wide,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    tier: Tier,
    without: &'static str,
}

/// The targets on which to try a lane count. The slower ones take turns.
pub fn targets(lanes: u8) -> Vec<Target> {
    let all: [(Tier, &str, &[u8]); 9] = [
        (Tier::Cranelift, "", &[1, 4, 64]),
        (Tier::Cranelift, "avx512", &[16]),
        (Tier::Cranelift, "avx", &[1, 4]),
        (Tier::Cranelift, "sse3", &[1, 8]),
        (Tier::Expanded, "", &[1, 8, 32]),
        (Tier::Wide, "", &[1, 4, 8, 16, 32, 64]),
        (Tier::Wide, "avx512", &[1, 4, 8, 16, 32, 64]),
        (Tier::Wide, "fast-gather,fast-masked-store", &[4, 8, 32]),
        (Tier::Wide, "avx512,fast-gather,fast-masked-store", &[1, 4, 16]),
    ];
    let unwanted = std::env::var("GANTRY_TIER").ok().map(|only| only != "wide");
    let runs = |&(tier, without, counts): &(Tier, &str, &[u8])| {
        let possible = tier != Tier::Wide || Cpu::detect().without(without).wide_register_bytes().is_some();
        possible && counts.contains(&lanes) && unwanted != Some(tier == Tier::Wide)
    };
    all.into_iter().filter(runs).map(|(tier, without, _)| Target { tier, without }).collect()
}

impl Target {
    pub fn compile(self, module: &Module) -> Object {
        let cpu = Cpu::detect().with_quick_accesses().without(self.without);
        match self.tier {
            Tier::Cranelift => cranelift::compile(module, &cpu).unwrap(),
            Tier::Expanded => {
                let mut module = module.clone();
                module
                    .functions
                    .values_mut()
                    .for_each(|function| *function = legalise(function, &is_required));
                cranelift::compile(&module, &cpu).unwrap()
            }
            Tier::Wide => wide::compile(module, &cpu).unwrap(),
        }
    }

    pub fn load(self, module: &Module) -> Code {
        Code(Executable::load(&self.compile(module), "test").unwrap())
    }
}

/// What legalisation demands of a back end, and the float operations for which it has only a loop.
fn is_required(function: &Function, op: &Op, ty: Type) -> bool {
    use BinOp::*;
    let whole = |ty: Type| ty.scalar.bits() >= 32;
    match *op {
        Op::Unary(op, _) => op == UnOp::Sqrt,
        Op::Binary(And | Or | Xor, ..) => whole(ty) || ty.scalar == Scalar::Bool,
        Op::Binary(Add | Sub | PtrAdd | FAdd | FSub | FMul | FDiv, ..) => whole(ty),
        Op::Binary(Shl | LShr, _, count) => {
            whole(ty) && (!ty.is_vector() || function.as_const(count).is_some())
        }
        Op::Binary(Mul | AShr, ..) => whole(ty) && !ty.is_vector(),
        Op::Binary(UMulHi, ..) => ty.scalar == Scalar::I32 && ty.lanes == 32,
        Op::Binary(..) => false,
        Op::Compare(cond, a, _) => {
            let basic = matches!(cond, Cond::Eq | Cond::SLt | Cond::FEq | Cond::FLt | Cond::FLe);
            whole(function.ty(a)) && (basic || !ty.is_vector())
        }
        Op::Select(condition, ..) => whole(ty) && function.ty(condition).lanes == ty.lanes,
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt, a) => {
            let from = function.ty(a).scalar;
            !ty.is_vector() || from != Scalar::Bool && [from, ty.scalar].contains(&Scalar::I32)
        }
        Op::Cast(CastOp::SToF, a) => !ty.is_vector() || function.ty(a).scalar == Scalar::I32,
        Op::Cast(CastOp::FToS, _) => ty.is_vector() && ty.scalar == Scalar::I32,
        Op::Cast(op, _) => matches!(op, CastOp::Bitcast | CastOp::FExt | CastOp::FTrunc),
        Op::Load { mask, .. } | Op::Store { mask, .. } => mask.is_none(),
        Op::Splat(_) => whole(ty),
        Op::Fma(..) => !ty.is_vector(),
        Op::Any(_) | Op::All(_) | Op::MaskFromBits(_) | Op::ExtractLane(..) | Op::Permute(..) => false,
        Op::Zip { .. } | Op::Unzip { .. } | Op::Gather { .. } | Op::Scatter { .. } => false,
        Op::ScatterRows { .. } | Op::Shuffle(..) => false,
        _ => true,
    }
}

pub struct Code(Executable);

impl Code {
    /// The function gets the buffer as its arena, and the words as its group ids.
    pub fn run(&self, buffer: &mut [u8], [x, y, z]: [u64; 3]) {
        // SAFETY: each test gives its function all the memory that it touches.
        unsafe { self.0.entry()(&LaunchHeader::default(), buffer.as_mut_ptr(), x, y, z) }
    }
}

/// An entry function under construction.
pub struct Kernel {
    pub b: Builder,
    pub buffer: Value,
    pub words: [Value; 3],
}

impl Kernel {
    pub fn new() -> Self {
        let params = [Type::PTR, Type::PTR, Type::I64, Type::I64, Type::I64];
        let function = Function::new("test", Linkage::Export, &params, &[]);
        let &[_, buffer, x, y, z] = function.params() else { unreachable!() };
        Self { b: Builder::new(function), buffer, words: [x, y, z] }
    }

    pub fn at(&mut self, offset: usize) -> Value {
        self.b.offset(self.buffer, offset as i64)
    }

    /// In memory, a `Bool` is an `I32`.
    pub fn load(&mut self, ty: Type, offset: usize) -> Value {
        let address = self.at(offset);
        let value = self.b.load(ty.with_scalar(in_memory(ty.scalar)), address, MEMORY);
        if ty.scalar == Scalar::Bool { self.b.compare_imm(Cond::Ne, value, 0) } else { value }
    }

    pub fn store(&mut self, offset: usize, value: Value) {
        let value = self.b.cast(CastOp::ZExt, value, in_memory(self.b.ty(value).scalar));
        let address = self.at(offset);
        self.b.store(address, value, MEMORY);
    }

    pub fn finish(mut self) -> Module {
        self.b.terminate(Terminator::Return(Vec::new()));
        let mut module = Module::default();
        module.functions.push(self.b.finish());
        module
    }
}

pub fn in_memory(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::I32 } else { scalar }
}

pub fn write(bytes: &mut [u8], scalar: Scalar, values: &[u64]) {
    let size = in_memory(scalar).bytes() as usize;
    for (index, value) in values.iter().enumerate() {
        bytes[index * size..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

pub fn read(bytes: &[u8], scalar: Scalar, count: u8) -> Vec<u64> {
    let elements = bytes.chunks(in_memory(scalar).bytes() as usize).take(count.into());
    elements.map(|element| element.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))).collect()
}

pub trait Draw {
    fn bytes(&mut self, count: usize) -> Vec<u8>;
    fn value(&mut self, scalar: Scalar) -> u64;
}

impl Draw for Rng {
    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.u8(..)).collect()
    }

    /// Mostly values at which expansions change course: next to powers of two, ties and special floats.
    fn value(&mut self, scalar: Scalar) -> u64 {
        let (bits, nudge) = (u64::from(scalar.bits()), self.u64(..3).wrapping_sub(1));
        let sign = if self.u64(..2) == 0 { 1 } else { -1 };
        scalar.truncate(match (scalar.is_float(), self.u64(..6)) {
            (_, 0) => self.u64(..),
            (false, 1) => (self.u64(..3) as i64 * sign) as u64,
            (false, 2) => scalar.truncate(self.u64(..)) >> self.u64(..bits),
            (false, 3) => {
                let top = 1u64 << self.u64(..bits);
                (top | top >> [24, 53][self.u64(..2) as usize]).wrapping_mul(sign as u64).wrapping_add(nudge)
            }
            (false, 4) => (1u64 << (bits - 1)).wrapping_add(nudge),
            (false, _) => (1u64 << self.u64(..bits)).wrapping_mul(sign as u64).wrapping_add(nudge),
            (true, kind) => {
                const SPECIAL: [f64; 8] = [0.0, 0.5, 1.0, 65504.0, 65520.0, 1e300, f64::INFINITY, f64::NAN];
                let size = match kind {
                    1 => SPECIAL[self.u64(..8) as usize],
                    2 => 2f64.powi([-25, -24, -14, 23, 24, 31, 32, 52, 53, 63, 64][self.u64(..11) as usize]),
                    3 => self.u64(..32) as f64 / 4.0,
                    4 => self.u64(..4096) as f64 * 2f64.powi(self.u64(..40) as i32 - 32),
                    _ => (self.u64(..) >> self.u64(..64)) as f64 / 4.0,
                };
                eval::from_double(scalar, size * sign as f64).wrapping_add(nudge.wrapping_mul(self.u64(..2)))
            }
        })
    }
}
