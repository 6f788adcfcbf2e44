//! Masked and indexed accesses, and atomics.

use crate::harness::*;
use crate::lanes::mask_patterns;
use fastrand::Rng;
use gantry_ir::{Access, AccessKind, AtomicOp, BinOp, Op, Scalar, Space, Type, eval};

/// One page between two that fault.
struct GuardedPage(*mut u8);

impl GuardedPage {
    const SIZE: usize = 1 << 16;

    fn new() -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and the middle third lies within it.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 3 * Self::SIZE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            let page = start.byte_add(Self::SIZE);
            assert_eq!(libc::mprotect(page, Self::SIZE, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self(page.cast())
        }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the page is never unmapped, and only `self` refers to it.
        unsafe { std::slice::from_raw_parts_mut(self.0, Self::SIZE) }
    }
}

fn vector_types() -> impl Iterator<Item = Type> {
    VECTOR_LANES.into_iter().flat_map(|lanes| NUMBERS.map(|scalar| Type::new(scalar, lanes)))
}

/// What a load and then a store do, with lane `n` at `offsets[n]`. Returns what was loaded.
fn exchange(memory: &mut [u8], scalar: Scalar, offsets: &[i64], mask: u64, values: &[u64]) -> Vec<u64> {
    let is_on = |lane: usize| mask >> lane & 1 == 1;
    let load = |lane| if is_on(lane) { read(&memory[offsets[lane] as usize..], scalar, 1)[0] } else { 0 };
    let loaded = (0..offsets.len()).map(load).collect();
    for lane in (0..offsets.len()).filter(|&lane| is_on(lane)) {
        write(&mut memory[offsets[lane] as usize..], scalar, &[values[lane]]);
    }
    loaded
}

#[test]
fn lanes_that_are_off_touch_nothing() {
    let (mut random, mut page) = (Rng::with_seed(3), GuardedPage::new());
    page.bytes().copy_from_slice(&random.bytes(GuardedPage::SIZE));
    for ty in vector_types() {
        let mut kernel = Kernel::new();
        let mask = Some(kernel.b.push(Op::MaskFromBits(kernel.words[0]), ty.with_scalar(Scalar::Bool)));
        let address = kernel.b.cast(gantry_ir::CastOp::Bitcast, kernel.words[1], Scalar::Ptr);
        let (loaded, value) =
            (kernel.b.push(Op::Load { address, mask, access: MEMORY }, ty), kernel.load(ty, 0));
        kernel.b.push(Op::Store { address, value, mask, access: MEMORY }, Type::VOID);
        kernel.store(512, loaded);
        let module = kernel.finish();

        let (size, end) = (i64::from(ty.scalar.bytes()), GuardedPage::SIZE as i64);
        let mut trials: Vec<(u64, i64)> =
            mask_patterns(&mut random, ty.lanes).into_iter().map(|mask| (mask, 1001)).collect();
        trials.extend([
            (0, -4096),
            (!1, -size),
            (0b111, end - 3 * size),
            (u64::MAX, end - i64::from(ty.bytes())),
        ]);
        for target in targets(ty.lanes) {
            let code = target.load(&module);
            for &(mask, start) in &trials {
                let (mut buffer, mut wanted) = (random.bytes(1024), page.bytes().to_vec());
                let offsets: Vec<i64> = (0..ty.lanes.into()).map(|lane: i64| start + lane * size).collect();
                let loaded =
                    exchange(&mut wanted, ty.scalar, &offsets, mask, &read(&buffer, ty.scalar, ty.lanes));
                code.run(&mut buffer, [mask, (page.0 as u64).wrapping_add_signed(start), 0]);
                assert_eq!(
                    read(&buffer[512..], ty.scalar, ty.lanes),
                    loaded,
                    "{target:?}, {ty:?}, mask {mask:x}"
                );
                assert!(page.bytes() == wanted, "{target:?}, {ty:?}, mask {mask:x}: wrong store");
            }
        }
    }
}

