//! The instructions that involve neither calls nor other work-items.

use super::thread::Frame;
use super::{Error, Interpreter};
use crate::{BinOp, EntityRef, Op, Scalar, Space, Value, eval};

impl Interpreter<'_> {
    pub(super) fn step(&mut self, frame: &mut Frame<'_>, inst: Value) -> Result<(), Error> {
        let function = frame.function;
        let data = match *function.op(inst) {
            Op::Store { value, .. } | Op::Scatter { value, .. } | Op::ScatterRows { value, .. } => {
                function.ty(value)
            }
            _ => function.ty(inst),
        };
        for lane in 0..data.lanes.into() {
            let bits = self.evaluate(frame, inst, data.scalar, lane)?;
            frame.set(inst, lane, bits);
        }
        Ok(())
    }

    /// One lane of an instruction that yields or stores elements of type `scalar`.
    fn evaluate(
        &mut self,
        frame: &Frame<'_>,
        inst: Value,
        scalar: Scalar,
        lane: usize,
    ) -> Result<u64, Error> {
        let function = frame.function;
        let get = |value| frame.get(value, lane);
        let scalar_of = |value| function.ty(value).scalar;
        let lanes_of = |value| usize::from(function.ty(value).lanes);
        let mask_bits = |mask| (0..lanes_of(mask)).fold(0, |bits, lane| bits | frame.get(mask, lane) << lane);
        let size = scalar.bytes();
        let element = |address| get(address).wrapping_add(lane as u64 * u64::from(size));
        let indexed = |base, index, scale: u8| {
            get(base).wrapping_add_signed(scalar_of(index).signed(get(index)).wrapping_mul(scale.into()))
        };
        let in_rows = |base, index, scale: u8, run: u8, part: u8| {
            let position = usize::from(part) * lanes_of(index) + lane;
            let (row, column) = (position / usize::from(run), (position % usize::from(run)) as u64);
            let offset = scalar_of(index).signed(frame.get(index, row)).wrapping_mul(scale.into());
            get(base).wrapping_add_signed(offset).wrapping_add(column * u64::from(size))
        };
        Ok(match *function.op(inst) {
            Op::Unary(op, a) => eval::unary(op, scalar, get(a)),
            Op::Binary(op, a, b) => eval::binary(op, scalar, get(a), get(b)),
            Op::MulAdd(a, b, c) if !self.fuses => {
                eval::binary(BinOp::FAdd, scalar, eval::binary(BinOp::FMul, scalar, get(a), get(b)), get(c))
            }
            Op::Fma(a, b, c) | Op::MulAdd(a, b, c) => eval::fma(scalar, get(a), get(b), get(c)),
            Op::Compare(cond, a, b) => eval::compare(cond, scalar_of(a), get(a), get(b)).into(),
            Op::Select(condition, a, b) => get(if get(condition) != 0 { a } else { b }),
            Op::Cast(op, a) => eval::cast(op, scalar_of(a), scalar, get(a)),

            Op::Load { mask: Some(mask), .. }
            | Op::Store { mask: Some(mask), .. }
            | Op::Gather { mask: Some(mask), .. }
            | Op::Scatter { mask: Some(mask), .. }
                if get(mask) == 0 =>
            {
                0
            }
            Op::Load { address, access, .. } => self.memory.load(element(address), size, access.space)?,
            Op::Gather { base, index, scale, access, .. } => {
                self.memory.load(indexed(base, index, scale), size, access.space)?
            }
            Op::GatherRows { base, index, scale, run, part, access } => {
                self.memory.load(in_rows(base, index, scale, run, part), size, access.space)?
            }
            Op::ScatterRows { base, index, scale, run, part, value, access } => {
                let address = in_rows(base, index, scale, run, part);
                self.memory.store(address, size, access.space, get(value)).map(|()| 0)?
            }
            Op::Store { address, value, access, .. } => {
                self.memory.store(element(address), size, access.space, get(value)).map(|()| 0)?
            }
            Op::Scatter { base, index, scale, value, access, .. } => {
                self.memory.store(indexed(base, index, scale), size, access.space, get(value)).map(|()| 0)?
            }
            Op::Atomic { op, address, value, space } => {
                let old = self.memory.load(get(address), size, space)?;
                let new = op.arithmetic().map_or(get(value), |op| eval::binary(op, scalar, old, get(value)));
                self.memory.store(get(address), size, space, new).map(|()| old)?
            }
            Op::CompareExchange { address, expected, value, space } => {
                let old = self.memory.load(get(address), size, space)?;
                let new = if old == get(expected) { get(value) } else { old };
                self.memory.store(get(address), size, space, new).map(|()| old)?
            }
            Op::Fence | Op::Prefetch { .. } => 0,
            Op::SlotAddress(slot) => frame.slots[slot.index()],
            Op::GlobalAddress(global) => self.addresses[global],
            Op::SpaceOf(address) => {
                let space = self.memory.space_of(get(address));
                space.filter(|space| matches!(space, Space::Private | Space::Local)).unwrap_or(Space::Global)
                    as u64
            }
            Op::Result(call, index) => frame.results[&call][index as usize],
            Op::Host(service, words) => (self.host)(&mut self.memory, service as u64, &frame.scalars(&words)),
            Op::CallNative(target, ref words) => {
                (self.host)(&mut self.memory, get(target), &frame.scalars(words))
            }

            Op::Splat(a) => get(a),
            Op::LaneIndex => lane as u64,
            Op::LaneConstants(ref lanes) => (lanes[lane] as u32).into(),
            Op::ExtractLane(a, from) => frame.get(a, from.into()),
            Op::Any(mask) => (mask_bits(mask) != 0).into(),
            Op::All(mask) => (mask_bits(mask).count_ones() as usize == lanes_of(mask)).into(),
            Op::MaskBits(mask) => mask_bits(mask),
            Op::MaskFromBits(bits) => get(bits) >> lane & 1,
            Op::Permute(a, from) => frame.get(a, get(from) as usize % lanes_of(a)),
            Op::Shuffle(a, order) => frame.get(a, order.source(lane)),
            Op::Zip { high, a, b } => {
                frame.get([a, b][lane % 2], (lane + usize::from(high) * lanes_of(a)) / 2)
            }
            Op::Unzip { odd, a, b } => {
                let from = 2 * lane + usize::from(odd);
                frame.get([a, b][from / lanes_of(a)], from % lanes_of(a))
            }

            Op::Const(_)
            | Op::Undef
            | Op::Param
            | Op::Call(..)
            | Op::Query(_)
            | Op::Barrier
            | Op::SubGroup { .. } => {
                return Err(Error::MisplacedOperation);
            }
        })
    }
}
