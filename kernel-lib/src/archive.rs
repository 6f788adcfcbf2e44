//! A sorted table from names to bytes, which is searched where it lies.
//!
//! It starts with little-endian 32-bit words: the number of entries, then where each name and each value
//! starts, then where the last value ends.

use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub struct Archive<'a>(pub &'a [u8]);

impl<'a> Archive<'a> {
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        let (mut low, mut high) = (0, self.word(0));
        while low < high {
            let middle = low.midpoint(high);
            match self.piece(2 * middle).cmp(name.as_bytes()) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Some(self.piece(2 * middle + 1)),
            }
        }
        None
    }

    fn piece(self, index: usize) -> &'a [u8] {
        &self.0[self.word(1 + index)..self.word(2 + index)]
    }

    fn word(self, index: usize) -> usize {
        u32::from_le_bytes(self.0.as_chunks().0[index]) as usize
    }
}
