//! Division by a constant becomes multiplication.

use fastrand::Rng;
use gantry_ir::interpret::Interpreter;
use gantry_ir::{BinOp, Builder, FuncId, Function, Linkage, Module, Op, Scalar, Terminator, Type, eval};
use gantry_opt::tidy;

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

/// Mostly numbers near zero or near a power of two.
fn edge_value(random: &mut Rng, ty: Scalar) -> u64 {
    let power = 1u64 << random.usize(..ty.bits() as usize);
    let (small, byte, any) = (random.u64(..10), 8 * random.u64(..9), random.u64(..));
    let magnitude = pick(random, &[0, 1, small, small, byte, power, power - 1, power + 1, any]);
    ty.truncate(if random.u8(..5) == 0 { magnitude.wrapping_neg() } else { magnitude })
}

#[test]
fn division_by_constants_is_exact_and_divides_nothing() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1500 {
        let ty =
            pick(&mut random, &[Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I32, Scalar::I64, Scalar::I64]);
        let (op, divisor) = (
            pick(&mut random, &[BinOp::UDiv, BinOp::SDiv, BinOp::URem, BinOp::SRem]),
            edge_value(&mut random, ty),
        );
        let (shift, count) =
            (pick(&mut random, &[BinOp::LShr, BinOp::AShr]), pick(&mut random, &[0, 0, 1, 33]));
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
        let multiples = [full, half, edge_value(&mut random, ty)].map(|near| near - near % divisor.max(1));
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
