//! Chooses the group size, the tiles that threads claim, and the work-items that share a vector.
//!
//! A tile is one group if work-items cooperate or can see their group. Otherwise the group size makes no
//! difference to the result, and tiles take whatever shape runs best. So they do for groups of one work-item.

use crate::request::NdRange;
use crate::shape::LaunchShape;
use gantry_ir::Kernel;
use gantry_vectorise::{Layout, Traits};

pub const MOST_LANES: u8 = 64;
/// Shorter rows do not fill the smallest vector.
const SHORTEST_ROW: u64 = 4;
const SUGGESTED_GROUP_SIZE: u64 = 256;
/// Enough tiles for each thread that none waits long for another at the end.
const TILES_PER_THREAD: u64 = 16;
/// Loops make tiles long and uneven. More of them balance better, and give the autotuner slices to compare.
const LOOPING_TILES_PER_THREAD: u64 = 128;
const LARGEST_TILE: u64 = 8192;
/// Where work-items may wait, each keeps a frame of its own.
const LARGEST_WAITING_TILE: u64 = 512;
/// For a kernel that hands each tile on to another, through the first-level cache.
const LARGEST_CACHED_TILE: u64 = 512;
/// Roughly the instructions that make a call of the kernel's code worth its overhead.
const LEAST_TILE_WORK: u64 = 8192;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub local: [u64; 3],
    pub groups: [u64; 3],
    pub tile: [u64; 3],
    pub tiles: [u64; 3],
    pub layout: Layout,
    pub merged: bool,
    /// More lanes than this would mostly be idle.
    pub most_lanes: u8,
    /// Up to this many lanes, every bundle is full.
    pub whole_lanes: u8,
}

