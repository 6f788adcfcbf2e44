//! What each pointer of one launch may reach.

use super::cells::Cells;
use super::region::{NULL_PAGE, Region};
use super::{checks, marks, shared_memory};
use crate::kernel::LoadedKernel;
use crate::request::{BufferExtent, NdRange, Request};
use gantry_ir::{Loc, ParamKind, Space};
use gantry_os::memory::ZeroedPages;
use gantry_sanitize::{Object, ObjectKind, POOL_ALIGN, Parties, Pool, Report, Sanitized, UNBOUNDED};
use std::sync::Arc;

/// The instrumented form of a kernel, which runs in its place.
pub struct InstrumentedKernel {
    pub kernel: Arc<LoadedKernel>,
    pub objects: Vec<Object>,
    pub pool: Option<Pool>,
    pub sites: Vec<Loc>,
    pub parties: Parties,
    is_written: Vec<bool>,
}

impl InstrumentedKernel {
    pub fn new(original: &Arc<LoadedKernel>) -> Self {
        let Sanitized { module, objects, pool, is_written, sites, parties } =
            gantry_compiler::native::instrument(original.module(), original.info(), checks());
        Self { kernel: original.instrumented(module), objects, pool, sites, parties, is_written }
    }
}

pub struct Bounds {
    pub instrumented: Arc<InstrumentedKernel>,
    pub range: NdRange,
    /// By parameter.
    arguments: Vec<Region>,
    /// The memory that a pointer of unknown origin may reach, apart from shared virtual memory.
    known: Vec<Region>,
    /// Whether it may reach memory that nobody has described, too.
    is_open: bool,
    /// The kernel has their addresses.
    _cells: Cells,
    _marks: Vec<Arc<ZeroedPages>>,
}

struct Pointer {
    region: Region,
    offset: u64,
    is_local: bool,
    parameter: usize,
}

impl Bounds {
    /// Also gives the instrumented kernel's argument block.
    pub fn new(
        instrumented: Arc<InstrumentedKernel>,
        original: &LoadedKernel,
        request: &Request,
        variables: BufferExtent,
    ) -> (Self, Vec<u8>) {
        let mut block = request.arguments[..original.block_size as usize].to_vec();
        let (mut arguments, mut pointers) = (Vec::new(), Vec::new());
        let mut pool_end = instrumented.pool.map_or(0, |pool| pool.variables_end);
        let mut unclaimed = request.buffers.iter().map(Region::of);
        for (param, &at) in original.info().params.iter().zip(&original.offsets) {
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
            pointers.push(Pointer {
                region,
                offset,
                is_local: space == Space::Local,
                parameter: arguments.len(),
            });
            arguments.push(region);
        }

        let buffers = pointers.iter().filter(|pointer| !pointer.is_local);
        let cells =
            Cells::new(buffers.map(|pointer| (pointer.region, instrumented.is_written[pointer.parameter])));
        let (mut hidden, mut all_marks) = (Vec::new(), Vec::new());
        for Pointer { region, offset, is_local, .. } in pointers {
            let (marks, owner) = (!is_local).then(|| marks::marks_from(region.start)).flatten().unzip();
            hidden.extend([
                offset,
                region.readable(),
                region.writable(),
                cells.of(region),
                marks.unwrap_or(0),
            ]);
            all_marks.extend(owner);
        }
        hidden.extend(instrumented.pool.into_iter().flat_map(|pool| [pool_end, pool.size(pool_end)]));
        hidden.extend([cells.generation, cells.to_readers].into_iter().filter(|_| checks().races));
        // The hidden arguments take the place of the buffers' sizes, which are then given as zero.
        let checked = &instrumented.kernel;
        block.truncate(checked.offsets.get(original.offsets.len()).map_or(block.len(), |&at| at as usize));
        block.extend(hidden.into_iter().flat_map(u64::to_ne_bytes));
        block.resize(checked.block_size as usize, 0);

        let has_images =
            original.info().params.iter().any(|param| matches!(param.kind, ParamKind::Image(..)));
        // What a kernel writes to an image leaves no marks, and the image may lie in a buffer.
        for extent in request.buffers.iter().filter(|extent| has_images && !extent.read_only) {
            if !arguments.iter().any(|region| region.start == extent.address) {
                marks::note_written(extent.address as usize..(extent.address + extent.size) as usize);
            }
        }
        let bounds = Self {
            _cells: cells,
            _marks: all_marks,
            instrumented,
            range: request.range,
            arguments,
            known: request.buffers.iter().chain([&variables]).map(Region::of).collect(),
            is_open: request.unknown_memory || has_images,
        };
        (bounds, block)
    }

    pub fn allows_untraced(&self, report: &Report) -> bool {
        let address = report.offset as u64;
        let is_inside = match self.region_at(address) {
            Some(region) if region.is_freed => false,
            Some(region) => self.known.iter().chain([&region]).any(|region| region.allows(report)),
            None => self.is_open && (NULL_PAGE..UNBOUNDED).contains(&address),
        };
        is_inside && address.is_multiple_of(report.align)
    }

    pub fn region_at(&self, address: u64) -> Option<Region> {
        shared_memory::find(address)
            .or_else(|| self.known.iter().copied().find(|region| region.reaches(address)))
    }

    pub fn region_of(&self, object: &Object) -> Region {
        match object.kind {
            ObjectKind::Argument(index) => self.arguments[index],
            ObjectKind::Variable { size, place } => {
                Region { start: place, size, is_read_only: object.space == Space::Constant, is_freed: false }
            }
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
    // A device address may point into the middle of its buffer.
    shared.or_else(|| unclaimed.clone().find(|region| region.reaches(address))).unwrap_or(anywhere)
}
