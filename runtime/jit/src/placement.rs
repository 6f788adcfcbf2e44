//! Gives a launch's frames and local arguments their places in the arena.

use crate::error::LaunchError;
use crate::geometry::Geometry;
use crate::kernel::LoadedKernel;
use crate::request::NdRange;
use gantry_ir::{LaunchHeader, ParamKind, Space};
use gantry_vectorise::{ARENA_SLACK, ArenaLayout};
use smallvec::SmallVec;

/// The most memory that one thread may need for a group.
const LARGEST_ARENA: u64 = 2 * gantry_opt::SMALL_OBJECT_BYTES;
/// Suits the widest type.
const LOCAL_ARGUMENT_ALIGN: u64 = 128;

pub struct Placement {
    /// The argument block, in which the size of each local argument has become its offset.
    pub arguments: SmallVec<[u8; 96]>,
    local_arguments: u64,
    pub arena_size: u64,
}

impl Placement {
    pub fn new(
        kernel: &LoadedKernel,
        geometry: &Geometry,
        lanes: u8,
        arena: ArenaLayout,
        arguments: &[u8],
    ) -> Result<Self, LaunchError> {
        let mut arguments = SmallVec::from_slice(arguments);
        let frames = if arena.frame_per_bundle { geometry.bundles(lanes) } else { 1 };
        let local_arguments =
            arena.frames.saturating_add(arena.frame_size.saturating_mul(frames)).min(LARGEST_ARENA);
        let mut end = local_arguments;
        if kernel.traits().cooperates {
            let params = kernel.info().params.iter().zip(&kernel.offsets);
            for (_, &offset) in params.filter(|(param, _)| param.kind == ParamKind::Pointer(Space::Local)) {
                let word: &mut [u8; 8] =
                    arguments[offset as usize..].first_chunk_mut().expect("the block holds every argument");
                let start = end.next_multiple_of(LOCAL_ARGUMENT_ALIGN);
                end = start
                    + u64::from_ne_bytes(std::mem::replace(word, start.to_ne_bytes())).min(LARGEST_ARENA);
            }
        }
        if end >= LARGEST_ARENA {
            return Err(LaunchError::GroupTooLarge {
                kernel: kernel.info().name.clone(),
                limit_bytes: LARGEST_ARENA,
            });
        }
        Ok(Self { arguments, local_arguments, arena_size: end + ARENA_SLACK })
    }

    /// Without any address.
    pub fn header(&self, range: &NdRange, geometry: &Geometry) -> LaunchHeader {
        LaunchHeader {
            work_dim: range.dimensions.into(),
            global_offset: range.offset,
            global_size: range.global,
            enqueued_local_size: geometry.local,
            num_groups: geometry.groups,
            tile_size: geometry.tile,
            local_arguments: self.local_arguments,
            arena_size: self.arena_size,
            ..LaunchHeader::default()
        }
    }
}