#[test]
fn gathers_and_scatters() {
    const TABLE: usize = 2048;
    let mut random = Rng::with_seed(4);
    let forms = [(Scalar::I32, true), (Scalar::I32, false), (Scalar::I64, true), (Scalar::I64, false)];
    for (ty, (index_type, masked)) in vector_types().flat_map(|ty| forms.map(|form| (ty, form))) {
        let (mut kernel, scale, access) = (Kernel::new(), 1 << random.u64(..4), MEMORY);
        let mask =
            masked.then(|| kernel.b.push(Op::MaskFromBits(kernel.words[0]), ty.with_scalar(Scalar::Bool)));
        let (base, value, index) =
            (kernel.at(TABLE), kernel.load(ty, 0), kernel.load(ty.with_scalar(index_type), 512));
        let loaded = kernel.b.push(Op::Gather { base, index, scale, mask, access }, ty);
        kernel.b.push(Op::Scatter { base, index, scale, value, mask, access }, Type::VOID);
        kernel.store(1024, loaded);
        let module = kernel.finish();

        let initial = random.bytes(TABLE + 512);
        for target in targets(ty.lanes) {
            let code = target.load(&module);
            for mask in if masked { mask_patterns(&mut random, ty.lanes) } else { vec![u64::MAX] } {
                let index =
                    |lane| if mask >> lane & 1 == 1 { random.u64(..100) as i64 - 50 } else { -0x7000_0000 };
                let indices: Vec<i64> = (0..ty.lanes).map(index).collect();
                let mut buffer = initial.clone();
                write(
                    &mut buffer[512..],
                    index_type,
                    &indices.iter().map(|&index| index as u64).collect::<Vec<_>>(),
                );
                let offsets: Vec<i64> =
                    indices.iter().map(|index| TABLE as i64 + index * i64::from(scale)).collect();
                let mut wanted = buffer.clone();
                let loaded =
                    exchange(&mut wanted, ty.scalar, &offsets, mask, &read(&buffer, ty.scalar, ty.lanes));
                write(&mut wanted[1024..], ty.scalar, &loaded);
                code.run(&mut buffer, [mask, 0, 0]);
                assert!(buffer == wanted, "{target:?}, {ty:?} by {index_type:?} * {scale}, mask {mask:x}");
            }
        }
    }
}

#[test]
fn constant_places_and_masks_keep_between_the_outermost_lanes() {
    let (mut random, mut page) = (Rng::with_seed(7), GuardedPage::new());
    page.bytes().copy_from_slice(&random.bytes(GuardedPage::SIZE));
    let patterns: [fn(i64) -> i64; 9] = [
        |lane| lane,
        |lane| -lane,
        |lane| lane / 4 * 40 + lane % 4,
        |lane| lane / 8 * 9 + lane % 8,
        |lane| lane / 6 * 128 + lane % 6,
        |lane| lane % 2 * 3,
        |lane| lane / 4,
        |lane| 2 * lane - lane % 2,
        |lane| lane * 37 % 101,
    ];
    for (ty, (number, pattern)) in
        vector_types().flat_map(|ty| (0..).zip(patterns).map(move |each| (ty, each)))
    {
        let (mut kernel, size, access) = (Kernel::new(), i64::from(ty.scalar.bytes()), MEMORY);
        let on = [u64::MAX, u64::MAX, 0x00ff_0ff1, !1, random.u64(..) | 2][random.usize(..5)];
        let bits = kernel.b.constant(Type::I64, on);
        let mask =
            (on != u64::MAX).then(|| kernel.b.push(Op::MaskFromBits(bits), ty.with_scalar(Scalar::Bool)));
        let places: Vec<i64> = (0..ty.lanes.into()).map(|lane| pattern(lane) * size).collect();
        let index = Op::LaneConstants(places.iter().map(|&place| place as i32).collect());
        let index = kernel.b.push(index, ty.with_scalar(Scalar::I32));
        let (base, value) =
            (kernel.b.cast(gantry_ir::CastOp::Bitcast, kernel.words[0], Scalar::Ptr), kernel.load(ty, 0));
        let [load, store] = match number {
            0 => [Op::Load { address: base, mask, access }, Op::Store { address: base, value, mask, access }],
            _ => [
                Op::Gather { base, index, scale: 1, mask, access },
                Op::Scatter { base, index, scale: 1, value, mask, access },
            ],
        };
        let loaded = kernel.b.push(load, ty);
        kernel.b.push(store, Type::VOID);
        kernel.store(512, loaded);
        let module = kernel.finish();

        let active = || (0..).zip(&places).filter(|(lane, _)| on >> lane & 1 == 1).map(|(_, &place)| place);
        for target in targets(ty.lanes) {
            let code = target.load(&module);
            for start in [-active().min().unwrap(), GuardedPage::SIZE as i64 - size - active().max().unwrap()]
            {
                let (mut buffer, mut wanted) = (random.bytes(1024), page.bytes().to_vec());
                let offsets: Vec<i64> = places.iter().map(|place| start + place).collect();
                let loaded =
                    exchange(&mut wanted, ty.scalar, &offsets, on, &read(&buffer, ty.scalar, ty.lanes));
                code.run(&mut buffer, [(page.0 as u64).wrapping_add_signed(start), 0, 0]);
                let case = format!("{target:?}, {ty:?}, pattern {number}, mask {on:x}");
                assert_eq!(read(&buffer[512..], ty.scalar, ty.lanes), loaded, "{case}");
                assert!(page.bytes() == wanted, "{case}: wrong store");
            }
        }
    }
}

