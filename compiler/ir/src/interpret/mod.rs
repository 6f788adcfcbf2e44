//! The reference interpreter: the plainest statement of what IR of either stage means.
//!
//! It is slow, and it checks each access against its object's bounds and address space. In work-group IR
//! that is each active lane of each vector, so reading past a buffer is an error even where a CPU would allow it.
//! Requires: the module is verified, and whatever it calls is defined.

mod error;
mod group;
mod memory;
mod step;
mod thread;

pub use error::Error;
pub use memory::{Memory, UNWRITTEN};

use crate::{EntityRef, FuncId, Global, GlobalId, LaunchHeader, Module, SecondaryMap, Space};
use thread::{Shape, Stop, Thread};

/// Serves `Op::Host` and `Op::CallNative`. It gets a service's discriminant or an address, and the arguments.
pub type Host<'a> = Box<dyn FnMut(&mut Memory, u64, &[u64]) -> u64 + 'a>;

pub struct Interpreter<'a> {
    module: &'a Module,
    pub memory: Memory,
    pub host: Host<'a>,
    /// Whether `MulAdd` rounds once.
    pub fuses: bool,
    /// How many more blocks may run before it gives up.
    pub fuel: u64,
    addresses: SecondaryMap<GlobalId, u64>,
    shapes: Vec<Option<Shape>>,
}

impl LaunchHeader {
    /// The range alone, in as many dimensions as `global_size` has. Sizes need not divide.
    pub fn for_range(global_size: &[u64], local_size: &[u64]) -> Self {
        let padded = |sizes: &[u64]| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1));
        let (global, local) = (padded(global_size), padded(local_size));
        Self {
            work_dim: global_size.len() as u64,
            global_size: global,
            enqueued_local_size: local,
            tile_size: local,
            num_groups: [0, 1, 2].map(|axis| global[axis].div_ceil(local[axis])),
            ..Self::default()
        }
    }
}

/// All ids below `sizes`, with the first dimension counting fastest.
fn ids([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..width * height * depth).map(move |at| [at % width, at / width % height, at / width / height])
}

fn initial_bytes(global: &Global) -> Vec<u8> {
    let mut bytes = global.initial.to_vec();
    bytes.resize(global.size as usize, if global.space == Space::Local { UNWRITTEN } else { 0 });
    bytes
}

impl<'a> Interpreter<'a> {
    /// Allocates and initialises the module's variables.
    pub fn new(module: &'a Module) -> Self {
        let (mut memory, mut addresses) = (Memory::default(), SecondaryMap::new());
        for (id, global) in &module.globals {
            addresses[id] = memory.allocate(global.space, initial_bytes(global));
        }
        for (id, global) in &module.globals {
            for relocation in &global.relocations {
                let target: u64 = addresses[relocation.target];
                if let Ok(bytes) = memory.bytes_mut(addresses[id] + relocation.offset, 8) {
                    bytes.copy_from_slice(&target.wrapping_add_signed(relocation.addend).to_le_bytes());
                }
            }
        }
        let shapes = module.functions.keys().map(|_| None).collect();
        Self { module, memory, host: Box::new(|_, _, _| 0), fuses: true, fuel: 1 << 28, addresses, shapes }
    }

    pub fn address_of(&self, global: GlobalId) -> u64 {
        self.addresses[global]
    }

    /// Calls a function of either stage with scalar arguments, as the only work-item of a launch.
    pub fn call(&mut self, function: FuncId, arguments: &[u64]) -> Result<Vec<u64>, Error> {
        let range = LaunchHeader::for_range(&[1], &[1]);
        let mut thread = [Thread::new(&range, [0; 3], [0; 3], crate::SUB_GROUP_SIZE)];
        self.enter(&mut thread[0], function, arguments)?;
        self.run_together(&mut thread)?;
        let [Thread { stop: Stop::Returned(results), .. }] = thread else { return Ok(Vec::new()) };
        Ok(results)
    }

    /// Runs work-group IR for each tile. The header's addresses are those of `self.memory`, and the arena
    /// is made here.
    pub fn run_work_groups(&mut self, header: &LaunchHeader) -> Result<(), Error> {
        let sizes = [
            header.global_offset,
            header.global_size,
            header.enqueued_local_size,
            header.num_groups,
            header.tile_size,
        ];
        let rest = [
            header.arguments,
            header.globals,
            header.local_arguments,
            header.arena_size,
            header.host_function,
            header.host_context,
        ];
        let copies = header.own_copies.iter().flat_map(|own| [own.buffer, own.bytes, own.copy]);
        let words =
            [header.work_dim].into_iter().chain(sizes.into_iter().flatten()).chain(rest).chain(copies);
        let launch = self.memory.allocate(Space::Generic, words.flat_map(u64::to_le_bytes).collect());
        let arena = self.memory.allocate(Space::Generic, vec![UNWRITTEN; header.arena_size as usize]);
        for [x, y, z] in ids([0, 1, 2].map(|axis| header.global_size[axis].div_ceil(header.tile_size[axis])))
        {
            self.call(FuncId::new(0), &[launch, arena, x, y, z])?;
        }
        Ok(())
    }
}
