//! What of a request bears on the choice of its code.

use crate::request::{BufferExtent, NdRange, Overrides, Request};
use gantry_opt::SMALL_OBJECT_BYTES;

/// Whether a launch's stores should bypass the cache, going by the size of its buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streaming {
    Never,
    WorthTrying,
    Likely,
}

/// All of a request that the choice of code depends on, apart from the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LaunchShape {
    pub range: NdRange,
    pub threads: usize,
    pub streaming: Streaming,
    pub small_buffers: bool,
    pub unknown_memory: bool,
    pub disjoint: bool,
    pub overrides: Overrides,
}

impl LaunchShape {
    #[inline]
    pub fn of(request: &Request) -> Self {
        let buffers = request.buffers;
        let overlap = |a: &BufferExtent, b: &BufferExtent| {
            a.address < b.address + b.size && b.address < a.address + a.size
        };
        let is_apart = |(index, buffer): (usize, &BufferExtent)| {
            !buffers[..index].iter().any(|other| overlap(buffer, other))
        };
        let streaming = match buffers.iter().map(|buffer| buffer.size >> 20).sum() {
            0..16u64 => Streaming::Never,
            16..64 => Streaming::WorthTrying,
            _ => Streaming::Likely,
        };
        // Small buffers stay cached anyway, and so share their code with other launches.
        let keeps_cached = request.overrides.keeps_cached && streaming != Streaming::Never;
        Self {
            range: request.range,
            threads: request.threads,
            streaming: if keeps_cached { Streaming::Never } else { streaming },
            small_buffers: !request.unknown_memory
                && buffers.iter().all(|buffer| buffer.size <= SMALL_OBJECT_BYTES),
            unknown_memory: request.unknown_memory,
            disjoint: !request.unknown_memory
                && buffers.len() <= 32
                && buffers.iter().enumerate().all(is_apart),
            overrides: Overrides { keeps_cached, ..request.overrides },
        }
    }
}
