//! The ranges of a case's launches, and the text that numbers their work-items.

use crate::case::{Argument, Launch};
use crate::dice::Dice;
use std::array::from_fn;
use std::collections::BTreeMap;

const GROUP_EXTENTS: [u64; 20] = [1, 1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 32, 32, 48, 64, 64, 100, 128];
/// Several rows of such a group share a bundle.
const NARROW_EXTENTS: [u64; 9] = [2, 4, 4, 4, 6, 8, 8, 8, 16];

pub struct Range {
    pub dimensions: usize,
    pub local: [u64; 3],
    pub offset: [u64; 3],
    /// For each launch. The first is the largest.
    globals: Vec<[u64; 3]>,
    pub leaves_group_size: bool,
}

impl Range {
    pub fn new(dice: &Dice, modern: bool, sees_groups: bool, is_far: bool) -> Self {
        let (dimensions, most_items) =
            (dice.pick(&[1, 1, 1, 1, 1, 2, 2, 2, 3]), dice.pick(&[70, 130, 130, 400]));
        // Groups of one work-item share a bundle, and their local memory becomes private.
        let extents = match dimensions {
            _ if sees_groups && dice.percent(15) => &[1],
            2.. if dice.percent(50) => NARROW_EXTENTS.as_slice(),
            _ => GROUP_EXTENTS.as_slice(),
        };
        let (local, global) = loop {
            let local: [u64; 3] = from_fn(|axis| if axis < dimensions { dice.pick(extents) } else { 1 });
            let is_ragged = modern && dice.percent(30);
            let extent = |size: u64| {
                size * dice.pick(&[1, 1, 2, 3, 4, 7, 16, 40]) + if is_ragged { dice.below(size) } else { 0 }
            };
            let global: [u64; 3] = from_fn(|axis| if axis < dimensions { extent(local[axis]) } else { 1 });
            if global.iter().product::<u64>() <= most_items {
                break (local, global);
            }
        };
        let offsets = [5, 64, (1 << 31) - 20, 1 << 31, 5 << 29, (1 << 32) - 9, 1 << 32, 1 << 40];
        let chance = if is_far { 60 } else { 15 };
        let mut globals = vec![global; dice.pick(&[1, 1, 2, 2, 3])];
        for later in globals[1..].iter_mut().filter(|_| dice.percent(25)) {
            later[0] = local[0] * (1 + dice.below(global[0] / local[0]));
        }
        Self {
            dimensions,
            local,
            offset: from_fn(
                |axis| if axis < dimensions && dice.percent(chance) { dice.pick(&offsets) } else { 0 },
            ),
            globals,
            leaves_group_size: !sees_groups && dice.percent(40),
        }
    }

    pub fn launches(&self) -> usize {
        self.globals.len()
    }

    pub fn launch(&self, number: usize, arguments: BTreeMap<String, Argument>) -> Launch {
        let local = (!self.leaves_group_size).then_some(self.local);
        Launch {
            dimensions: self.dimensions,
            global: self.globals[number],
            local,
            offset: self.offset,
            arguments,
        }
    }

    pub fn extent(&self, axis: usize) -> u64 {
        self.globals[0][axis]
    }

    pub fn items(&self) -> u64 {
        self.globals[0].iter().product()
    }

    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    /// The global id less the offset.
    pub fn coordinate(&self, dice: &Dice, axis: usize) -> String {
        let (id, offset) = (format!("get_global_id({axis})"), self.offset[axis]);
        match dice.below(6) {
            0 if !self.leaves_group_size => {
                format!("(get_group_id({axis}) * {} + get_local_id({axis}))", self.local[axis])
            }
            1 => format!("({id} - get_global_offset({axis}))"),
            _ if offset == 0 => id,
            _ => format!("({id} - {offset})"),
        }
    }

    /// Numbers the places of a grid whose extents the function `size` gives.
    pub fn linear(&self, coordinate: impl Fn(usize) -> String, size: &str) -> String {
        let last = coordinate(self.dimensions - 1);
        (0..self.dimensions - 1)
            .rfold(last, |rest, axis| format!("({rest} * {size}({axis}) + {})", coordinate(axis)))
    }

    pub fn product(&self, size: &str) -> String {
        super::join((0..self.dimensions).map(|axis| format!("{size}({axis})")), " * ")
    }

    pub fn linear_global_id(&self, dice: &Dice) -> String {
        let coordinate = |axis| self.coordinate(dice, axis);
        if self.dimensions == 2 && dice.percent(30) {
            return format!("({} * get_global_size(1) + {})", coordinate(0), coordinate(1));
        }
        self.linear(coordinate, "get_global_size")
    }
}
