//! Accesses to local memory whose lanes lie close together, as in the butterflies of sorts and transforms.
//!
//! If the lanes rise and span at most two vectors, those are moved whole and permuted. Reading past the last lane
//! is safe, since the arena ends in slack.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::transpose::MOST_PERMUTED_LANES;
use gantry_ir::{AccessKind, BinOp, Cond, Op, Scalar, Space, Type, Value};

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
        let first = self.out.push(Op::ExtractLane(index, 0), Type::I32);
        let start = self.splat(first);
        let distances = self.out.binary(BinOp::Sub, index, start);
        let mut fits = self.out.compare_imm(Cond::ULt, distances, 2 * i64::from(self.lanes));
        if members[0].stored.is_some() {
            let rises = self.rises(distances);
            fits = self.out.binary(BinOp::And, fits, rises);
        } else if let Some(mask) = self.mask {
            // The window starts at lane 0, whose index is only known to be in bounds if it is active.
            let (is_first, inactive) = (self.lanes_where(|lane| lane == 0), self.not(mask));
            let stray = self.out.binary(BinOp::And, is_first, inactive);
            let anchored = self.not(stray);
            fits = self.out.binary(BinOp::And, fits, anchored);
        }
        let all_fit = self.out.push(Op::All(fits), Type::BOOL);
        self.either(all_fit, |this, fits| {
            if !fits {
                return this.gathered_batch(place, members);
            }
            let first = this.out.resize(first, Scalar::I64, true);
            let offset = this.times(first, 4);
            let window = this.out.binary(BinOp::PtrAdd, base, offset);
            members.iter().filter_map(|member| this.access_window(window, distances, member)).collect()
        })
    }

    /// Whether each lane is above the one before it.
    fn rises(&mut self, distances: Value) -> Value {
        let lane = self.steps(1);
        let (before, is_first) =
            (self.out.binary_imm(BinOp::Sub, lane, 1), self.lanes_where(|lane| lane == 0));
        let previous = self.permute(distances, before);
        let is_above = self.out.compare(Cond::SLt, previous, distances);
        self.out.binary(BinOp::Or, is_above, is_first)
    }

    fn access_window(&mut self, window: Value, distances: Value, member: &Member) -> Option<Value> {
        let lanes = i64::from(self.lanes);
        let halves = [0, 1].map(|half| self.out.offset(window, member.offset + half * lanes * 4));
        let Some(value) = member.stored else {
            let [low, high] = halves.map(|address| {
                let half = self.load_vector(member.scalar, address, None, member.access);
                self.permute(half, distances)
            });
            let is_low = self.out.compare_imm(Cond::SLt, distances, lanes);
            return Some(self.out.select(is_low, low, high));
        };
        let (value, nowhere) = (self.vector(value), self.out.int(self.vector_type(Scalar::I32), -1));
        let targets = self.mask.map_or(distances, |mask| self.out.select(mask, distances, nowhere));
        for (half, address) in (0..).zip(halves) {
            let lane = self.steps(1);
            let positions = self.out.binary_imm(BinOp::Add, lane, half * lanes);
            let sources = self.search(distances, positions);
            let (found, values) = (self.permute(targets, sources), self.permute(value, sources));
            let is_written = self.out.compare(Cond::Eq, found, positions);
            self.store_vector(address, values, Some(is_written), member.access, false);
        }
        None
    }

    /// For each of `wanted`, the last lane of the rising `sorted` that is not above it.
    fn search(&mut self, sorted: Value, wanted: Value) -> Value {
        let start = self.out.int(self.vector_type(Scalar::I32), 0);
        (0..self.lanes.ilog2()).rev().fold(start, |found, bit| {
            let probe = self.out.binary_imm(BinOp::Add, found, 1 << bit);
            let there = self.permute(sorted, probe);
            let is_within = self.out.compare(Cond::SLe, there, wanted);
            self.out.select(is_within, probe, found)
        })
    }
}
