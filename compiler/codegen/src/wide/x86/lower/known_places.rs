//! Gathers, scatters and masked accesses whose indices and masks are constant.
//!
//! Lanes that lie together move together. A load may read the bytes between two lanes that are on, which are in one
//! object. A store writes only its own.

use super::super::isa::table;
use super::super::machine::{Inst, Memory};
use super::Lowerer;
use super::gather::Indexed;
use crate::wide::target::Shape;
use gantry_ir::{BinOp, Op, Scalar, Value, eval};
use regalloc2::VReg;
use smallvec::SmallVec;

/// The most operations deep that a known index is looked for.
const DEEPEST_INDEX: u32 = 4;
/// Further than this, a displacement could overflow.
const FARTHEST: u64 = 1 << 29;

/// For each lane that is on, the bytes from the base.
pub(super) type Places = [Option<i32>];

/// A register's worth of memory, or one element in every lane.
#[derive(Clone, Copy)]
enum Window {
    From(i32),
    Broadcast(i32),
}

impl Window {
    /// The lane in which it has the element that `lane` wants from `place`.
    fn holds(self, shape: Shape, lane: usize, place: i32) -> Option<usize> {
        match self {
            Self::Broadcast(own) => (own == place).then_some(lane),
            Self::From(start) => {
                let (distance, element) = (place - start, i32::from(shape.element));
                let is_inside = (0..shape.size.into()).contains(&distance) && distance % element == 0;
                is_inside.then_some((distance / element) as usize)
            }
        }
    }
}

fn is_contiguous(places: &Places, element: u8) -> bool {
    let follows = |pair: &[Option<i32>]| pair[0].map(|place| place + i32::from(element)) == pair[1];
    places[0].is_some() && places.windows(2).all(follows)
}

/// Windows that hold every place of one register, and keep between the `lowest` and `highest` of the whole access.
fn cover(places: &Places, shape: Shape, [lowest, highest]: [i32; 2]) -> Vec<Window> {
    let latest_start = highest + i32::from(shape.element) - i32::from(shape.size);
    let mut left: Vec<(usize, i32)> = (0..).zip(places).filter_map(|(lane, &at)| Some((lane, at?))).collect();
    let mut windows = Vec::new();
    while let Some(&(lane, place)) = left.iter().min_by_key(|&&(_, place)| place) {
        let starts = [place.min(latest_start), place - lane as i32 * i32::from(shape.element)];
        let whole =
            starts.into_iter().filter(|start| (lowest..=latest_start).contains(start)).map(Window::From);
        let held = |window: &Window| {
            left.iter().filter(|&&(lane, at)| window.holds(shape, lane, at).is_some()).count()
        };
        // Of equals the last wins, and the last two need no shuffle.
        let best =
            whole.chain([Window::Broadcast(place)]).max_by_key(held).unwrap_or(Window::Broadcast(place));
        left.retain(|&(lane, place)| best.holds(shape, lane, place).is_none());
        windows.push(best);
    }
    windows
}

