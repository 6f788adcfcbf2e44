//! Loads whose lanes lie close together, as at a clamped edge.
//!
//! If a test finds the lanes among two bundles' worth of elements, those are read whole and permuted. Local memory
//! has slack round it, so it needs no masks.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::planner::{Dense, Piece};
use gantry_ir::{BinOp, Cond, Op, Scalar, Space, Type, Value};

/// The addresses of two runs of elements, and the number of each lane's element among them.
#[derive(Clone, Copy)]
struct Window {
    halves: [Value; 2],
    places: Value,
}

impl Widener<'_> {
    /// Gives the result of each load. The `pieces` serve lanes that lie further apart.
    pub(super) fn windowed_load(
        &mut self,
        place: Indexed,
        dense: Dense,
        pieces: &[Piece],
        members: &[Member],
    ) -> Vec<Value> {
        let is_local = members[0].access.space == Space::Local;
        let window = self.window(place, dense.stride);
        let (fits, masks) =
            if is_local { (self.holds_lanes(window), [None; 2]) } else { self.between_ends(window) };
        self.either(fits, |this, fits| match fits {
            true => this.load_window(window, masks, dense, members),
            false => this.indexed_batch(place, pieces, members),
        })
    }

    fn end_lanes(&mut self, vector: Value) -> [Value; 2] {
        [0, self.lanes - 1].map(|lane| self.out.push(Op::ExtractLane(vector, lane), Type::I32))
    }

    /// An index in units that divide both an element and a step of the original, and the bytes of such a unit.
    pub(super) fn in_common_units(
        &mut self,
        Indexed { index, scale, .. }: Indexed,
        stride: i64,
    ) -> (Value, i64) {
        let unit = stride.min(scale.into());
        (self.times(index, i64::from(scale) / unit), unit)
    }

    /// The window starts on a vector's boundary if it can, so that its loads cross fewer cache lines.
    fn window(&mut self, place: Indexed, stride: i64) -> Window {
        let (index, unit) = self.in_common_units(place, stride);
        let (lanes, per_element) = (i64::from(self.lanes), stride / unit);
        let [first, last] = self.end_lanes(index);
        // Choose how many whole elements lie before lane 0.
        let to_boundary = self.out.binary_imm(BinOp::And, first, lanes * per_element - 1);
        let span = self.out.binary(BinOp::Sub, last, first);
        let (room, zero) =
            (self.out.int(Type::I32, (2 * lanes - 1) * per_element), self.out.int(Type::I32, 0));
        let spare = self.out.binary(BinOp::Sub, room, span);
        let before = self.out.binary(BinOp::SMin, to_boundary, spare);
        let before = self.out.binary(BinOp::SMax, before, zero);
        let before = self.out.binary_imm(BinOp::And, before, -per_element);
        let start = self.out.binary(BinOp::Sub, first, before);

        let (starts, start) = (self.splat(start), self.out.resize(start, Scalar::I64, true));
        let offset = self.times(start, unit);
        let low = self.out.binary(BinOp::PtrAdd, place.base, offset);
        let mut places = self.out.binary(BinOp::Sub, index, starts);
        if per_element > 1 {
            // Rotating divides, and sends a lane that is not at a whole element far outside.
            places = self.out.binary_imm(BinOp::Rotl, places, 32 - i64::from(per_element.ilog2()));
        }
        Window { halves: [low, self.out.offset(low, lanes * stride)], places }
    }

    /// Whether `fits` holds in all lanes, and those that place the window are active, and so in bounds.
    pub(super) fn fits_with_active(&mut self, mut fits: Value, is_needed: impl Fn(usize) -> bool) -> Value {
        if let Some(mask) = self.mask {
            let may_rest = self.lanes_where(|lane| !is_needed(lane));
            let is_anchored = self.out.binary(BinOp::Or, mask, may_rest);
            fits = self.out.binary(BinOp::And, fits, is_anchored);
        }
        self.out.push(Op::All(fits), Type::BOOL)
    }

    fn is_in_window(&mut self, window: Window) -> Value {
        self.out.compare_imm(Cond::ULt, window.places, 2 * i64::from(self.lanes))
    }

    fn holds_lanes(&mut self, window: Window) -> Value {
        let inside = self.is_in_window(window);
        self.fits_with_active(inside, |lane| lane == 0)
    }

    /// Whether all lanes lie between the first and the last, and the masks of the elements that do.
    fn between_ends(&mut self, window: Window) -> (Value, [Option<Value>; 2]) {
        let [first, last] = self.end_lanes(window.places).map(|end| self.splat(end));
        let (lane, count) = (self.steps(1), usize::from(self.lanes));
        let later = self.out.binary_imm(BinOp::Add, lane, self.lanes.into());
        let [own, low, high] = [window.places, lane, later].map(|places| {
            let (above, below) =
                (self.out.compare(Cond::SLe, first, places), self.out.compare(Cond::SLe, places, last));
            self.out.binary(BinOp::And, above, below)
        });
        let inside = self.is_in_window(window);
        let fits = self.out.binary(BinOp::And, own, inside);
        (self.fits_with_active(fits, |lane| lane == 0 || lane == count - 1), [Some(low), Some(high)])
    }

    fn load_window(
        &mut self,
        window: Window,
        masks: [Option<Value>; 2],
        dense: Dense,
        members: &[Member],
    ) -> Vec<Value> {
        let [low, high] =
            [0, 1].map(|half| self.dense_load(window.halves[half], dense, members, masks[half]));
        let is_low = self.out.compare_imm(Cond::SLt, window.places, self.lanes.into());
        let choose = |halves: (Value, Value)| {
            let [low, high] = <[Value; 2]>::from(halves)
                .map(|half| self.widened(half, |this, half| this.permute(half, window.places)));
            self.out.select(is_low, low, high)
        };
        low.into_iter().zip(high).map(choose).collect()
    }

    /// A permutation moves nothing narrower than 32 bits.
    pub(super) fn widened(
        &mut self,
        vector: Value,
        permute: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let scalar = self.out.ty(vector).scalar;
        if scalar.bytes() >= 4 {
            return permute(self, vector);
        }
        let wide = self.out.resize(vector, Scalar::I32, false);
        let permuted = permute(self, wide);
        self.out.resize(permuted, scalar, false)
    }
}