#[test]
fn every_kind_of_access_copies() {
    let (mut random, mut page) = (Rng::with_seed(5), GuardedPage::new());
    let scalars = [AccessKind::Volatile, AccessKind::Atomic].map(|kind| (1, kind));
    let vectors = [(4, AccessKind::Streaming), (16, AccessKind::Streaming), (8, AccessKind::Volatile)];
    for (lanes, kind) in scalars.into_iter().chain(vectors) {
        let mut kernel = Kernel::new();
        let (mut wanted, access) = (random.bytes(4096), Access { kind, ..MEMORY });
        let initial = wanted.clone();
        for (index, scalar) in NUMBERS.into_iter().enumerate() {
            let (ty, from, to) = (Type::new(scalar, lanes), 512 * index, 512 * index + 256);
            let (source, target) = (kernel.at(from), kernel.at(to));
            let value =
                kernel.b.load(ty, source, if kind == AccessKind::Streaming { MEMORY } else { access });
            kernel.b.store(target, value, access);
            wanted.copy_within(from..from + ty.bytes() as usize, to);
        }
        kernel.b.push(Op::Fence, Type::VOID);
        let module = kernel.finish();
        for target in targets(lanes) {
            let code = target.load(&module);
            let buffer = &mut page.bytes()[..4096];
            buffer.copy_from_slice(&initial);
            code.run(buffer, [0; 3]);
            assert!(buffer == wanted, "{target:?}: {kind:?}");
        }
    }
}

#[test]
fn atomics_give_the_old_value_and_leave_the_new() {
    let ops = [
        (AtomicOp::Add, BinOp::Add),
        (AtomicOp::Sub, BinOp::Sub),
        (AtomicOp::And, BinOp::And),
        (AtomicOp::Or, BinOp::Or),
        (AtomicOp::Xor, BinOp::Xor),
        (AtomicOp::UMin, BinOp::UMin),
        (AtomicOp::UMax, BinOp::UMax),
        (AtomicOp::SMin, BinOp::SMin),
        (AtomicOp::SMax, BinOp::SMax),
    ];
    let mut random = Rng::with_seed(6);
    for scalar in [Scalar::I32, Scalar::I64] {
        let (mut kernel, space, size) = (Kernel::new(), Space::Global, scalar.bytes() as usize);
        let [value, expected, _] = kernel.words.map(|word| kernel.b.resize(word, scalar, false));
        for index in 0..=ops.len() + 1 {
            let address = kernel.at(index * size);
            let op = match ops.get(index) {
                Some(&(op, _)) => Op::Atomic { op, address, value, space },
                None if index == ops.len() => Op::Atomic { op: AtomicOp::Exchange, address, value, space },
                None => Op::CompareExchange { address, expected, value, space },
            };
            let old = kernel.b.push(op, scalar.into());
            kernel.store(128 + index * size, old);
        }
        let module = kernel.finish();
        for target in targets(1) {
            let code = target.load(&module);
            for round in 0..32 {
                let (old, value, mut buffer) = (random.value(scalar), random.value(scalar), vec![0; 256]);
                write(&mut buffer, scalar, &[old; 11]);
                code.run(&mut buffer, [value, old ^ (round % 2), 0]);
                let mut wanted = ops.map(|(_, op)| eval::binary(op, scalar, old, value)).to_vec();
                wanted.extend([value, if round % 2 == 0 { value } else { old }]);
                assert_eq!(read(&buffer, scalar, 11), wanted, "{target:?}");
                assert_eq!(read(&buffer[128..], scalar, 11), [old; 11], "{target:?}");
            }
        }
    }
}