impl Lowerer<'_> {
    pub(super) fn known_lane(&self, value: Value, lane: usize) -> Option<i32> {
        self.known_to_depth(value, lane, DEEPEST_INDEX).map(|bits| bits as i32)
    }

    fn known_to_depth(&self, value: Value, lane: usize, depth: u32) -> Option<u64> {
        match *self.op(value) {
            _ if self.ty(value).scalar != Scalar::I32 => None,
            Op::LaneIndex => Some(lane as u64),
            Op::LaneConstants(ref lanes) => Some((lanes[lane] as u32).into()),
            Op::Binary(op, a, b) if depth > 0 && !matches!(op, BinOp::PtrAdd) => {
                let [a, b] = [a, b].map(|operand| self.known_to_depth(operand, lane, depth - 1));
                Some(eval::binary(op, Scalar::I32, a?, b?))
            }
            _ => self.constant(value),
        }
    }

    pub(super) fn known_place(&self, access: Indexed, lane: usize) -> Option<i32> {
        let place = i64::from(self.known_lane(access.index, lane)?) * i64::from(access.scale);
        (place.unsigned_abs() < FARTHEST).then_some(place as i32)
    }

    pub(super) fn known_places(&self, access: Indexed) -> Option<Vec<Option<i32>>> {
        let on = access.mask.map_or(Some(u64::MAX), |mask| self.known_mask(mask))?;
        let place = |lane: usize| Some(Some(self.known_place(access, lane)?).filter(|_| on >> lane & 1 == 1));
        (0..access.ty.lanes.into()).map(place).collect()
    }

    pub(super) fn gather_known(&mut self, access: Indexed, all: &Places, part: usize) -> VReg {
        let (shape, base) = (self.shape(access.ty), self.address(access.base));
        let (places, scalar) = (&all[part * shape.lanes()..][..shape.lanes()], access.ty.scalar);
        let Some(&any) = places.iter().flatten().next() else { return self.constant_register(0, shape) };
        let extent = all.iter().flatten().fold([any; 2], |[low, high], &at| [low.min(at), high.max(at)]);
        let at = |lane: usize| base.displaced(places[lane].unwrap_or(any));
        let in_pieces = |bytes: &u8| {
            let mut pieces = places.chunks((bytes / shape.element).into());
            *bytes <= shape.size && pieces.all(|piece| is_contiguous(piece, shape.element))
        };
        let windows = cover(places, shape, extent);
        let lanes = match [64, 32, 16].into_iter().find(in_pieces) {
            _ if scalar.bits() < 32 => self.gather_by_lane(scalar, |_, lane| at(lane)),
            Some(bytes) => self.load_pieces(shape, bytes, |_, lane| at(lane)),
            None if self.target.has_masks() && 2 * windows.len() > shape.lanes() => {
                self.gather_by_lane(scalar, |_, lane| at(lane))
            }
            None => self.load_windows(shape, base, &windows, places),
        };
        match access.mask.filter(|_| places.contains(&None)) {
            Some(mask) => {
                let mask = self.mask(mask, shape, part);
                self.keep(mask, shape, lanes.into())
            }
            None => lanes,
        }
    }

    fn load_windows(&mut self, shape: Shape, base: Memory, windows: &[Window], places: &Places) -> VReg {
        let load = |&window: &Window| match window {
            Window::From(start) => self.unary(table::VMOVU.of(4), shape.size, base.displaced(start)),
            Window::Broadcast(at) => {
                self.unary(table::VBROADCAST.of(shape.element), shape.size, base.displaced(at))
            }
        };
        let registers: Vec<VReg> = windows.iter().map(load).collect();
        let source = |(lane, &place): (usize, &Option<i32>)| {
            let mut holders = windows.iter().zip(&registers);
            let found =
                holders.find_map(|(window, &register)| Some((register, window.holds(shape, lane, place?)?)));
            found.unwrap_or((registers[0], lane))
        };
        self.pick(shape, &places.iter().enumerate().map(source).collect::<SmallVec<[_; 16]>>())
    }

    /// Fills a register with pieces of 16 bytes or more, given where each one's first lane is.
    pub(super) fn load_pieces(
        &mut self,
        shape: Shape,
        bytes: u8,
        mut place: impl FnMut(&mut Self, usize) -> Memory,
    ) -> VReg {
        let lowest = place(self, 0);
        let lowest = self.unary(table::VMOVU.of(4), bytes, lowest);
        (1..shape.size / bytes).fold(lowest, |filled, piece| {
            let memory = place(self, (piece * bytes / shape.element).into());
            let insert = Inst::new(table::VINSERT[usize::from(bytes == 32)], shape.size).rm(memory);
            self.define(insert.vvvv(filled).byte(piece))
        })
    }

    /// Stores the lanes of one register that have 32 bits or more, from the lowest up.
    pub(super) fn store_known(&mut self, shape: Shape, base: Memory, register: VReg, places: &Places) {
        let mut lane = 0;
        while lane < places.len() {
            let offset = lane as u8 * shape.element;
            let fits = |&bytes: &u8| {
                (shape.element..=shape.size).contains(&bytes)
                    && offset.is_multiple_of(bytes)
                    && is_contiguous(&places[lane..][..(bytes / shape.element).into()], shape.element)
            };
            let bytes = [64, 32, 16, 8, 4].into_iter().find(fits).unwrap_or(shape.element);
            if let Some(place) = places[lane] {
                self.store_piece(register, offset, bytes, base.displaced(place));
            }
            lane += usize::from(bytes / shape.element);
        }
    }

    /// Stores so many bytes of a register, from a multiple of their count.
    pub(super) fn store_piece(&mut self, register: VReg, offset: u8, bytes: u8, memory: Memory) {
        let lanes = match self.bring_down(register, offset) {
            (lanes, 0) => lanes,
            (lanes, within) => {
                self.define(Inst::new(table::VPSHUFD, 16).rm(lanes).byte(0xe4 >> (within / 2)))
            }
        };
        let store = match bytes {
            16.. => Inst::new(table::VSTORE.of(4), bytes),
            _ => Inst::new(table::VSTORE_SCALAR.of(bytes), 16),
        };
        self.emit(store.reg(lanes).rm(memory));
    }
}
