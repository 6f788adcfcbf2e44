//! Accesses to local memory whose lanes lie close together, as in the butterflies of sorts and transforms.
//!
//! If the lanes span at most two vectors, those are moved whole and permuted. Reading around them
//! is safe, since the arena starts and ends in slack.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::transpose::MOST_PERMUTED_LANES;
use gantry_ir::{AccessKind, BinOp, Cond, Op, Scalar, Space, Type, UnOp, Value};

/// Two vectors of memory, and the place of each lane in them.
#[derive(Clone, Copy)]
struct Window {
    halves: [Value; 2],
    places: Value,
}

/// For each element of half a window, the lane that writes it, and whether one does.
#[derive(Clone, Copy)]
struct Writers {
    lanes: Value,
    written: Value,
}

impl Widener<'_> {
    /// For a batch that would be contiguous at its guessed `stride`.
    pub(super) fn suits_window(&self, stride: i64, members: &[Member]) -> bool {
        let suits = |member: &Member| {
            let is_plain_local =
                member.access.space == Space::Local && member.access.kind == AccessKind::Plain;
            is_plain_local && member.scalar.bytes() == 4 && stride == 4
        };
        self.shared.plan.thorough
            && (8..=MOST_PERMUTED_LANES).contains(&self.lanes)
            && members.iter().all(suits)
    }

    /// Gives the result of each load.
    pub(super) fn windowed_batch(&mut self, root: Value, members: &[Member]) -> Vec<Value> {
        let place @ Indexed { base, index, scale } = self.indexed(root, Space::Local);
        if scale != 4 {
            return self.gathered_batch(place, members);
        }
        let window = self.window(base, index);
        if members[0].stored.is_none() {
            let fits = self.holds_loads(window);
            return self.either(fits, |this, fits| match fits {
                true => members.iter().map(|member| this.load_window(window, member)).collect(),
                false => this.gathered_batch(place, members),
            });
        }
        let writers = self.guess_writers(window);
        let fits = self.covers_active_lanes(writers);
        self.either(fits, |this, fits| {
            if !fits {
                return this.gathered_batch(place, members);
            }
            members.iter().for_each(|member| this.store_window(window, writers, member));
            Vec::new()
        })
    }

    /// The window starts on a vector's boundary if it can, so that those of neighbouring bundles seldom overlap:
    /// a load that overlaps a masked store has to wait for it.
    fn window(&mut self, base: Value, index: Value) -> Window {
        let lanes = i64::from(self.lanes);
        let [first, last] =
            [0, self.lanes - 1].map(|lane| self.out.push(Op::ExtractLane(index, lane), Type::I32));
        let aligned = self.out.binary_imm(BinOp::And, first, -lanes);
        let lowest = self.out.binary_imm(BinOp::Sub, last, 2 * lanes - 1);
        let start = self.out.binary(BinOp::SMax, aligned, lowest);
        let start = self.out.binary(BinOp::SMin, start, first);
        let (starts, start) = (self.splat(start), self.out.resize(start, Scalar::I64, true));
        let offset = self.times(start, 4);
        let low = self.out.binary(BinOp::PtrAdd, base, offset);
        Window {
            halves: [low, self.out.offset(low, lanes * 4)],
            places: self.out.binary(BinOp::Sub, index, starts),
        }
    }

    fn holds_loads(&mut self, window: Window) -> Value {
        let mut fits = self.out.compare_imm(Cond::ULt, window.places, 2 * i64::from(self.lanes));
        if let Some(mask) = self.mask {
            // The window is placed by lane 0, whose index is only known to be in bounds if it is active.
            let (is_first, inactive) = (self.lanes_where(|lane| lane == 0), self.not(mask));
            let stray = self.out.binary(BinOp::And, is_first, inactive);
            let anchored = self.not(stray);
            fits = self.out.binary(BinOp::And, fits, anchored);
        }
        self.out.push(Op::All(fits), Type::BOOL)
    }

    fn load_window(&mut self, window: Window, member: &Member) -> Value {
        let [low, high] = window.halves.map(|half| {
            let address = self.out.offset(half, member.offset);
            let half = self.load_vector(member.scalar, address, None, member.access);
            self.permute(half, window.places)
        });
        let is_low = self.out.compare_imm(Cond::SLt, window.places, self.lanes.into());
        self.out.select(is_low, low, high)
    }

    /// Bets on a butterfly: runs of adjacent lanes with gaps as long between them. A lane that is named does
    /// write that element, but a wrong bet leaves some lanes out.
    fn guess_writers(&mut self, Window { places, .. }: Window) -> [Writers; 2] {
        let (lane, first) = (self.steps(1), self.out.push(Op::ExtractLane(places, 0), Type::I32));
        let first = self.splat(first);
        let adjacent = self.out.binary(BinOp::Add, first, lane);
        let after_gap = self.out.compare(Cond::Ne, places, adjacent);
        let after_gap = self.out.push(Op::MaskBits(after_gap), Type::I64);
        let run = self.out.unary(UnOp::Ctz, after_gap);
        let run = self.out.resize(run, Scalar::I32, false);
        let within_run = self.out.binary_imm(BinOp::Sub, run, 1);
        let within_run = self.splat(within_run);
        let between_runs = self.out.unary(UnOp::Not, within_run);

        let nowhere = self.out.int(self.vector_type(Scalar::I32), -1);
        let targets = self.mask.map_or(places, |mask| self.out.select(mask, places, nowhere));
        [0, i64::from(self.lanes)].map(|start| {
            let elements = self.out.binary_imm(BinOp::Add, lane, start);
            let distances = self.out.binary(BinOp::Sub, elements, first);
            let halved = self.out.binary_imm(BinOp::LShr, distances, 1);
            let low = self.out.binary(BinOp::And, distances, within_run);
            let high = self.out.binary(BinOp::And, halved, between_runs);
            let lanes = self.out.binary(BinOp::Or, low, high);
            let found = self.permute(targets, lanes);
            Writers { lanes, written: self.out.compare(Cond::Eq, found, elements) }
        })
    }

    /// A lane writes at most one element, so equal counts also prove that no two lanes collide.
    fn covers_active_lanes(&mut self, writers: [Writers; 2]) -> Value {
        let [low, high] = writers.map(|half| {
            let bits = self.out.push(Op::MaskBits(half.written), Type::I64);
            self.out.unary(UnOp::Popcount, bits)
        });
        let (written, active) = (self.out.binary(BinOp::Add, low, high), self.active_bits());
        let active = self.out.unary(UnOp::Popcount, active);
        self.out.compare(Cond::Eq, written, active)
    }

    fn store_window(&mut self, window: Window, writers: [Writers; 2], member: &Member) {
        let Some(value) = member.stored.map(|value| self.vector(value)) else { return };
        for (half, Writers { lanes, written }) in window.halves.into_iter().zip(writers) {
            let (address, values) = (self.out.offset(half, member.offset), self.permute(value, lanes));
            self.store_vector(address, values, Some(written), member.access, false);
        }
    }
}
