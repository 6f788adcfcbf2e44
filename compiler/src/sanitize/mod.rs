//! The host's half of the sanitizer: it tells an instrumented kernel its bounds, and hears its reports.
//!
//! `gantry_opt::sanitize` makes the other half.

mod message;
mod shared_memory;

pub use shared_memory::{note_allocated, note_freed, unfreed_sizes};

use crate::launch::{BufferExtent, KernelCode, LaunchError, NdRange, Request};
use gantry_ir::{Loc, ParamKind, Space};
use gantry_opt::sanitize::{Fault, Object, Origin, POOL_ALIGN, Pool, Report, UNBOUNDED};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::io::Write;
use std::sync::{Arc, LazyLock};

/// No object starts below this address.
const NULL_PAGE: u64 = 4096;

/// Whether `GANTRY_SANITIZE` is set.
pub fn is_enabled() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| gantry_ir::timing::is_switched_on("GANTRY_SANITIZE"));
    *ENABLED
}

/// The instrumented form of a kernel, which runs in its place.
pub(crate) struct Twin {
    pub code: Arc<KernelCode>,
    pub objects: Vec<Object>,
    pub pool: Option<Pool>,
}

/// What a pointer points into, during one launch.
#[derive(Clone, Copy, Default)]
struct Region {
    /// An address, or for local memory an offset in the pool.
    start: u64,
    size: u64,
    is_read_only: bool,
    is_freed: bool,
}

impl Region {
    fn of(extent: &BufferExtent) -> Self {
        Self { start: extent.address, size: extent.size, is_read_only: extent.read_only, is_freed: false }
    }

    /// A pointer may stand one past the end.
    fn reaches(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) <= self.size
    }

    fn readable(&self) -> u64 {
        if self.is_freed { 0 } else { self.size }
    }

    fn writable(&self) -> u64 {
        if self.is_read_only { 0 } else { self.readable() }
    }

    fn allows(&self, report: &Report) -> bool {
        let offset = (report.offset as u64).wrapping_sub(self.start);
        offset.saturating_add(report.size) <= if report.writes { self.writable() } else { self.readable() }
    }
}

/// One launch of a twin.
pub(crate) struct Watch {
    twin: Arc<Twin>,
    range: NdRange,
    /// By parameter.
    arguments: Vec<Region>,
    /// The memory that a pointer of unknown origin may reach, apart from shared virtual memory.
    known: Vec<Region>,
    /// Whether it may reach memory that nobody has described, too.
    is_open: bool,
    /// The sites that failed, and the first line of each one's report.
    failures: Mutex<(FxHashSet<Loc>, Vec<String>)>,
}

impl Watch {
    /// Also gives the twin's argument block.
    pub fn new(
        twin: Arc<Twin>,
        original: &KernelCode,
        request: &Request,
        variables: BufferExtent,
    ) -> (Self, Vec<u8>) {
        let mut block = request.arguments[..original.argument_block_size() as usize].to_vec();
        let (mut arguments, mut hidden) = (Vec::new(), Vec::new());
        let mut pool_end = twin.pool.map_or(0, |pool| pool.variables_end);
        let mut unclaimed = request.buffers.iter().map(Region::of);
        for (param, &at) in original.info().params.iter().zip(original.argument_offsets()) {
            let (ParamKind::Pointer(space), Some(field)) =
                (param.kind, block[at as usize..].first_chunk_mut())
            else {
                arguments.push(Region::default());
                continue;
            };
            let word = u64::from_ne_bytes(*field);
            let (region, offset) = if space == Space::Local {
                *field = pool_end.to_ne_bytes();
                let region = Region { start: pool_end, size: word, ..Region::default() };
                pool_end = pool_end.saturating_add(word).min(UNBOUNDED).next_multiple_of(POOL_ALIGN);
                (region, 0)
            } else {
                let region = find_argument(word, &mut unclaimed);
                (region, word.wrapping_sub(region.start))
            };
            hidden.extend([offset, region.readable(), region.writable()]);
            arguments.push(region);
        }
        hidden.extend(twin.pool.into_iter().flat_map(|pool| [pool_end, pool.size(pool_end)]));
        block.extend(hidden.into_iter().flat_map(u64::to_ne_bytes));

        let has_images =
            original.info().params.iter().any(|param| matches!(param.kind, ParamKind::Image(..)));
        let watch = Self {
            twin,
            range: request.range,
            arguments,
            known: request.buffers.iter().chain([&variables]).map(Region::of).collect(),
            is_open: request.unknown_memory || has_images,
            failures: Mutex::default(),
        };
        (watch, block)
    }

    /// Serves `Service::Sanitizer`. It gives 1 for an access that is right after all.
    pub fn serve(&self, words: [u64; 3]) -> u64 {
        let report = Report::decode(words);
        if report.fault == Fault::Access && report.object().is_none() && self.allows_untraced(&report) {
            return 1;
        }
        let (sites, headlines) = &mut *self.failures.lock();
        if sites.insert(report.loc) {
            let text = self.describe(&report);
            print_once(&text);
            headlines.extend(text.lines().next().map(str::to_owned));
        }
        0
    }

    fn allows_untraced(&self, report: &Report) -> bool {
        let address = report.offset as u64;
        let is_inside = match self.region_at(address) {
            Some(region) if region.is_freed => false,
            Some(region) => self.known.iter().chain([&region]).any(|region| region.allows(report)),
            None => self.is_open && (NULL_PAGE..UNBOUNDED).contains(&address),
        };
        is_inside && address.is_multiple_of(report.align)
    }

    fn region_at(&self, address: u64) -> Option<Region> {
        shared_memory::find(address)
            .or_else(|| self.known.iter().copied().find(|region| region.reaches(address)))
    }

    fn region_of(&self, object: &Object) -> Region {
        match object.origin {
            Origin::Argument(index) => self.arguments[index],
            Origin::Variable { size, place } => {
                Region { start: place, size, is_read_only: object.space == Space::Constant, is_freed: false }
            }
        }
    }

    /// Fails the command if any check failed.
    pub fn verdict(&self) -> Result<(), LaunchError> {
        match self.failures.lock().1.as_slice() {
            [] => Ok(()),
            headlines => Err(LaunchError(format!("the sanitizer found {}", headlines.join("; and ")))),
        }
    }
}

/// The buffers come in the order of the arguments, which tells overlapping ones apart.
fn find_argument(address: u64, unclaimed: &mut (impl Iterator<Item = Region> + Clone)) -> Region {
    let (mut rest, shared) = (unclaimed.clone(), shared_memory::find(address));
    if let Some(buffer) = rest.find(|region| region.start == address) {
        *unclaimed = rest;
        return Region { is_freed: shared.is_some_and(|region| region.is_freed), ..buffer };
    }
    let anywhere = Region { size: if address < NULL_PAGE { 0 } else { UNBOUNDED }, ..Region::default() };
    shared.unwrap_or(anywhere)
}

/// A site is its position and source line, so building a program again does not repeat its reports.
fn print_once(report: &str) {
    static PRINTED: LazyLock<Mutex<FxHashSet<String>>> = LazyLock::new(Mutex::default);
    let position = report.split_once(": ").map_or(report, |(position, _)| position);
    if PRINTED.lock().insert(format!("{position}{}", report.lines().nth(1).unwrap_or_default())) {
        let _ = std::io::stderr().write_all(report.as_bytes());
    }
}
