//! Copies and fills, cut into pieces that threads can share.

use super::{Reach, Region};
use crate::queue::{Events, Properties};
use crate::work::{Claims, Plan, Work, run_whole};
use crate::{Context, Queue, Result, Submission, host, require};
use gantry_jit::sanitize::note_written;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

const UNIT_BYTES: usize = 16 << 10;
const BYTES_PER_NS: usize = 24;
const NS_PER_RUN: usize = 4;

fn plan(bytes: usize, run_length: usize) -> Plan {
    let nanoseconds = bytes / BYTES_PER_NS + bytes / run_length.max(1) * NS_PER_RUN;
    Plan { units: bytes.div_ceil(UNIT_BYTES) as u64, nanoseconds: nanoseconds as u64, is_bounded: true }
}

/// Calls `step` with each position to work from and the bytes left in its claim. It returns how many it did.
fn for_each_run(claims: Claims<'_>, bytes: usize, mut step: impl FnMut(usize, usize) -> usize) {
    for Range { start, end } in claims {
        let (mut position, end) = (start as usize * UNIT_BYTES, bytes.min(end as usize * UNIT_BYTES));
        while position < end {
            position += step(position, end - position);
        }
    }
}

/// Whether this much data would only flush the cache, so that stores should go round it.
fn exceeds_cache(bytes: usize) -> bool {
    bytes >= 4 << 20 && bytes >= host::cache_bytes()
}

/// Copies with stores that do not first read the lines that they replace.
///
/// # Safety
/// Both ranges must be valid, and apart.
unsafe fn stream(source: *const u8, target: *mut u8, length: usize) {
    let head = target.align_offset(64).min(length);
    let done = if cfg!(target_arch = "x86_64") { length - (length - head) % 64 } else { head };
    // SAFETY: every access lies in the first `length` bytes, and streaming stores are aligned.
    unsafe {
        std::ptr::copy_nonoverlapping(source, target, head);
        #[cfg(target_arch = "x86_64")]
        for line in (head..done).step_by(64) {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
            for at in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(target.add(at).cast(), _mm_loadu_si128(source.add(at).cast()));
            }
        }
        std::ptr::copy_nonoverlapping(source.add(done), target.add(done), length - done);
    }
}

/// Orders streaming stores before whatever announces that they are done.
fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}

/// Work that only moves bytes, and may run any number of times.
pub trait Transfer: Work {
    /// The addresses within which it reads.
    fn source(&self) -> Range<usize>;

    /// The addresses within which it writes.
    fn target(&self) -> Range<usize>;
}

impl Transfer for Copy {
    fn source(&self) -> Range<usize> {
        self.source.span()
    }

    fn target(&self) -> Range<usize> {
        self.target.span()
    }
}

impl Transfer for Fill {
    fn source(&self) -> Range<usize> {
        0..0
    }

    fn target(&self) -> Range<usize> {
        self.target.span()
    }
}

/// A copy between regions of one size, whose shapes may differ.
pub struct Copy {
    name: &'static str,
    source: Region,
    target: Region,
    overlaps: bool,
}

impl Copy {
    /// The regions may overlap, as they do when a buffer is read into its own host memory.
    pub fn new(name: &'static str, source: Region, target: Region) -> Self {
        assert_eq!(source.bytes(), target.bytes(), "the regions of a copy differ in size");
        note_written(target.span());
        Self { name, overlaps: source.overlaps(&target), source, target }
    }

    pub fn disjoint(name: &'static str, source: Region, target: Region) -> Result<Self> {
        let copy = Self::new(name, source, target);
        require!(!copy.overlaps, MemCopyOverlap, "the source and destination regions overlap");
        Ok(copy)
    }

