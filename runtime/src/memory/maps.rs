//! The maps of a memory object that have not been unmapped.

use crate::{Result, refuse};
use std::collections::btree_map::{BTreeMap, Entry};

#[derive(Default)]
pub(super) struct Maps {
    /// How many of them returned each address.
    by_address: BTreeMap<usize, usize>,
    count: usize,
}

impl Maps {
    pub fn add(&mut self, address: usize) {
        *self.by_address.entry(address).or_default() += 1;
        self.count += 1;
    }

    pub fn remove(&mut self, address: usize) -> Result<()> {
        match self.by_address.entry(address) {
            Entry::Occupied(last) if *last.get() == 1 => _ = last.remove(),
            Entry::Occupied(mut several) => *several.get_mut() -= 1,
            Entry::Vacant(_) => {
                refuse!(InvalidValue, "mapped_ptr is not from an outstanding map of this memory object")
            }
        }
        self.count -= 1;
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.count
    }
}
