//! Moves neighbouring elements whole, and transposes between them and their fields.
//!
//! When lanes are `stride` bytes apart, the bundle's elements are `stride / word` contiguous vectors. Unzipping
//! those gives one vector for each word of the element, and smaller fields are shifted out of their word.

use super::Widener;
use super::batches::Member;
use super::transpose::MOST_PERMUTED_LANES;
use gantry_ir::{BinOp, CastOp, Cond, Scalar, Value};
use std::ops::Range;

/// Beyond this many words an element, gathering is as quick.
const MOST_WORDS: i64 = 16;

/// The size of the pieces that are transposed.
fn word_size(stride: i64, members: &[Member]) -> i64 {
    let widest = members.iter().map(|member| i64::from(member.scalar.bytes())).max().unwrap_or(1);
    widest.max(1 << (stride | 4).trailing_zeros())
}

/// Where the elements start, relative to the root.
fn origin(word: i64, members: &[Member]) -> i64 {
    let aligned =
        members.iter().find(|member| i64::from(member.access.align) >= word).map(|member| member.offset);
    let first = members.iter().map(|member| member.offset).min().unwrap_or(0);
    first - aligned.map_or(0, |aligned| (first - aligned).rem_euclid(word))
}

impl Widener<'_> {
    pub(super) fn is_transposable(&self, stride: i64, members: &[Member]) -> bool {
        let word = word_size(stride, members);
        if stride < word
            || stride % word != 0
            || (stride.count_ones() != 1
                && (self.lanes > MOST_PERMUTED_LANES || stride >> stride.trailing_zeros() > 7))
            || stride > word * MOST_WORDS
        {
            return false;
        }
        let origin = origin(word, members);
        // Reading the rest of a word is safe if the word is aligned, since it then lies in one page.
        let may_read_more =
            members.iter().any(|member| member.stored.is_none() && i64::from(member.access.align) >= word);
        let word_of = |offset: i64| (offset - origin) / word;
        members.iter().all(|member| {
            let sharing = members.iter().filter(|other| word_of(other.offset) == word_of(member.offset));
            let covered: i64 = sharing.map(|other| i64::from(other.scalar.bytes())).sum();
            word_of(member.offset) == word_of(member.end() - 1) && (covered == word || may_read_more)
        })
    }

    pub(super) fn transposed_batch(
        &mut self,
        base: Value,
        stride: i64,
        members: &[Member],
        streams: bool,
    ) -> Vec<Value> {
        let word = word_size(stride, members);
        let origin = origin(word, members);
        let word_type = match members[0].scalar {
            scalar if i64::from(scalar.bytes()) == word && scalar.is_float() => scalar,
            _ => Scalar::int_of_bytes(word as u32),
        };
        let mut windows: Vec<i64> = members.iter().map(|member| (member.offset - origin) / stride).collect();
        windows.sort_unstable();
        windows.dedup();
        let mut loaded = vec![None; members.len()];
        for window in windows {
            let start = origin + window * stride;
            let inside = || {
                members
                    .iter()
                    .enumerate()
                    .filter(|(_, member)| (start..start + stride).contains(&member.offset))
            };
            let place = |member: &Member| {
                (((member.offset - start) / word) as usize, (member.offset - start) % word * 8)
            };
            let count = (stride / word) as usize;
            let used: u32 = inside().fold(0, |used, (_, member)| used | 1 << place(member).0);
            let addresses: Vec<Value> = (0..count as i64)
                .map(|part| self.out.offset(base, start + part * word * i64::from(self.lanes)))
                .collect();
            let access = members[0].access;
            if members[0].stored.is_some() {
                let mut words = vec![None; count];
                for (_, member) in inside() {
                    let (index, shift) = place(member);
                    words[index] = Some(self.insert_field(words[index], member, shift, word_type));
                }
                let unused = self.out.function.undef(self.vector_type(word_type));
                let parts = self.zip(&words.iter().map(|word| word.unwrap_or(unused)).collect::<Vec<_>>());
                let masks = self.part_masks(count, word_type, used, 0..0);
                for ((address, part), mask) in addresses.into_iter().zip(parts).zip(masks) {
                    self.store_vector(
                        address,
                        part,
                        mask,
                        access,
                        streams && used.count_ones() as usize == count,
                    );
                }
                continue;
            }
            // Words between those that are used lie inside the object, and so does all of an aligned element.
            let aligned = inside()
                .any(|(_, member)| member.offset == start && i64::from(member.access.align) >= stride);
            let lanes = usize::from(self.lanes);
            let after_last_used = (lanes - 1) * count + used.ilog2() as usize + 1;
            let whole_parts = match self.mask {
                _ if aligned => 0..count,
                None => (used.trailing_zeros() as usize).div_ceil(lanes)..after_last_used / lanes,
                Some(_) => 0..0,
            };
            let between = (u32::MAX >> used.leading_zeros()) & (u32::MAX << used.trailing_zeros());
            let masks = self.part_masks(count, word_type, between, whole_parts);
            let parts: Vec<Value> = addresses
                .into_iter()
                .zip(masks)
                .map(|(address, mask)| self.load_vector(word_type, address, mask, access))
                .collect();
            let words = self.unzip(&parts);
            for (position, member) in inside() {
                let (index, shift) = place(member);
                loaded[position] = Some(self.extract_field(words[index], member.scalar, shift));
            }
        }
        loaded.into_iter().flatten().collect()
    }

    /// The mask of each contiguous part. All but the `whole_parts` keep to the `wanted` words.
    fn part_masks(
        &mut self,
        count: usize,
        word: Scalar,
        wanted: u32,
        whole_parts: Range<usize>,
    ) -> Vec<Option<Value>> {
        let mut masks = vec![self.mask; count];
        if let Some(mask) = self.mask.filter(|_| count > 1) {
            let lanes = self.out.cast(CastOp::SExt, mask, Scalar::int_of_bytes(word.bytes().max(4)));
            let parts = self.zip(&vec![lanes; count]);
            masks = parts.into_iter().map(|part| Some(self.out.compare_imm(Cond::SLt, part, 0))).collect();
        }
        let has_gaps = wanted.count_ones() < count as u32;
        for (part, mask) in
            masks.iter_mut().enumerate().filter(|(part, _)| has_gaps && !whole_parts.contains(part))
        {
            let lanes = usize::from(self.lanes);
            let pattern = self.lanes_where(|lane| wanted >> ((part * lanes + lane) % count) & 1 == 1);
            *mask = Some(self.and_mask(*mask, pattern));
        }
        masks
    }

    pub(super) fn extract_field(&mut self, word: Value, field: Scalar, shift: i64) -> Value {
        if self.out.ty(word).scalar.bytes() == field.bytes() {
            return self.out.cast(CastOp::Bitcast, word, field);
        }
        let mut bits = self.as_bits(word);
        if shift != 0 {
            bits = self.out.binary_imm(BinOp::LShr, bits, shift);
        }
        let bits = self.out.resize(bits, Scalar::int_of_bytes(field.bytes()), false);
        self.out.cast(CastOp::Bitcast, bits, field)
    }

    fn insert_field(&mut self, word: Option<Value>, member: &Member, shift: i64, word_type: Scalar) -> Value {
        let field = self.vector(member.stored.expect("a batch of stores holds only stores"));
        if member.scalar.bytes() == word_type.bytes() {
            return self.out.cast(CastOp::Bitcast, field, word_type);
        }
        let field = self.as_bits(field);
        let mut bits = self.out.resize(field, Scalar::int_of_bytes(word_type.bytes()), false);
        if shift != 0 {
            bits = self.out.binary_imm(BinOp::Shl, bits, shift);
        }
        if let Some(word) = word {
            let word = self.as_bits(word);
            bits = self.out.binary(BinOp::Or, word, bits);
        }
        self.out.cast(CastOp::Bitcast, bits, word_type)
    }

    pub(super) fn as_bits(&mut self, value: Value) -> Value {
        self.out.cast(CastOp::Bitcast, value, Scalar::int_of_bytes(self.out.ty(value).scalar.bytes()))
    }
}