    /// Does the copy outside any of the application's queues.
    pub fn run_now(mut self, context: &Arc<Context>) -> Result<()> {
        const SHARED_FROM: usize = 4 << 20;
        if self.source.bytes() < SHARED_FROM {
            let units = self.plan().units;
            return run_whole(&mut self, units);
        }
        let queue =
            Queue::new(context.clone(), context.devices[0].clone(), Properties::default(), Vec::new())?;
        Submission::new(queue, 0, Events::new(), false).blocking(true).submit(self).map(drop)
    }
}

impl Work for Copy {
    fn name(&self) -> &str {
        self.name
    }

    fn reach(&self) -> Reach {
        vec![self.source.span(), self.target.span()]
    }

    fn plan(&self) -> Plan {
        let plan = plan(self.source.bytes(), self.source.run_length().min(self.target.run_length()));
        if self.overlaps { Plan { units: 1, ..plan } } else { plan }
    }

    fn run(&self, claims: Claims<'_>) -> Result<()> {
        let bytes = self.source.bytes();
        let is_streamed = !self.overlaps && exceeds_cache(2 * bytes);
        let step = |position: usize, limit: usize| {
            let ((source, readable), (target, writable)) =
                (self.source.run_at(position), self.target.run_at(position));
            let length = limit.min(readable).min(writable);
            // SAFETY: both runs lie in regions, which are valid. Only regions that are apart are streamed.
            unsafe {
                if is_streamed {
                    stream(source as *const u8, target as *mut u8, length);
                } else if source != target {
                    std::ptr::copy(source as *const u8, target as *mut u8, length);
                }
            }
            length
        };
        if self.overlaps {
            // Pieces of an overlapping copy are not independent, so its one unit stands for all of it.
            claims.for_each(drop);
            for_each_run(&mut std::iter::once(0..bytes.div_ceil(UNIT_BYTES) as u64), bytes, step);
        } else {
            for_each_run(claims, bytes, step);
        }
        if is_streamed {
            end_streaming();
        }
        Ok(())
    }
}

/// Repeats a pattern over a region, from its first byte.
pub struct Fill {
    target: Region,
    pattern: SmallVec<[u8; 16]>,
}

impl Fill {
    pub fn new(target: Region, pattern: &[u8]) -> Self {
        assert!(!pattern.is_empty(), "a fill needs a pattern");
        note_written(target.span());
        Self { target, pattern: pattern.into() }
    }
}

impl Work for Fill {
    fn name(&self) -> &str {
        "fill"
    }

    fn reach(&self) -> Reach {
        vec![self.target.span()]
    }

    fn plan(&self) -> Plan {
        plan(self.target.bytes(), self.target.run_length())
    }

    fn run(&self, claims: Claims<'_>) -> Result<()> {
        const TILE_BYTES: usize = 4096;
        let (bytes, period) = (self.target.bytes(), self.pattern.len());
        let is_streamed = exceeds_cache(bytes);
        let is_one_byte = self.pattern.iter().all(|&byte| byte == self.pattern[0]);
        // One period longer than a step, so that a step can start at any phase.
        let tile = if is_one_byte && !is_streamed {
            Vec::new()
        } else {
            self.pattern.repeat(bytes.min(TILE_BYTES) / period + 2)
        };
        for_each_run(claims, bytes, |position, limit| {
            let (target, writable) = self.target.run_at(position);
            let length = limit.min(writable);
            if tile.is_empty() {
                // SAFETY: the run lies in the region, which is valid.
                unsafe { std::ptr::write_bytes(target as *mut u8, self.pattern[0], length) };
                return length;
            }
            // Steps end on whole cache lines.
            let source = &tile[position % period..][..length.min(TILE_BYTES - target % 64)];
            let copy = if is_streamed { stream } else { std::ptr::copy_nonoverlapping };
            // SAFETY: the run lies in the region, which is valid, and the tile is this call's own.
            unsafe { copy(source.as_ptr(), target as *mut u8, source.len()) };
            source.len()
        });
        if is_streamed {
            end_streaming();
        }
        Ok(())
    }
}
