//! Moves neighbouring elements whole, and transposes between them and their fields.
//!
//! When lanes are `stride` bytes apart, the bundle's elements are `stride / word` contiguous vectors. Unzipping
//! those gives one vector for each word of the element, and smaller fields are shifted out of their word.

use super::Widener;
use super::batches::Member;
use super::memory::StoreMode;
use super::planner::Row;
use gantry_ir::{Access, BinOp, CastOp, Cond, Scalar, Value};
use std::ops::Range;

/// A run of words in each lane's memory, and the members that lie in it with their positions in the batch.
pub(super) struct Element {
    pub row: Row,
    pub word_type: Scalar,
    fields: Vec<(usize, Member)>,
}

impl Element {
    pub(super) fn new(row: Row, fields: Vec<(usize, Member)>) -> Self {
        let word_type = match fields[0].1 {
            first if first.size() == row.word && first.scalar.is_float() => first.scalar,
            _ => Scalar::int_of_bytes(row.word as u32),
        };
        Self { row, word_type, fields }
    }

    pub(super) fn words(&self) -> usize {
        (self.row.size / self.row.word) as usize
    }

    pub(super) fn access(&self) -> Access {
        self.fields[0].1.access
    }

    /// The number of a member's word, and its shift in bits.
    fn position(&self, member: &Member) -> (usize, i64) {
        let offset = member.offset - self.row.start;
        ((offset / self.row.word) as usize, offset % self.row.word * 8)
    }

    /// A bit for each word that holds a member.
    fn used_words(&self) -> u32 {
        self.fields.iter().fold(0, |used, (_, member)| used | 1 << self.position(member).0)
    }
}

/// A batch may reach into the elements of later lanes, as `a[2 * i]` and `a[2 * i + 2]` do.
pub(super) fn elements(stride: i64, word: i64, origin: i64, members: &[Member]) -> Vec<Element> {
    let number = |(_, member): &(usize, Member)| (member.offset - origin) / stride;
    let mut fields: Vec<(usize, Member)> = members.iter().copied().enumerate().collect();
    fields.sort_by_key(number);
    let element = |fields: &[(usize, Member)]| {
        Element::new(Row { start: origin + number(&fields[0]) * stride, size: stride, word }, fields.to_vec())
    };
    fields.chunk_by(|a, b| number(a) == number(b)).map(element).collect()
}

impl Widener<'_> {
    pub(super) fn transposed_load(
        &mut self,
        first: Value,
        stride: i64,
        word: i64,
        origin: i64,
        members: &[Member],
        mask: Option<Value>,
    ) -> Vec<Value> {
        let mut loaded = vec![None; members.len()];
        for element in elements(stride, word, origin, members) {
            let words = self.load_element(first, &element, mask);
            self.extract_fields(&element, &words, &mut loaded);
        }
        loaded.into_iter().flatten().collect()
    }

    fn part_address(&mut self, first: Value, element: &Element, part: usize) -> Value {
        self.out.offset(first, element.row.start + part as i64 * element.row.word * i64::from(self.lanes))
    }

    /// Gives a vector for each word.
    fn load_element(&mut self, first: Value, element: &Element, mask: Option<Value>) -> Vec<Value> {
        let (count, used, lanes) = (element.words(), element.used_words(), usize::from(self.lanes));
        // Words between those that are used lie inside the object, and so does all of an aligned element.
        let is_aligned = element.fields.iter().any(|(_, member)| {
            member.offset == element.row.start && i64::from(member.access.align) >= element.row.size
        });
        let after_last_used = (lanes - 1) * count + used.ilog2() as usize + 1;
        let whole_parts = match mask {
            _ if is_aligned => 0..count,
            None => (used.trailing_zeros() as usize).div_ceil(lanes)..after_last_used / lanes,
            Some(_) => 0..0,
        };
        let between = (u32::MAX >> used.leading_zeros()) & (u32::MAX << used.trailing_zeros());
        let masks = self.part_masks(element, mask, between, whole_parts);
        let load = |(part, mask): (usize, Option<Value>)| {
            let address = self.part_address(first, element, part);
            self.load_vector(element.word_type, address, mask, element.access())
        };
        let parts: Vec<Value> = masks.into_iter().enumerate().map(load).collect();
        self.unzip(&parts)
    }

    pub(super) fn store_element(
        &mut self,
        first: Value,
        element: &Element,
        values: &[Value],
        mask: Option<Value>,
        mode: StoreMode,
    ) {
        let (words, used) = (self.insert_fields(element, values), element.used_words());
        let has_gaps = (used.count_ones() as usize) < words.len();
        let mode = if has_gaps && mode == StoreMode::Streaming { StoreMode::Plain } else { mode };
        let (parts, masks) = (self.zip(&words), self.part_masks(element, mask, used, 0..0));
        for (part, (value, mask)) in parts.into_iter().zip(masks).enumerate() {
            let address = self.part_address(first, element, part);
            self.store_vector(address, value, mask, element.access(), mode);
        }
    }

    /// The mask of each contiguous part. All but the `whole_parts` keep to the `wanted` words.
    fn part_masks(
        &mut self,
        element: &Element,
        mask: Option<Value>,
        wanted: u32,
        whole_parts: Range<usize>,
    ) -> Vec<Option<Value>> {
        let (count, word) = (element.words(), element.word_type);
        let mut masks = vec![mask; count];
        if let Some(mask) = mask.filter(|_| count > 1) {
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

    /// Puts each field in its member's position in `loaded`.
    pub(super) fn extract_fields(
        &mut self,
        element: &Element,
        words: &[Value],
        loaded: &mut [Option<Value>],
    ) {
        for (at, member) in &element.fields {
            let (word, shift) = element.position(member);
            loaded[*at] = Some(self.extract_field(words[word], member.scalar, shift));
        }
    }

    /// The words of an element, given the value of each member of the batch.
    pub(super) fn insert_fields(&mut self, element: &Element, values: &[Value]) -> Vec<Value> {
        let mut words = vec![None; element.words()];
        for (at, member) in &element.fields {
            let (word, shift) = element.position(member);
            words[word] = Some(self.insert_field(words[word], values[*at], shift, element.word_type));
        }
        let unused = self.out.function.undef(self.vector_type(element.word_type));
        words.into_iter().map(|word| word.unwrap_or(unused)).collect()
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

    fn insert_field(&mut self, word: Option<Value>, field: Value, shift: i64, word_type: Scalar) -> Value {
        if self.out.ty(field).scalar.bytes() == word_type.bytes() {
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
