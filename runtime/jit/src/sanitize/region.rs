//! A piece of memory that a kernel may reach.

use crate::request::BufferExtent;
use gantry_sanitize::Report;

/// No object starts below this address.
pub const NULL_PAGE: u64 = 4096;

/// What a pointer points into, during one launch.
#[derive(Clone, Copy, Default)]
pub struct Region {
    /// An address, or for local memory an offset in the pool.
    pub start: u64,
    pub size: u64,
    pub is_read_only: bool,
    pub is_freed: bool,
}

impl Region {
    pub fn of(extent: &BufferExtent) -> Self {
        Self { start: extent.address, size: extent.size, is_read_only: extent.read_only, is_freed: false }
    }

    /// A pointer may stand one past the end.
    pub fn reaches(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) <= self.size
    }

    pub fn readable(&self) -> u64 {
        if self.is_freed { 0 } else { self.size }
    }

    pub fn writable(&self) -> u64 {
        if self.is_read_only { 0 } else { self.readable() }
    }

    pub fn allows(&self, report: &Report) -> bool {
        let offset = (report.offset as u64).wrapping_sub(self.start);
        offset.saturating_add(report.size) <= if report.writes { self.writable() } else { self.readable() }
    }
}