pub fn product(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

pub fn suggested_local_size(kernel: &Kernel, traits: &Traits, range: &NdRange, threads: usize) -> [u64; 3] {
    if let Some(required) = kernel.required_group_size {
        return required.map(u64::from);
    }
    let fair_share = product(range.global) / if traits.has_loops { threads.max(1) as u64 } else { 1 };
    let mut room = fair_share.clamp(1, SUGGESTED_GROUP_SIZE);
    let (mut sizes, whole) = ([1; 3], kernel.sub_group_size().max(16).into());
    for dimension in std::iter::once(traits.axis).chain((0..3).filter(|&other| other != traits.axis)) {
        let global = range.global[dimension];
        let divisors = (1..=room.min(global)).filter(|&size| global.is_multiple_of(size));
        let size = divisors
            .max_by_key(|&size| (size.is_multiple_of(whole), size.is_multiple_of(16), size))
            .unwrap_or(1);
        // Groups of one are merged into full vectors, which beats a few lanes of each.
        let size = if size < 16 && size < global && !traits.cooperates { 1 } else { size };
        room = if size >= 64 { 1 } else { room / size };
        sizes[dimension] = size;
    }
    sizes
}

/// The kernel's own axis if that is long enough, or else the first dimension that fills a vector, or the longest.
fn row_dimension(traits: &Traits, sizes: [u64; 3]) -> usize {
    if sizes[traits.axis] >= 2 * SHORTEST_ROW {
        return traits.axis;
    }
    let longest = (0..3).rev().max_by_key(|&dimension| sizes[dimension]);
    (0..3).find(|&dimension| sizes[dimension] >= SHORTEST_ROW).or(longest).unwrap_or(0)
}

/// The most lanes that leave no more than a fifth of them idle in a row, where there is a choice.
fn lanes_for(row: u64) -> u8 {
    let is_thrifty = |&lanes: &u8| row > 512 || row.next_multiple_of(lanes.into()) * 4 <= row * 5;
    let least = if row < SHORTEST_ROW - 1 { 1 } else { row.min(16).next_power_of_two() as u8 };
    [MOST_LANES, 32].into_iter().find(is_thrifty).unwrap_or(least)
}

impl Geometry {
    pub fn new(kernel: &Kernel, traits: &Traits, shape: &LaunchShape) -> Self {
        let LaunchShape { range, threads, .. } = *shape;
        let local = range.local.unwrap_or_else(|| suggested_local_size(kernel, traits, &range, threads));
        let row = row_dimension(traits, range.global);
        let groups = [0, 1, 2].map(|dimension| range.global[dimension].div_ceil(local[dimension]));
        let merged = match traits.cooperates {
            // Persistent threads count on a thread for each group, as long as there are enough.
            _ if traits.might_wait && (2..=threads as u64).contains(&product(groups)) => false,
            true => traits.can_privatise && local == [1; 3],
            false => !traits.sees_groups || local[row] == 1,
        };
        let largest = if shape.overrides.keeps_cached { LARGEST_CACHED_TILE } else { LARGEST_TILE };
        let (tile, layout) = match merged {
            true => {
                let tile = merged_tile(traits, range.global, row, threads.max(1) as u64, largest);
                // The sub-groups of a group may wait for each other, so one thread must have them all.
                let unit = range.local.filter(|_| traits.might_wait).unwrap_or([1; 3]);
                let tile =
                    [0, 1, 2].map(|axis| tile[axis].next_multiple_of(unit[axis]).min(range.global[axis]));
                (tile, Layout::Rows(row as u8))
            }
            false => (local, group_layout(traits, local, range.global)),
        };
        let edge = [0, 1, 2].map(|dimension| range.global[dimension] % tile[dimension]);
        let (length, common) = match layout {
            Layout::Rows(row) => (tile[usize::from(row)], tile[usize::from(row)] | edge[usize::from(row)]),
            Layout::Linear => (product(tile), if edge == [0; 3] { product(tile) } else { 1 }),
        };
        let tiles = [0, 1, 2].map(|dimension| range.global[dimension].div_ceil(tile[dimension]));
        let whole_lanes = 1 << (common | u64::from(MOST_LANES)).trailing_zeros();
        Self { local, groups, tile, tiles, layout, merged, most_lanes: lanes_for(length), whole_lanes }
    }

    /// The bundles of the largest tile.
    pub fn bundles(&self, lanes: u8) -> u64 {
        let length = match self.layout {
            Layout::Rows(row) => self.tile[usize::from(row)],
            Layout::Linear => product(self.tile),
        };
        product(self.tile) / length * length.div_ceil(lanes.into())
    }
}

fn group_layout(traits: &Traits, local: [u64; 3], global: [u64; 3]) -> Layout {
    let row = row_dimension(traits, local);
    let is_one_row = local[row] == product(local);
    let is_whole = |size: u64| size.is_multiple_of(traits.sub_group_size.into());
    let needs_linear = match traits.has_sub_groups {
        true => row != 0 || !(is_one_row || is_whole(local[0]) && is_whole(global[0])),
        false => local[row] < SHORTEST_ROW && !is_one_row,
    };
    if needs_linear { Layout::Linear } else { Layout::Rows(row as u8) }
}

fn merged_tile(traits: &Traits, global: [u64; 3], row: usize, threads: u64, largest: u64) -> [u64; 3] {
    let (items, lanes) = (product(global), u64::from(MOST_LANES));
    let least = (LEAST_TILE_WORK / traits.work).max(lanes);
    let mut wanted = (items / (threads * TILES_PER_THREAD)).max(least).min(largest).next_multiple_of(lanes);
    if traits.has_loops && items < lanes * threads {
        // A few long work-items gain more from every core than from every lane.
        let share = items.div_ceil(threads);
        wanted = if share < 8 { share } else { share.next_multiple_of(8) };
    }
    if traits.might_wait {
        wanted = wanted.min(LARGEST_WAITING_TILE);
    }
    let mut tile = [1; 3];
    // Rows with loops tend to read the same data as the rows beside them, so they are cut short to keep it cached.
    let is_blocked = traits.has_loops && items / global[row] >= 16;
    if traits.has_loops && !is_blocked {
        let short = (items / (threads * LOOPING_TILES_PER_THREAD)).max(4 * least);
        wanted = wanted.min(short.next_multiple_of(lanes));
    }
    tile[row] = global[row].min(if is_blocked { wanted.min(4 * lanes) } else { wanted });
    if let Some(next) = (0..3).find(|&dimension| dimension != row && global[dimension] > 1) {
        tile[next] = (wanted / tile[row]).clamp(1, global[next]);
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_lanes_stay_idle() {
        assert_eq!(
            [1, 2, 3, 5, 16, 24, 64, 80, 96, 4000].map(lanes_for),
            [1, 1, 4, 8, 16, 16, 64, 32, 32, 64]
        );
    }

    #[test]
    fn a_few_long_work_items_are_spread_over_the_threads() {
        let traits = Traits { has_loops: true, work: 1000, ..Traits::default() };
        assert_eq!(merged_tile(&traits, [2, 1, 1], 0, 2, LARGEST_TILE), [1, 1, 1]);
        assert_eq!(merged_tile(&traits, [96, 1, 1], 0, 16, LARGEST_TILE), [6, 1, 1]);
        assert_eq!(merged_tile(&traits, [64, 1, 1], 0, 4, LARGEST_TILE), [16, 1, 1]);
    }
}
