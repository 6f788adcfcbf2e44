//! Which words of each buffer have been written, by commands or by kernels.
//!
//! A command marks what it will write when it is enqueued, which is never too late.

use super::checks;
use gantry_os::memory::ZeroedPages;
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const WORD: usize = 4;

struct Buffer {
    addresses: Range<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// All words before this one are written.
    first_unwritten: usize,
    /// Made when they are first needed, and let go once all are set.
    marks: Option<Arc<ZeroedPages>>,
}

/// By address.
static BUFFERS: RwLock<BTreeMap<usize, Arc<Buffer>>> = RwLock::new(BTreeMap::new());

/// A buffer is followed while this lives.
pub struct FreshBuffer(usize);

impl FreshBuffer {
    /// `None` unless the sanitizer looks for unwritten memory.
    pub fn new(addresses: Range<usize>) -> Option<Self> {
        (super::is_enabled() && checks().unwritten).then(|| {
            let start = addresses.start;
            BUFFERS.write().insert(start, Arc::new(Buffer { addresses, state: Mutex::default() }));
            Self(start)
        })
    }
}

impl Drop for FreshBuffer {
    fn drop(&mut self) {
        BUFFERS.write().remove(&self.0);
    }
}

fn find(address: usize) -> Option<Arc<Buffer>> {
    BUFFERS
        .read()
        .range(..=address)
        .next_back()
        .map(|(_, buffer)| buffer.clone())
        .filter(|buffer| buffer.addresses.contains(&address))
}

impl Buffer {
    fn words(&self) -> usize {
        self.addresses.len().div_ceil(WORD)
    }

    /// `None` if all words are written. Without memory for marks, they count as that.
    fn marks(&self, state: &mut State) -> Option<Arc<ZeroedPages>> {
        if state.marks.is_none() && state.first_unwritten < self.words() {
            state.marks = ZeroedPages::new(self.words() * WORD).map(Arc::new);
            let written = state.marks.iter().flat_map(|marks| &marks.words()[..state.first_unwritten]);
            written.for_each(|mark| mark.store(1, Relaxed));
        }
        let later = state.marks.as_ref().map(|marks| &marks.words()[state.first_unwritten..]);
        match later.and_then(|later| later.iter().position(|mark| mark.load(Relaxed) == 0)) {
            Some(written) => state.first_unwritten += written,
            None => *state = State { first_unwritten: self.words(), marks: None },
        }
        state.marks.clone()
    }
}

#[inline]
pub fn note_written(addresses: Range<usize>) {
    let Some(buffer) = super::is_enabled().then(|| find(addresses.start)).flatten() else { return };
    let (start, state) = (buffer.addresses.start, &mut *buffer.state.lock());
    let words = (addresses.start - start) / WORD..(addresses.end - start).div_ceil(WORD).min(buffer.words());
    if state.marks.is_none() && words.start <= state.first_unwritten {
        state.first_unwritten = state.first_unwritten.max(words.end);
    } else if let Some(marks) = buffer.marks(state) {
        marks.words()[words].iter().for_each(|mark| mark.store(1, Relaxed));
    }
}

/// The address of the mark for `address`, and what keeps it there. `None` if nothing is unwritten.
pub(super) fn marks_from(address: u64) -> Option<(u64, Arc<ZeroedPages>)> {
    let buffer = find(address as usize)?;
    let offset =
        Some(address as usize - buffer.addresses.start).filter(|offset| offset.is_multiple_of(WORD))?;
    let marks = buffer.marks(&mut buffer.state.lock())?;
    Some(((marks.address() + offset) as u64, marks))
}
