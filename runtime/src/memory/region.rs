//! Boxes of bytes in three dimensions, of which a flat range is the simplest case.

use crate::{Code, Result, require};
use std::ops::Range;
use std::sync::Arc;

/// Bytes in a row, rows in a slice, and slices.
pub type Extent = [usize; 3];

/// Where a box lies, relative to some start. Its rows ascend, and no offset in it overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    offset: usize,
    extent: Extent,
    row_pitch: usize,
    slice_pitch: usize,
    end: usize,
}

impl Layout {
    /// An end that would overflow is out of every object's bounds.
    pub fn flat(offset: usize, size: usize) -> Self {
        Self {
            offset,
            extent: [size, 1, 1],
            row_pitch: size,
            slice_pitch: size,
            end: offset.saturating_add(size),
        }
    }

    /// A pitch of zero means tightly packed. `side` is how errors name the arguments, as in `src`.
    pub fn new(origin: [usize; 3], extent: Extent, pitches: [usize; 2], side: &str) -> Result<Self> {
        let overflow =
            || Code::InvalidValue.because(format!("the {side} origin, pitches and region overflow"));
        require!(!extent.contains(&0), InvalidValue, "region {extent:?} has a zero");
        let row_pitch = if pitches[0] == 0 { extent[0] } else { pitches[0] };
        require!(
            row_pitch >= extent[0],
            InvalidValue,
            "the {side} row pitch is less than a row of the region"
        );
        let packed_slice = row_pitch.checked_mul(extent[1]).ok_or_else(overflow)?;
        let slice_pitch = if pitches[1] == 0 { packed_slice } else { pitches[1] };
        require!(
            slice_pitch >= packed_slice,
            InvalidValue,
            "the {side} slice pitch is less than a slice of the region"
        );

        let offset_of = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let offset = offset_of(origin).ok_or_else(overflow)?;
        let span = offset_of([extent[0], extent[1] - 1, extent[2] - 1]);
        let end = span.and_then(|span| offset.checked_add(span)).filter(|&end| end <= isize::MAX as usize);
        Ok(Self { offset, extent, row_pitch, slice_pitch, end: end.ok_or_else(overflow)? })
    }

    pub fn pitches(&self) -> [usize; 2] {
        [self.row_pitch, self.slice_pitch]
    }

    /// The offset just past the last byte.
    pub fn end(&self) -> usize {
        self.end
    }
}

/// A box of valid memory.
pub struct Region {
    base: usize,
    layout: Layout,
    _owner: Option<Arc<dyn Send + Sync>>,
}

impl Region {
    /// # Safety
    /// The box must be readable, and writable if it is a target, for as long as the region lives.
    pub unsafe fn new(base: usize, layout: Layout, owner: Option<Arc<dyn Send + Sync>>) -> Self {
        Self { base, layout, _owner: owner }
    }

    /// Of the first byte.
    pub fn address(&self) -> usize {
        self.base + self.layout.offset
    }

    /// From the first byte to the last, with the gaps.
    pub(super) fn span(&self) -> Range<usize> {
        self.address()..self.base + self.layout.end
    }

    /// Without the gaps between rows.
    pub(super) fn bytes(&self) -> usize {
        self.layout.extent.iter().product()
    }

    /// The length of the runs of adjacent bytes that make up the box.
    pub(super) fn run_length(&self) -> usize {
        if self.layout.end - self.layout.offset == self.bytes() {
            self.bytes()
        } else {
            self.layout.extent[0]
        }
    }

    /// The address of a byte, counted without gaps, and how many bytes from there are adjacent.
    pub(super) fn run_at(&self, position: usize) -> (usize, usize) {
        let Layout { extent: [width, height, _], row_pitch, slice_pitch, .. } = self.layout;
        if self.run_length() == self.bytes() {
            return (self.address() + position, self.bytes() - position);
        }
        let (row, column) = (position / width, position % width);
        (self.address() + row / height * slice_pitch + row % height * row_pitch + column, width - column)
    }

    fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.bytes()).step_by(self.run_length().max(1));
        starts.map(|position| self.run_at(position)).map(|(address, length)| address..address + length)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        if self.base + self.layout.end <= other.address() || other.base + other.layout.end <= self.address() {
            return false;
        }
        let mut theirs = other.runs().peekable();
        self.runs().any(|run| {
            while theirs.next_if(|their| their.end <= run.start).is_some() {}
            theirs.peek().is_some_and(|their| their.start < run.end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn region(origin: [usize; 3], extent: Extent) -> Region {
        // SAFETY: the tests only compute addresses.
        unsafe { Region::new(0, Layout::new(origin, extent, [10, 40], "test").unwrap(), None) }
    }

    #[test]
    fn overlap_is_exact() {
        let bytes = |region: &Region| (0..region.bytes()).map(|at| region.run_at(at).0).collect::<Vec<_>>();
        let fixed = region([3, 1, 0], [4, 2, 2]);
        for start in 0..100 {
            let moving = region([start, 0, 0], [4, 2, 2]);
            let shared = bytes(&moving).iter().any(|byte| bytes(&fixed).contains(byte));
            assert_eq!(moving.overlaps(&fixed), shared, "from {start}");
        }
    }
}
