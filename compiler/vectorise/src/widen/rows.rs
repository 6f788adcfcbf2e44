//! Gathers several fields of scattered elements with one load for each lane.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use crate::notes::Finding;
use gantry_ir::{Op, Scalar, UnOp, Value};

/// The bytes that each lane reads at once.
#[derive(Clone, Copy)]
struct Row {
    start: i64,
    size: i64,
    word: i64,
}

impl Row {
    fn holds(&self, member: &Member) -> bool {
        let (first, last) = (member.offset - self.start, member.end() - 1 - self.start);
        first >= 0 && last < self.size && first / self.word == last / self.word
    }
}

impl Widener<'_> {
    /// Gives the result of each load.
    pub(super) fn gathered_batch(&mut self, place: Indexed, members: &[Member]) -> Vec<Value> {
        let mut results: Vec<Option<Value>> = vec![None; members.len()];
        let mut order: Vec<usize> = (0..members.len()).collect();
        order.sort_by_key(|&position| members[position].offset);
        for &position in &order {
            if results[position].is_some() {
                continue;
            }
            let Some(row) = self.row_from(&members[position], members) else {
                results[position] = self.indexed_access(place, &members[position]);
                continue;
            };
            let words = self.gather_row(place, row, &members[position]);
            for (member, result) in members.iter().zip(&mut results).filter(|(member, _)| row.holds(member)) {
                let offset = member.offset - row.start;
                *result = Some(self.extract_field(
                    words[(offset / row.word) as usize],
                    member.scalar,
                    offset % row.word * 8,
                ));
            }
        }
        results.into_iter().flatten().collect()
    }

    /// The longest row from `first` that is safe to read and mostly wanted.
    fn row_from(&self, first: &Member, members: &[Member]) -> Option<Row> {
        if members.len() < 2 || first.stored.is_some() {
            return None;
        }
        let reach = members.iter().map(Member::end).max()? - first.offset;
        let word = i64::from(first.scalar.bytes()).max(4);
        let rows = [64, 32, 16, 8, 4].map(|size| Row {
            start: first.offset,
            size,
            word: if size <= 8 { size } else { word },
        });
        rows.into_iter().find(|row| {
            let held = || members.iter().filter(|member| row.holds(member));
            let wanted: i64 = held().map(|member| i64::from(member.scalar.bytes())).sum();
            let is_safe = row.size <= reach || row.size <= i64::from(first.access.align);
            is_safe
                && row.size / row.word <= i64::from(self.lanes)
                && row.holds(first)
                && held().count() > 1
                && wanted * 2 > row.size
        })
    }

    fn gather_row(&mut self, place: Indexed, row: Row, first: &Member) -> Vec<Value> {
        let bits = Scalar::int_of_bytes(row.word as u32);
        if row.size == row.word {
            return self.indexed_access(place, &Member { scalar: bits, ..*first }).into_iter().collect();
        }
        self.note(Finding::Gather);
        let mut index = place.index;
        if let Some(mask) = self.mask {
            // Inactive lanes read what an active one does.
            let (spilled, active) = (self.spill_vector(index, 0), self.active_bits());
            let lane = self.out.unary(UnOp::Ctz, active);
            let safe = self.lane_of(spilled, lane);
            let safe = self.splat(safe);
            index = self.out.select(mask, index, safe);
        }
        let (base, run) = (self.out.offset(place.base, row.start), (row.size / row.word) as u8);
        let ty = self.vector_type(if first.scalar.is_float() { first.scalar } else { bits });
        let read = |part: u8| {
            self.out
                .push(Op::GatherRows { base, index, scale: place.scale, run, part, access: first.access }, ty)
        };
        let parts: Vec<Value> = (0..run).map(read).collect();
        self.unzip(&parts)
    }
}
