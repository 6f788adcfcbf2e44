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

#[derive(Clone)]
pub struct Placement {
    /// The argument block, in which the size of each local argument has become its offset.
    pub arguments: SmallVec<[u8; 96]>,
    local_arguments: u64,
    pub arena_size: u64,
}

/// The words of the block that stand for local arguments.
fn local_words(kernel: &LoadedKernel) -> impl Iterator<Item = usize> {
    let params = kernel.info().params.iter().zip(&kernel.offsets);
    params
        .filter(|(param, _)| param.kind == ParamKind::Pointer(Space::Local))
        .map(|(_, &offset)| offset as usize)
}

fn update_word(arguments: &mut [u8], offset: usize, update: impl FnOnce(u64) -> u64) {
    let word: &mut [u8; 8] = arguments[offset..].first_chunk_mut().expect("the block holds every argument");
    *word = update(u64::from_ne_bytes(*word)).to_ne_bytes();
}

/// Where the frames end, and the local arguments begin.
fn end_of_frames(geometry: &Geometry, lanes: u8, arena: ArenaLayout) -> u64 {
    let frames = if arena.frame_per_bundle { geometry.bundles(lanes) } else { 1 };
    let end = arena.frames.saturating_add(arena.frame_size.saturating_mul(frames));
    end.min(LARGEST_ARENA).next_multiple_of(LOCAL_ARGUMENT_ALIGN)
}

impl Placement {
    #[inline]
    pub fn new(
        kernel: &LoadedKernel,
        geometry: &Geometry,
        lanes: u8,
        arena: ArenaLayout,
        arguments: &[u8],
    ) -> Result<Self, LaunchError> {
        let mut arguments = SmallVec::from_slice(arguments);
        let local_arguments = end_of_frames(geometry, lanes, arena);
        let mut end = local_arguments + ARENA_SLACK;
        if kernel.traits().cooperates {
            for offset in local_words(kernel) {
                update_word(&mut arguments, offset, |size| {
                    let start = end.next_multiple_of(LOCAL_ARGUMENT_ALIGN);
                    end = start + size.min(LARGEST_ARENA);
                    start
                });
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

    /// The same arguments for other code, if a group of that is not too large.
    pub fn moved(
        &self,
        kernel: &LoadedKernel,
        geometry: &Geometry,
        lanes: u8,
        arena: ArenaLayout,
    ) -> Option<Self> {
        let (mut arguments, local_arguments) =
            (self.arguments.clone(), end_of_frames(geometry, lanes, arena));
        let shift = |place: u64| place - self.local_arguments + local_arguments;
        local_words(kernel).for_each(|offset| update_word(&mut arguments, offset, shift));
        let arena_size = shift(self.arena_size);
        (arena_size - ARENA_SLACK < LARGEST_ARENA).then_some(Self { arguments, local_arguments, arena_size })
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
