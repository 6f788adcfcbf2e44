//! Random IR must mean the same after the passes. `GANTRY_SEEDS=FIRST..END` runs other seeds.

use crate::generator::{self, BUFFER_BYTES, Random};
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::interpret::Interpreter;
use gantry_ir::loops::Loops;
use gantry_ir::{
    BinOp, Builder, FuncId, Function, Linkage, Module, Op, Scalar, Space, Terminator, Type, eval, verify,
};
use gantry_opt::{Effort, Known, Specialisation, optimise, tidy};

struct Inputs {
    memory: Vec<u8>,
    numbers: [u64; 2],
    one_buffer: bool,
    fuses: bool,
}

fn run(module: &Module, inputs: &Inputs) -> Result<Vec<u8>, String> {
    verify::module(module)?;
    let mut interpreter = Interpreter::new(module);
    interpreter.fuses = inputs.fuses;
    interpreter.fuel = 1 << 22;
    let first = interpreter.memory.allocate(Space::Global, inputs.memory.clone());
    let second = first + if inputs.one_buffer { 4 } else { 32 };
    interpreter.call(module.kernels[0].function, &[first, second, inputs.numbers[0], inputs.numbers[1]])?;
    Ok(interpreter.memory.bytes(first, BUFFER_BYTES)?.to_vec())
}

fn check(seed: u64) {
    let mut random = Random(seed);
    let module = generator::module(&mut random);
    let [one_buffer, fuses, knows] = [(); 3].map(|()| random.below(2) == 0);
    let memory =
        (0..BUFFER_BYTES / 4).flat_map(|_| (random.edgy(Scalar::I32) as u32).to_le_bytes()).collect();
    let inputs =
        Inputs { memory, numbers: [random.edgy(Scalar::I32), random.edgy(Scalar::I64)], one_buffer, fuses };
    let known = [
        Known::Unknown,
        Known::Unknown,
        Known::Bits(inputs.numbers[0]),
        Known::ImageFormat((inputs.numbers[1] >> 48) as u16),
    ];
    let specialisation = Specialisation {
        params: if knows { known.to_vec() } else { Vec::new() },
        queries: Vec::new(),
        disjoint_buffers: !one_buffer,
        near: knows == fuses,
        has_fma: fuses,
        effort: random.pick(&[Effort::Quick, Effort::Full]),
    };
    let expected = run(&module, &inputs).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"));
    let agree = |passes: &str, after: &Module| {
        let got = run(after, &inputs);
        assert!(
            got.as_ref() == Ok(&expected),
            "seed {seed}, {passes}: {:?}\n{module}\nbecame\n{after}",
            got.err()
        );
    };

    let optimised = optimise(&module, &module.kernels[0], &specialisation);
    agree("optimise", &optimised);
    for function in optimised.functions.values() {
        let cfg = Cfg::new(function);
        assert!(Loops::new(&cfg, &Dominators::new(&cfg)).reducible, "seed {seed}");
    }
    if !fuses {
        let mut tidied = module.clone();
        tidied.functions.values_mut().for_each(tidy);
        agree("tidy", &tidied);
    }
}

#[test]
fn passes_keep_the_meaning_of_random_functions() {
    let range = std::env::var("GANTRY_SEEDS").unwrap_or("0..150".into());
    let (first, end) = range.split_once("..").expect("GANTRY_SEEDS is FIRST..END");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(check);
}

#[test]
fn division_by_constants_is_exact_and_divides_nothing() {
    let mut random = Random(1);
    for _ in 0..1500 {
        let ty = random.pick(&[Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I32, Scalar::I64, Scalar::I64]);
        let (op, divisor) =
            (random.pick(&[BinOp::UDiv, BinOp::SDiv, BinOp::URem, BinOp::SRem]), random.edgy(ty));
        let (shift, count) = (random.pick(&[BinOp::LShr, BinOp::AShr]), random.pick(&[0, 0, 1, 33]));
        let mut b =
            Builder::new(Function::new("divide", Linkage::Export, &[Type::from(ty)], &[Type::from(ty)]));
        let dividend = b.binary_imm(shift, b.function.params()[0], count);
        let result = b.binary_imm(op, dividend, divisor as i64);
        b.terminate(Terminator::Return(vec![result]));
        let mut module = Module::default();
        let id: FuncId = module.functions.push(b.finish());
        tidy(&mut module.functions[id]);
        let function = &module.functions[id];
        let mut placed = function.blocks.values().flat_map(|block| &block.insts);
        assert!(
            !placed.any(|&inst| matches!(function.op(inst), Op::Binary(found, ..) if *found == op)),
            "{module}"
        );

        let mut interpreter = Interpreter::new(&module);
        let (full, half) = (ty.truncate(u64::MAX), 1 << (ty.bits() - 1));
        let multiples = [full, half, random.edgy(ty)].map(|near| near - near % divisor.max(1));
        for x in multiples
            .into_iter()
            .chain([0, half])
            .flat_map(|x| [x, x.wrapping_sub(1), x.wrapping_neg(), !x, x.wrapping_add(1)])
        {
            let x = ty.truncate(x);
            let expected = eval::binary(op, ty, eval::binary(shift, ty, x, count as u64), divisor);
            assert_eq!(interpreter.call(id, &[x]), Ok(vec![expected]), "{x} {op:?} {divisor}\n{module}");
        }
    }
}
