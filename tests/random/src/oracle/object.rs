//! One variable or buffer, byte by byte.

use super::races::History;
use super::{Checked, Footprint, Page, require};
use crate::case::{Contents, PAGE};
use crate::number::Scalar;
use rustc_hash::FxHashMap;

const LARGEST_BUFFER: u64 = 1 << 36;
const MOST_PAGES: usize = 4096;
/// A buffer up to this size is compared whole, and a larger one where it was touched.
const DENSE_SIZE: u64 = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unset,
    Known,
    /// These can be loaded as what they are, but their bits are not the driver's.
    Nan(Scalar),
    Pointer,
}

#[derive(Clone, Copy)]
pub struct Byte {
    pub value: u8,
    pub state: State,
}

pub const UNSET: Byte = Byte { value: 0, state: State::Unset };

pub struct Object {
    pub bytes: Vec<Byte>,
    /// Beside `bytes`. Private memory has none.
    pub histories: Vec<History>,
    /// A buffer's size and alignment grow to what its accesses need.
    size: u64,
    alignment: u64,
    /// For a buffer, what it starts with and where each page is in `bytes`.
    paging: Option<(Contents, FxHashMap<u64, usize>)>,
}

impl Object {
    pub fn variable(size: u64, alignment: u64, is_shared: bool) -> Self {
        let histories = vec![History::default(); if is_shared { size as usize } else { 0 }];
        Self { bytes: vec![UNSET; size as usize], histories, size, alignment, paging: None }
    }

    pub fn buffer(contents: Contents, alignment: u64) -> Self {
        Self { paging: Some((contents, FxHashMap::default())), size: 1, ..Self::variable(0, alignment, true) }
    }

    pub fn is_private(&self) -> bool {
        self.paging.is_none() && self.histories.is_empty()
    }

    pub fn reach(&mut self, end: u64) -> Checked<()> {
        if self.paging.is_some() && end <= LARGEST_BUFFER {
            self.size = self.size.max(end);
        }
        require(end <= self.size, "an address is outside its object")
    }

    pub fn is_aligned(&mut self, offset: u64, alignment: u64) -> bool {
        if self.paging.is_some() {
            self.alignment = self.alignment.max(alignment);
        }
        alignment <= self.alignment && offset.is_multiple_of(alignment)
    }

    /// Where the byte at an offset is in `bytes`.
    pub fn locate(&mut self, offset: u64) -> Checked<usize> {
        let Some((contents, pages)) = &mut self.paging else { return Ok(offset as usize) };
        require(pages.len() < MOST_PAGES, "too much memory is touched")?;
        let start = *pages.entry(offset / PAGE).or_insert_with(|| {
            let start = self.bytes.len();
            self.bytes.extend(
                contents.page(offset / PAGE).into_iter().map(|value| Byte { value, state: State::Known }),
            );
            self.histories.resize(self.bytes.len(), History::default());
            start
        });
        Ok(start + (offset % PAGE) as usize)
    }

    pub fn footprint(&mut self) -> Checked<Footprint> {
        let size = self.size.next_multiple_of(self.alignment);
        for offset in (0..if size <= DENSE_SIZE { size } else { 0 }).step_by(PAGE as usize) {
            self.locate(offset)?;
        }
        let (contents, starts) = self.paging.as_ref().ok_or("a variable is no buffer")?;
        let page = |(&number, &start): (&u64, &usize)| {
            let length = PAGE.min(size - number * PAGE) as usize;
            let after = self.bytes[start..][..length]
                .iter()
                .map(|byte| (byte.state == State::Known).then_some(byte.value));
            Page {
                offset: number * PAGE,
                before: contents.page(number)[..length].to_vec(),
                after: after.collect(),
            }
        };
        let mut pages: Vec<Page> = starts.iter().map(page).collect();
        pages.sort_by_key(|page| page.offset);
        Ok(Footprint { size, pages })
    }
}
