//! Gathers and scatters: an element at a time, or a row of neighbouring members with one access for each lane.

use super::Widener;
use super::address::Indexed;
use super::batches::Member;
use super::fields::Element;
use super::planner::{Dense, DenseMethod, Piece, Row, Scattered};
use super::run_lengths::RunLength;
use crate::notes::Finding;
use gantry_ir::{Access, BinOp, Op, Scalar, Type, UnOp, Value};

impl Widener<'_> {
    pub(super) fn note_pieces(&mut self, pieces: &[Piece], members: &[Member]) {
        let has_rows = pieces.iter().any(|piece| matches!(piece, Piece::Row(row, _) if row.size > row.word));
        self.note(match members[0].stored {
            _ if has_rows => Finding::RowAccess,
            Some(_) => Finding::Scatter,
            None => Finding::Gather,
        });
    }

    /// Gives the result of each load.
    pub(super) fn scattered_batch(
        &mut self,
        root: Value,
        plan: &Scattered,
        run_length: RunLength,
        members: &[Member],
    ) -> Vec<Value> {
        let place = self.indexed(root, members[0].access.space);
        if !plan.may_coincide {
            return self.spread_batch(place, plan, run_length, members);
        }
        let (differ, first) = self.compare_with_first(place.index);
        self.either(differ, |this, differ| {
            if differ {
                return this.spread_batch(place, plan, run_length, members);
            }
            let index = this.out.resize(first, Scalar::I64, true);
            let offset = this.out.binary_imm(BinOp::Mul, index, place.scale.into());
            let address = this.out.binary(BinOp::PtrAdd, place.base, offset);
            let once = Dense { stride: 0, method: DenseMethod::Broadcast };
            this.dense_load(address, once, members, None).into_iter().map(|it| this.as_vector(it)).collect()
        })
    }

    fn spread_batch(
        &mut self,
        place: Indexed,
        plan: &Scattered,
        run_length: RunLength,
        members: &[Member],
    ) -> Vec<Value> {
        if self.out.ty(place.index).scalar != Scalar::I32 {
            return self.indexed_batch(place, &plan.pieces, members);
        }
        self.patterned_batch(place, &plan.patterns, run_length, members, &mut |this| match plan.window {
            Some(dense) => this.windowed_load(place, dense, &plan.pieces, members),
            None => this.indexed_batch(place, &plan.pieces, members),
        })
    }

    /// Gives the result of each load.
    pub(super) fn indexed_batch(
        &mut self,
        place: Indexed,
        pieces: &[Piece],
        members: &[Member],
    ) -> Vec<Value> {
        let (values, mut loaded) = (self.stored_vectors(members), vec![None; members.len()]);
        for piece in pieces {
            match *piece {
                Piece::Element(at) => {
                    let Member { offset, scalar, access, .. } = members[at];
                    match values.get(at) {
                        Some(&value) => self.scatter(place, offset, value, access),
                        None => loaded[at] = Some(self.gather(place, offset, scalar, access)),
                    }
                }
                Piece::Row(row, ref held) => {
                    let element = Element::new(row, held.iter().map(|&at| (at, members[at])).collect());
                    if values.is_empty() {
                        let words = self.gather_row(place, &element);
                        self.extract_fields(&element, &words, &mut loaded);
                    } else {
                        self.scatter_row(place, &element, &values);
                    }
                }
            }
        }
        loaded.into_iter().flatten().collect()
    }

    fn gather(
        &mut self,
        Indexed { base, index, scale }: Indexed,
        offset: i64,
        scalar: Scalar,
        access: Access,
    ) -> Value {
        let base = self.out.offset(base, offset);
        self.out.push(Op::Gather { base, index, scale, mask: self.mask, access }, self.vector_type(scalar))
    }

    fn scatter(
        &mut self,
        Indexed { base, index, scale }: Indexed,
        offset: i64,
        value: Value,
        access: Access,
    ) {
        let base = self.out.offset(base, offset);
        self.out.push(Op::Scatter { base, index, scale, value, mask: self.mask, access }, Type::VOID);
    }

    /// Gives a vector for each word.
    fn gather_row(&mut self, place: Indexed, element: &Element) -> Vec<Value> {
        let (Row { start, .. }, run, access) = (element.row, element.words() as u8, element.access());
        if run == 1 {
            return vec![self.gather(place, start, element.word_type, access)];
        }
        let Indexed { base, mut index, scale } = place;
        if let Some(mask) = self.mask {
            // Inactive lanes read what an active one does.
            let (spilled, active) = (self.spill_vector(index, 0), self.active_bits());
            let lane = self.out.unary(UnOp::Ctz, active);
            let safe = self.lane_of(spilled, lane);
            let safe = self.splat(safe);
            index = self.out.select(mask, index, safe);
        }
        let (base, ty) = (self.out.offset(base, start), self.vector_type(element.word_type));
        let read = |part: u8| self.out.push(Op::GatherRows { base, index, scale, run, part, access }, ty);
        let parts: Vec<Value> = (0..run).map(read).collect();
        self.unzip(&parts)
    }

    fn scatter_row(&mut self, place: Indexed, element: &Element, values: &[Value]) {
        let (Row { start, word, .. }, access) = (element.row, element.access());
        let words = self.insert_fields(element, values);
        let emit = |this: &mut Self, as_rows: bool| {
            if as_rows {
                let (base, Indexed { index, scale, .. }) = (this.out.offset(place.base, start), place);
                for (part, value) in (0..).zip(this.zip(&words)) {
                    let run = words.len() as u8;
                    this.out
                        .push(Op::ScatterRows { base, index, scale, run, part, value, access }, Type::VOID);
                }
            } else {
                (0..)
                    .zip(&words)
                    .for_each(|(at, &value)| this.scatter(place, start + at * word, value, access));
            }
            Vec::new()
        };
        match self.mask {
            _ if words.len() == 1 => emit(self, false),
            None => emit(self, true),
            Some(mask) => {
                let all = self.out.push(Op::All(mask), Type::BOOL);
                self.either(all, emit)
            }
        };
    }
}
