//! Accesses whose lanes lie at constant distances, which need neither an index nor a test of their pattern.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::memory::{StoreMode, is_within_slack};
use super::offsets::{FARTHEST_LANE, Fixed};
use super::planner::{Blocks, FixedPlan, Planner};
use crate::notes::Finding;
use gantry_ir::{BinOp, Op, Space, Type, Value};

/// Where the lanes of a root are.
pub(super) struct FixedPlace {
    first: Value,
    distances: Vec<i64>,
    pub holds: Option<Value>,
}

impl Widener<'_> {
    pub(super) fn fixed_place(&mut self, root: Value, space: Space) -> Option<FixedPlace> {
        let Fixed { offsets, first, holds } = self.fixed(root)?.clone();
        let distances = offsets.distances(FARTHEST_LANE)?;
        let first = if offsets.is_exact() { first } else { self.near_anchor(first, root, space)? };
        Some(FixedPlace { first, distances, holds })
    }

    /// Gives the result of each load.
    pub(super) fn fixed_batch(
        &mut self,
        root: Value,
        place: &FixedPlace,
        planner: &Planner,
        mode: StoreMode,
    ) -> Vec<Value> {
        let (plan, members) = (planner.plan_fixed(&place.distances), planner.members);
        self.note(match plan {
            FixedPlan::Dense(dense) => dense.finding(),
            _ => Finding::FixedAccess,
        });
        let (lowest, highest) =
            place.distances.iter().fold((0, 0), |(low, high), &at| (at.min(low), at.max(high)));
        let is_near = is_within_slack(members, highest - lowest);
        let takes_mask = match plan {
            FixedPlan::Dense(_) => true,
            FixedPlan::Blocks(_) => is_near,
            FixedPlan::Pieces(_) => {
                self.constant_bits(self.mask).is_some() || is_near && members[0].stored.is_none()
            }
        };
        let needed = self.mask.filter(|_| !takes_mask).map(|mask| self.out.push(Op::All(mask), Type::BOOL));
        let tests = [place.holds, needed].into_iter().flatten();
        let emit = |this: &mut Self| {
            let mask = this.mask;
            this.mask = mask.filter(|_| takes_mask);
            let results = this.follow_plan(place, &plan, members, mode);
            this.mask = mask;
            results
        };
        let Some(holds) = tests.reduce(|a, b| self.out.binary(BinOp::And, a, b)) else { return emit(self) };
        self.either(holds, |this, holds| match holds {
            true => emit(this),
            false => {
                let place = this.indexed(root, members[0].access.space);
                this.indexed_batch(place, &planner.pieces(), members)
            }
        })
    }

    fn follow_plan(
        &mut self,
        place: &FixedPlace,
        plan: &FixedPlan,
        members: &[Member],
        mode: StoreMode,
    ) -> Vec<Value> {
        match plan {
            &FixedPlan::Dense(dense) => {
                let results = self.dense_batch(place.first, dense, members, mode);
                results.into_iter().map(|result| self.as_vector(result)).collect()
            }
            FixedPlan::Blocks(blocks) if members[0].stored.is_none() => self.load_blocks(place.first, blocks),
            FixedPlan::Blocks(blocks) => {
                let mut values = self.stored_vectors(members);
                if self.mask.is_some() {
                    let old = self.load_blocks(place.first, blocks);
                    self.keep_inactive(&mut values, old);
                }
                self.store_blocks(place.first, blocks, &values);
                Vec::new()
            }
            FixedPlan::Pieces(pieces) => {
                let (mask, index) = (self.mask, self.lane_constants(&place.distances));
                self.mask = mask.filter(|_| self.constant_bits(mask).is_some());
                let results =
                    self.indexed_batch(Indexed { base: place.first, index, scale: 1 }, pieces, members);
                self.mask = mask;
                results
            }
        }
    }

    /// Gives a vector for each member.
    fn load_blocks(&mut self, first: Value, blocks: &Blocks) -> Vec<Value> {
        let load = |&start: &i64| {
            let address = self.out.offset(first, start);
            self.dense_load(address, blocks.dense, &blocks.fields, None)
        };
        let loaded: Vec<Vec<Value>> = blocks.starts.iter().map(load).collect();
        let collect = |(field, places): &(usize, Vec<(usize, usize)>)| {
            let sources: Vec<_> = places.iter().map(|&(block, lane)| (loaded[block][*field], lane)).collect();
            self.pick(&sources)
        };
        blocks.members.iter().map(collect).collect()
    }

    fn store_blocks(&mut self, first: Value, blocks: &Blocks, values: &[Value]) {
        let lanes = vec![(values[0], 0); self.lanes.into()];
        let mut sources = vec![vec![lanes; blocks.fields.len()]; blocks.starts.len()];
        for ((field, places), &value) in blocks.members.iter().zip(values) {
            for (lane, &(block, position)) in places.iter().enumerate() {
                sources[block][*field][position] = (value, lane);
            }
        }
        for (&start, fields) in blocks.starts.iter().zip(sources) {
            let values: Vec<Value> = fields.iter().map(|sources| self.pick(sources)).collect();
            let address = self.out.offset(first, start);
            self.dense_store(address, blocks.dense, &blocks.fields, &values, None, StoreMode::Plain);
        }
    }

    /// Each lane is the lane of a vector that `sources` names for it.
    fn pick(&mut self, sources: &[(Value, usize)]) -> Value {
        let mut vectors: Vec<Value> = sources.iter().map(|&(vector, _)| vector).collect();
        vectors.sort_unstable();
        vectors.dedup();
        let arrange = |&vector: &Value| {
            self.shuffle(vector, |lane| if sources[lane].0 == vector { sources[lane].1 } else { lane })
        };
        let arranged: Vec<Value> = vectors.iter().map(arrange).collect();
        self.blend(&arranged, |lane| vectors.partition_point(|&vector| vector < sources[lane].0))
    }
}
