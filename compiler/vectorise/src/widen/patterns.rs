//! Accesses whose lanes lie in short runs, as in the butterflies of sorts and transforms.
//!
//! Where a [`Pattern`] fits, whole vectors are moved and shuffled in a constant order.
//! Local memory has slack round it and belongs to one thread, so it needs no masks.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::memory::StoreMode;
use super::planner::Pattern;
use super::run_lengths::RunLength;
use gantry_analysis::affine::speculation::Runs;
use gantry_ir::{BinOp, CastOp, Cond, LaneOrder, Op, Scalar, Space, Type, Value};

/// An index within this of zero leaves room for every lane of a pattern, so that none has wrapped.
const FARTHEST_FIRST: i64 = i32::MAX as i64 - (1 << 10);

/// An index in units that divide both an element and a step of the original one.
#[derive(Clone, Copy)]
struct Units {
    base: Value,
    bytes: i64,
    per_element: i64,
    /// Of lane 0.
    first: Value,
}

impl Widener<'_> {
    /// Gives the result of each load. `otherwise` serves lanes that fit no pattern.
    pub(super) fn patterned_batch(
        &mut self,
        place: Indexed,
        patterns: &[Pattern],
        run_length: RunLength,
        members: &[Member],
        otherwise: &mut dyn FnMut(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(&Pattern { dense, .. }) = patterns.first() else { return otherwise(self) };
        let (index, bytes) = self.in_common_units(place, dense.stride);
        let first = self.out.push(Op::ExtractLane(index, 0), Type::I32);
        let units = Units { base: place.base, bytes, per_element: dense.stride / bytes, first };
        let length = self.run_length(run_length, patterns, index, units.per_element);
        let from_lowest = self.out.binary_imm(BinOp::Add, first, FARTHEST_FIRST);
        let (has_room, none) =
            (self.out.compare_imm(Cond::ULt, from_lowest, 2 * FARTHEST_FIRST), self.out.int(Type::I32, 0));
        let length = self.out.select(has_room, length, none);
        self.by_run_length(units, length, patterns, members, otherwise)
    }

    fn by_run_length(
        &mut self,
        units: Units,
        length: Value,
        patterns: &[Pattern],
        members: &[Member],
        otherwise: &mut dyn FnMut(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some((&pattern, others)) = patterns.split_first() else { return otherwise(self) };
        let fits = self.fits_pattern(length, pattern, &members[0]);
        self.either(fits, |this, fits| match (fits, members[0].stored) {
            (true, None) => this.load_pattern(units, pattern, members),
            (true, Some(_)) => {
                this.store_pattern(units, pattern, members);
                Vec::new()
            }
            (false, _) => this.by_run_length(units, length, others, members, otherwise),
        })
    }

    /// The address that lies `back` units before lane 0.
    fn before_first(&mut self, units: Units, back: Value) -> Value {
        let [first, back] = [units.first, back].map(|count| self.out.resize(count, Scalar::I64, true));
        let start = self.out.binary(BinOp::Sub, first, back);
        let offset = self.times(start, units.bytes);
        self.out.binary(BinOp::PtrAdd, units.base, offset)
    }

    fn fits_pattern(
        &mut self,
        found: Value,
        Pattern { runs, length, .. }: Pattern,
        member: &Member,
    ) -> Value {
        let fits = self.out.compare_imm(Cond::Eq, found, length as i64);
        if member.stored.is_some() || member.access.space == Space::Local {
            return fits;
        }
        // A load has no mask, so the lanes at its ends must be active.
        let (last, all) = (usize::from(self.lanes) - 1, self.mask_value(None));
        let ends = if runs == Runs::Spread { [0, last] } else { [length, last ^ length] };
        let has_ends = self.fits_with_active(all, |lane| ends.contains(&lane));
        self.out.binary(BinOp::And, fits, has_ends)
    }

    pub(super) fn shuffle(&mut self, vector: Value, source: impl Fn(usize) -> usize) -> Value {
        let order = LaneOrder::new(self.lanes, source);
        self.widened(vector, |this, vector| this.out.push(Op::Shuffle(vector, order), this.out.ty(vector)))
    }

    fn load_pattern(
        &mut self,
        units: Units,
        Pattern { runs, length, dense }: Pattern,
        members: &[Member],
    ) -> Vec<Value> {
        let (lanes, back) = (usize::from(self.lanes), if runs == Runs::Spread { 0 } else { length as i64 });
        let back = self.out.int(Type::I32, back * units.per_element);
        let start = self.before_first(units, back);
        let low = self.dense_load(start, dense, members, None);
        if runs == Runs::Exchanged {
            return low.into_iter().map(|vector| self.shuffle(vector, |lane| lane ^ length)).collect();
        }
        // The later vector ends with the last run, so its runs fall in the gaps of the earlier one.
        let later = self.out.offset(start, (lanes - length) as i64 * dense.stride);
        let (high, is_low) =
            (self.dense_load(later, dense, members, None), self.lanes_where(|lane| lane & length == 0));
        let collect = |(low, high): (Value, Value)| {
            let mixed = self.out.select(is_low, low, high);
            self.shuffle(mixed, |lane| {
                let element = lane + lane / length * length;
                if element < lanes { element } else { element + length - lanes }
            })
        };
        low.into_iter().zip(high).map(collect).collect()
    }

    fn store_pattern(&mut self, units: Units, Pattern { runs, length, dense }: Pattern, members: &[Member]) {
        let (lanes, run) = (usize::from(self.lanes), length as i64 * units.per_element);
        let mode =
            if members[0].access.space == Space::Local { StoreMode::Blended } else { StoreMode::Plain };
        let values = self.stored_vectors(members);
        let store =
            |this: &mut Self, start: Value, wanted: Option<Value>, writer: &dyn Fn(usize) -> usize| {
                let active = this.mask.map(|mask| {
                    let word =
                        values.iter().map(|&value| this.out.ty(value).scalar.bytes()).fold(4, u32::max);
                    let words = this.out.cast(CastOp::SExt, mask, Scalar::int_of_bytes(word));
                    let words = this.shuffle(words, writer);
                    let active = this.out.compare_imm(Cond::SLt, words, 0);
                    this.and_mask(wanted, active)
                });
                let values: Vec<Value> = values.iter().map(|&value| this.shuffle(value, writer)).collect();
                this.dense_store(start, dense, members, &values, active.or(wanted), mode);
            };
        if runs == Runs::Exchanged {
            let back = self.out.int(Type::I32, run);
            let start = self.before_first(units, back);
            return store(self, start, None, &|element| element ^ length);
        }
        // Both sides of a butterfly get the same vectors, since a load that straddles recent stores has to wait for them.
        let back = self.out.binary_imm(BinOp::And, units.first, run);
        let (start, is_second) = (self.before_first(units, back), self.out.compare_imm(Cond::Ne, back, 0));
        let [second, first] = [length, 0].map(|side| self.lanes_where(|element| element & length == side));
        let wanted = self.out.select(is_second, second, first);
        for skipped in [0, lanes] {
            let start = self.out.offset(start, skipped as i64 * dense.stride);
            store(self, start, Some(wanted), &|element| {
                (skipped + element) / (2 * length) * length + element % length
            });
        }
    }
}
