//! Loops, calls and spills.

use crate::harness::{Kernel, *};
use fastrand::Rng;
use gantry_ir::*;

/// More values than registers rotate through a loop's parameters, across a call.
#[test]
fn values_survive_loops_and_calls() {
    const CARRIED: usize = 20;
    const TURNS: u64 = 7;
    extern "C" fn weigh(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
        a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f
    }
    let mut random = Rng::with_seed(7);
    for (lanes, scalar) in [1, 8, 16].into_iter().flat_map(|lanes| INTS.map(|scalar| (lanes, scalar))) {
        let (mut kernel, ty) = (Kernel::new(), Type::new(scalar, lanes));
        let mut initial: Vec<Value> = (0..CARRIED).map(|index| kernel.load(ty, 128 * index)).collect();
        initial.push(kernel.words[0]);
        let (body, exit) = (kernel.b.add_block(), kernel.b.add_block());
        kernel.b.function.blocks[exit].cold = true;
        kernel.b.jump(body, &initial);
        kernel.b.block = body;
        let mut next: Vec<Value> = (0..CARRIED).map(|_| kernel.b.function.add_param(body, ty)).collect();
        let count = kernel.b.function.add_param(body, Type::I64);
        let words = [1, 10, 100, 1000, 10000].map(|word| kernel.b.constant(Type::I64, word));
        let target = kernel.b.cast(CastOp::Bitcast, kernel.words[1], Scalar::Ptr);
        let weight =
            kernel.b.push(Op::CallNative(target, words.into_iter().chain([count]).collect()), Type::I64);
        let mut weight = kernel.b.resize(weight, scalar, false);
        if lanes > 1 {
            weight = kernel.b.push(Op::Splat(weight), ty);
        }
        next.rotate_left(1);
        next[0] = kernel.b.binary(BinOp::Add, next[0], weight);
        let left = kernel.b.binary_imm(BinOp::Sub, count, 1);
        let more = kernel.b.compare_imm(Cond::Ne, left, 0);
        kernel.b.branch(more, Edge { target: body, arguments: [&next[..], &[left]].concat() }, exit);
        kernel.b.block = exit;
        next.iter().enumerate().for_each(|(index, &value)| kernel.store(128 * index, value));
        let module = kernel.finish();

        let buffer = random.bytes(128 * CARRIED);
        let split =
            |buffer: &[u8]| buffer.chunks(128).map(|room| read(room, scalar, lanes)).collect::<Vec<_>>();
        let mut wanted = split(&buffer);
        for count in (1..=TURNS).rev() {
            wanted.rotate_left(1);
            wanted[0]
                .iter_mut()
                .for_each(|lane| *lane = scalar.truncate(lane.wrapping_add(54321 + 6 * count)));
        }
        for target in targets(lanes) {
            let code = target.load(&module);
            let mut output = buffer.clone();
            code.run(&mut output, [TURNS, weigh as *const () as u64, 0]);
            assert_eq!(split(&output), wanted, "{target:?}, {ty:?}");
        }
    }
}

/// Hundreds of values live through hundreds of blocks, which is past the register allocator's budget.
#[test]
fn long_lives_go_to_the_stack() {
    const VALUES: usize = 300;
    const BLOCKS: usize = 900;
    const SCALARS: [Scalar; 5] = [Scalar::Bool, Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
    for lanes in [1, 16] {
        let mut kernel = Kernel::new();
        let scalar = |index: usize| SCALARS[index % SCALARS.len()];
        let values: Vec<Value> =
            (0..VALUES).map(|index| kernel.load(Type::new(scalar(index), lanes), 128 * index)).collect();
        for _ in 0..BLOCKS {
            let next = kernel.b.add_block();
            kernel.b.jump(next, &[]);
            kernel.b.block = next;
        }
        values.iter().enumerate().for_each(|(index, &value)| kernel.store(128 * (VALUES + index), value));
        let module = kernel.finish();
        let demoted = gantry_codegen::demote_long_lives(&module.functions[FuncId::new(0)]);
        assert!(demoted.slots.len() >= VALUES);

        let input: Vec<u8> = Rng::with_seed(3).bytes(128 * VALUES).iter().map(|byte| byte & 0x81).collect();
        for target in targets(lanes) {
            let mut buffer = [&input[..], &vec![0; 128 * VALUES]].concat();
            target.load(&module).run(&mut buffer, [0; 3]);
            for (index, (before, after)) in
                input.chunks(128).zip(buffer[input.len()..].chunks(128)).enumerate()
            {
                let mut wanted = read(before, scalar(index), lanes);
                if scalar(index) == Scalar::Bool {
                    wanted.iter_mut().for_each(|lane| *lane = u64::from(*lane != 0));
                }
                assert_eq!(read(after, scalar(index), lanes), wanted, "{target:?}, value {index}");
            }
        }
    }
}

/// Each function keeps a word in a frame of several pages while it calls the next.
#[test]
fn functions_call_each_other_with_frames_of_their_own() {
    const FRAME: u32 = 20_000;
    let mut module = Module::default();
    for depth in 0..3 {
        let mut kernel = Kernel::new();
        let slot = kernel.b.slot(FRAME.into(), 16, "");
        kernel.b.store(slot, kernel.words[0], MEMORY);
        if depth < 2 {
            let [x, y, z] = kernel.words;
            kernel.b.call(FuncId::new(depth + 1), &[kernel.buffer, kernel.buffer, y, z, x], &[]);
        }
        let kept = kernel.b.load(Type::I64, slot, MEMORY);
        kernel.store(8 * depth, kept);
        module.functions.push(kernel.finish().functions[FuncId::new(0)].clone());
    }
    for target in targets(1) {
        let (object, code) = (target.compile(&module), target.load(&module));
        assert!((3 * FRAME..4 * FRAME).contains(&object.stack_bytes), "{target:?}: {}", object.stack_bytes);
        let mut buffer = [0; 24];
        code.run(&mut buffer, [11, 22, 33]);
        assert_eq!(read(&buffer, Scalar::I64, 3), [11, 22, 33], "{target:?}");
    }
}

#[test]
fn the_wide_tier_says_why_it_declines() {
    use gantry_codegen::Cpu;
    use gantry_codegen::wide::{Declined, Unsupported, compile};
    let mut kernel = Kernel::new();
    kernel.b.slot(1 << 30, 16, "");
    let (module, cpu) = (kernel.finish(), Cpu::detect());
    assert_eq!(compile(&module, &cpu.without("avx")).err(), Some(Declined::NoTarget));
    if cpu.wide_register_bytes().is_some() {
        let reason = compile(&module, &cpu).err().unwrap();
        assert_eq!(reason, Declined::Unsupported { function: "test".into(), what: Unsupported::LargeFrame });
        assert_eq!(reason.to_string(), "'test' has slots too large for the stack");
    }
}

#[test]
fn unreachable_returns() {
    let mut kernel = Kernel::new();
    kernel.store(0, kernel.words[0]);
    kernel.b.block = kernel.b.add_block();
    let module = kernel.finish();
    for target in targets(1) {
        let code = target.load(&module);
        let mut buffer = [0; 8];
        code.run(&mut buffer, [5, 0, 0]);
        assert_eq!(buffer[0], 5, "{target:?}");
    }
}
