//! Operations across lanes.

use crate::harness::*;
use fastrand::Rng;
use gantry_ir::{Cond, Op, Scalar, Type};

/// Masks with few, many, all and no lanes on.
pub fn mask_patterns(random: &mut Rng, lanes: u8) -> Vec<u64> {
    let last = 1 << (lanes - 1);
    vec![0, u64::MAX, 1, last, !1, !last, random.u64(..), random.u64(..), random.u64(..) & random.u64(..)]
}

#[test]
fn masks_and_their_bits() {
    let mut random = Rng::with_seed(1);
    for lanes in VECTOR_LANES {
        let (mut kernel, ty) = (Kernel::new(), Type::new(Scalar::Bool, lanes));
        let mask = kernel.b.push(Op::MaskFromBits(kernel.words[0]), ty);
        kernel.store(64, mask);
        let longs = kernel.b.resize(mask, Scalar::I64, true);
        let again = kernel.b.compare_imm(Cond::SLt, longs, 0);
        for (start, mask) in [(0, mask), (24, again)] {
            let summaries =
                [(Op::MaskBits(mask), Type::I64), (Op::Any(mask), Type::BOOL), (Op::All(mask), Type::BOOL)];
            for (index, (op, ty)) in summaries.into_iter().enumerate() {
                let summary = kernel.b.push(op, ty);
                kernel.store(start + 8 * index, summary);
            }
        }
        let module = kernel.finish();
        for target in targets(lanes) {
            let code = target.load(&module);
            for pattern in mask_patterns(&mut random, lanes) {
                let (mut buffer, full) = (vec![0; 512], u64::MAX >> (64 - lanes));
                code.run(&mut buffer, [pattern, 0, 0]);
                let bits = pattern & full;
                let summaries = [bits, (bits != 0).into(), (bits == full).into()].repeat(2);
                assert_eq!(read(&buffer, Scalar::I64, 6), summaries, "{target:?}, {lanes} lanes");
                let each: Vec<u64> = (0..lanes).map(|lane| bits >> lane & 1).collect();
                assert_eq!(read(&buffer[64..], Scalar::Bool, lanes), each, "{target:?}, {lanes} lanes");
            }
        }
    }
}

#[test]
fn rearrangements() {
    let mut random = Rng::with_seed(2);
    for (lanes, scalar) in VECTOR_LANES.into_iter().flat_map(|lanes| NUMBERS.map(|scalar| (lanes, scalar))) {
        let (mut kernel, ty, count) = (Kernel::new(), Type::new(scalar, lanes), usize::from(lanes));
        let buffer = random.bytes(512 * 20);
        let [a, b] = [0, 512].map(|offset| kernel.load(ty, offset));
        let indices = kernel.load(ty.with_scalar(Scalar::I32), 1024);
        let [first, second] = [0, 512].map(|offset| read(&buffer[offset..], scalar, lanes));

        let mut checks =
            vec![(Op::LaneIndex, ty.with_scalar(Scalar::I32), (0..lanes.into()).collect::<Vec<u64>>())];
        for lane in [0, 1, lanes / 2 + 1, lanes - 2] {
            checks.push((Op::ExtractLane(a, lane), scalar.into(), vec![first[usize::from(lane)]]));
        }
        if scalar.bits() >= 32 {
            let zipped: Vec<u64> = first.iter().zip(&second).flat_map(|(&a, &b)| [a, b]).collect();
            for (index, flag) in [false, true].into_iter().enumerate() {
                checks.push((Op::Zip { high: flag, a, b }, ty, zipped[index * count..][..count].to_vec()));
                let alternate = first.iter().chain(&second).copied().skip(index).step_by(2);
                checks.push((Op::Unzip { odd: flag, a, b }, ty, alternate.collect()));
            }
            if lanes <= 16 {
                let picks = read(&buffer[1024..], Scalar::I32, lanes);
                checks.push((
                    Op::Permute(a, indices),
                    ty,
                    picks.iter().map(|&pick| first[pick as usize % count]).collect(),
                ));
                let orders: [&dyn Fn(usize) -> usize; 4] = [
                    &|lane| picks[lane] as usize,
                    &|lane| lane ^ 2,
                    &|lane| lane / 2 * 6 + lane % 2,
                    &|lane| lane / 4 * 12 + lane % 4,
                ];
                for order in orders {
                    let expected = (0..count).map(|lane| first[order(lane) % count]).collect();
                    checks.push((
                        Op::Shuffle(a, gantry_ir::LaneOrder::new(lanes, |lane| order(lane) % count)),
                        ty,
                        expected,
                    ));
                }
            }
        }
        for (index, (op, ty, _)) in checks.iter().enumerate() {
            let result = kernel.b.push(op.clone(), *ty);
            kernel.store(512 * (3 + index), result);
        }
        let module = kernel.finish();
        for target in targets(lanes) {
            let code = target.load(&module);
            let mut output = buffer.clone();
            code.run(&mut output, [0; 3]);
            for ((op, ty, wanted), room) in checks.iter().zip(output.chunks(512).skip(3)) {
                assert_eq!(&read(room, ty.scalar, ty.lanes), wanted, "{target:?}: {op:?}, {ty:?}");
            }
        }
    }
}
