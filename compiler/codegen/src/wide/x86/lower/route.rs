//! Shuffles, and selects by constant masks. A nest of them is lowered as one choice of lanes from registers.

use super::super::isa::table;
use super::super::machine::Inst;
use super::Lowerer;
use crate::wide::target::Shape;
use gantry_ir::{Op, Value};
use regalloc2::VReg;
use smallvec::SmallVec;

/// How many levels of a nest are seen through.
const DEEPEST_NEST: u32 = 8;

/// The immediate of a shuffle that moves nothing.
const UNCHANGED: u8 = 0xe4;

/// A register, and a lane of it.
type Source = (VReg, usize);

impl Lowerer<'_> {
    pub(super) fn routed(&mut self, value: Value, part: usize) -> VReg {
        let (shape, mut sources) = (self.shape_of(value), SmallVec::<[Source; 16]>::new());
        let count = shape.lanes();
        let mut registers = SmallVec::<[((Value, usize), VReg); 4]>::new();
        for lane in part * count..(part + 1) * count {
            let (origin, lane) = self.origin(value, lane);
            let holder = (origin, lane / count);
            let known = registers.iter().find(|(known, _)| *known == holder).map(|&(_, register)| register);
            let register = known.unwrap_or_else(|| self.register(origin, lane / count));
            registers.extend(known.is_none().then_some((holder, register)));
            sources.push((register, lane % count));
        }
        self.pick(shape, &sources)
    }

    /// The value and lane that a lane is a copy of. What has other users is made anyway, and so ends the search.
    fn origin(&self, mut value: Value, mut lane: usize) -> (Value, usize) {
        for depth in 0..DEEPEST_NEST {
            (value, lane) = match *self.op(value) {
                _ if depth > 0 && !(self.has_one_use(value) && self.is_near(value)) => break,
                Op::Shuffle(a, order) => (a, order.source(lane)),
                Op::Select(mask, on, off) if let Some(bits) = self.known_mask(mask) => {
                    (if bits >> lane & 1 == 1 { on } else { off }, lane)
                }
                _ => break,
            };
        }
        (value, lane)
    }

    /// A register whose lanes are these.
    pub(super) fn pick(&mut self, shape: Shape, sources: &[Source]) -> VReg {
        let mut holders = SmallVec::<[VReg; 8]>::new();
        for &(register, _) in sources {
            holders.extend((!holders.contains(&register)).then_some(register));
        }
        let (count, half) = (shape.lanes(), shape.lanes() / 2);
        let from = |holder: VReg, lane: usize| Some(sources[lane].1).filter(|_| sources[lane].0 == holder);
        if self.target.has_masks() && holders.len() > 1 {
            let mut picked = holders[0];
            for (round, &holder) in holders[1..].iter().enumerate() {
                let kept = |lane: usize| if round == 0 { sources[lane].1 } else { lane };
                picked = self.permute_two(shape, picked, holder, |lane| {
                    from(holder, lane).map_or(kept(lane), |source| count + source)
                });
            }
            return picked;
        }
        let is_in_place = (0..count).all(|lane| sources[lane].1 == lane);
        let is_whole_half = |lane: usize| {
            sources[lane]
                == (sources[lane - lane % half].0, sources[lane - lane % half].1 / half * half + lane % half)
        };
        if holders.len() == 2 && shape.size == 32 && !is_in_place && (0..count).all(is_whole_half) {
            return self.join_halves([0, half].map(|lane| (sources[lane].0, sources[lane].1 / half)));
        }
        // If no two sources want the same lane, one shuffle after the blends serves them all.
        let owner =
            |position: usize| sources.iter().find(|source| source.1 == position).map(|source| source.0);
        if sources.iter().all(|&(register, position)| owner(position) == Some(register)) {
            let mixed = self.blend_all(shape, &holders, |_, holder| holder, owner);
            return self.arrange(mixed, shape, |lane| Some(sources[lane].1));
        }
        let arranged = |this: &mut Self, holder: VReg| this.arrange(holder, shape, |lane| from(holder, lane));
        self.blend_all(shape, &holders, arranged, |lane| Some(sources[lane].0))
    }

    /// Takes each lane from what `prepare` makes of the holder that `owner` names. More than one needs AVX2's shapes.
    fn blend_all(
        &mut self,
        shape: Shape,
        holders: &[VReg],
        prepare: impl Fn(&mut Self, VReg) -> VReg,
        owner: impl Fn(usize) -> Option<VReg>,
    ) -> VReg {
        let first = prepare(self, holders[0]);
        holders[1..].iter().fold(first, |blend, &holder| {
            let is_held = |dword: &u8| owner((dword * 4 / shape.element).into()) == Some(holder);
            let held = (0..shape.size / 4).filter(is_held).map(|dword| 1 << dword).sum();
            let lanes = prepare(self, holder);
            self.define(Inst::new(table::VPBLENDD, shape.size).vvvv(blend).rm(lanes).byte(held))
        })
    }

    /// Lane `n` is lane `source(n)` of the same register, or anything if that names none.
    fn arrange(&mut self, register: VReg, shape: Shape, source: impl Fn(usize) -> Option<usize>) -> VReg {
        let (dwords, per_lane) = (usize::from(shape.size / 4), usize::from(shape.element / 4));
        let of_dword = |dword: usize| Some(source(dword / per_lane)? * per_lane + dword % per_lane);
        // The immediate of an instruction that does the same to each run of four units, if one will do.
        let immediate = |unit: usize| {
            let wanted = |position: usize| {
                let mut alike = (0..dwords).filter(|dword| dword / unit % 4 == position);
                alike.find_map(|dword| Some(of_dword(dword)? / unit % 4)).unwrap_or(position)
            };
            let made = |dword: usize| (dword / unit / 4 * 4 + wanted(dword / unit % 4)) * unit + dword % unit;
            let fits = (0..dwords).all(|dword| of_dword(dword).is_none_or(|source| source == made(dword)));
            fits.then(|| (0..4).map(|position| (wanted(position) as u8) << (2 * position)).sum())
        };
        let (opcode, order) = match (immediate(1), immediate(2)) {
            (Some(UNCHANGED), _) => return register,
            (Some(order), _) => (table::VPSHUFD, order),
            (_, Some(order)) if shape.size > 16 => (table::VPERMQ_CONSTANT, order),
            _ => {
                let indices = self.lanes_register(4, shape.size, |dword| of_dword(dword).unwrap_or(0) as u64);
                return self.binary(table::VPERMD.of(4), shape.size, indices, register);
            }
        };
        self.define(Inst::new(opcode, shape.size).rm(register).byte(order))
    }
}
