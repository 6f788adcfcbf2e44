//! Gives each thread its own copy of a buffer that a kernel only adds to, and adds the copies up when the launch ends.
//!
//! Threads then share no cache line and take no lock. A copy costs time to clear and to read, so a buffer that is large
//! beside the launch gets none, and the code [tallies](gantry_vectorise::SummedBuffers) its additions instead.

use crate::kernel::LoadedKernel;
use gantry_ir::{OWN_COPIES, OwnCopy};
use gantry_vectorise::SummedBuffers;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// A larger copy would miss the cache as often as the buffer itself.
const LARGEST_COPY: u64 = 4 << 20;
/// The bytes of copies that a launch may have for each nanosecond of its work, so that they add a few percent at most.
const BYTES_PER_NS: u64 = 1;

/// One thread's sums for one buffer.
struct Sums {
    buffer: u64,
    word_bytes: u32,
    /// Words of 32 bits lie in pairs, the first in the low half.
    words: Vec<u64>,
    /// A whole number of words.
    bytes: u64,
}

/// The copies that no thread is using at the moment.
#[derive(Default)]
pub struct Totals(Mutex<Vec<Sums>>);

/// The address and the size of the buffer that a parameter points to.
fn extent(kernel: &LoadedKernel, arguments: &[u8], param: usize) -> Option<(u64, u64)> {
    let address = arguments.get(kernel.offsets[param] as usize..)?.first_chunk()?;
    let size = arguments.get(kernel.size_offsets[param]? as usize..)?.first_chunk()?;
    Some((u64::from_ne_bytes(*address), u32::from_ne_bytes(*size).into()))
}

impl Totals {
    /// Lends `work` the copies that a thread with `share_ns` of the launch can afford.
    pub fn lend(
        &self,
        kernel: &LoadedKernel,
        summed: SummedBuffers,
        arguments: &[u8],
        share_ns: u64,
        work: impl FnOnce([OwnCopy; OWN_COPIES]),
    ) {
        let mut lent = summed.params.map(|param| {
            let (buffer, size) = extent(kernel, arguments, param?.into())?;
            let (word_bytes, bytes) = (summed.word_bytes, size - size % u64::from(summed.word_bytes));
            let is_cheap = bytes <= LARGEST_COPY.min(share_ns.saturating_mul(BYTES_PER_NS));
            let is_aligned = buffer.is_multiple_of(word_bytes.into());
            (is_cheap && is_aligned)
                .then(|| self.take(buffer, word_bytes).or_else(|| Sums::new(buffer, word_bytes, bytes)))?
        });
        work(lent.each_mut().map(|sums| sums.as_mut().map(Sums::place).unwrap_or_default()));
        self.0.lock().extend(lent.into_iter().flatten());
    }

    fn take(&self, buffer: u64, word_bytes: u32) -> Option<Sums> {
        let mut idle = self.0.lock();
        let position = idle.iter().rposition(|sums| sums.is_for(buffer, word_bytes))?;
        Some(idle.swap_remove(position))
    }

    /// # Safety
    /// The buffers that copies were lent for are still alive.
    #[inline]
    pub unsafe fn apply(&mut self) {
        let mut idle = std::mem::take(self.0.get_mut());
        while let Some(mut total) = idle.pop() {
            let is_alike = |other: &mut Sums| other.is_for(total.buffer, total.word_bytes);
            let alike: Vec<Sums> = idle.extract_if(.., is_alike).collect();
            alike.iter().for_each(|other| total.absorb(other));
            // SAFETY: the caller vouches for the buffer.
            unsafe { total.apply() };
        }
    }
}

impl Sums {
    /// `None` if there is not the memory, which costs only time.
    fn new(buffer: u64, word_bytes: u32, bytes: u64) -> Option<Self> {
        let (mut words, count) = (Vec::new(), bytes.div_ceil(8) as usize);
        words.try_reserve_exact(count).ok()?;
        words.resize(count, 0);
        Some(Self { buffer, word_bytes, words, bytes })
    }

    fn is_for(&self, buffer: u64, word_bytes: u32) -> bool {
        (self.buffer, self.word_bytes) == (buffer, word_bytes)
    }

    fn place(&mut self) -> OwnCopy {
        OwnCopy { buffer: self.buffer, bytes: self.bytes, copy: self.words.as_mut_ptr() as u64 }
    }

    fn absorb(&mut self, other: &Self) {
        // No carry may pass from one word of 32 bits to the next.
        let top_bits: u64 = if self.word_bytes == 4 { 1 << 31 } else { 0 };
        for (own, &added) in self.words.iter_mut().zip(&other.words) {
            *own = (*own & !top_bits).wrapping_add(added & !top_bits) ^ ((*own ^ added) & top_bits);
        }
    }

    /// Adds atomically, as the kernel would have, since another launch may be adding too.
    ///
    /// # Safety
    /// The buffer is alive.
    unsafe fn apply(&self) {
        let sums = self.words.iter().zip((self.buffer..).step_by(8)).filter(|&(&sum, _)| sum != 0);
        for (&sum, at) in sums {
            if self.word_bytes == 8 {
                // SAFETY: the buffer is aligned to its words, and the code changes only words that lie within it.
                unsafe { AtomicU64::from_ptr(at as *mut u64) }.fetch_add(sum, Relaxed);
                continue;
            }
            for (sum, at) in [(sum as u32, at), ((sum >> 32) as u32, at + 4)] {
                if sum != 0 {
                    // SAFETY: as above.
                    unsafe { AtomicU32::from_ptr(at as *mut u32) }.fetch_add(sum, Relaxed);
                }
            }
        }
    }
}
