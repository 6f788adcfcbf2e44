//! The constants of a module, which follow its code.

use super::isa::Base;
use super::machine::Memory;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<SmallVec<[u8; 32]>, i32>,
}

impl Pool {
    /// Each constant is aligned to its size, a power of two.
    pub fn add(&mut self, constant: &[u8]) -> Memory {
        let offset = self.offsets.get(constant).copied().unwrap_or_else(|| {
            let offset = self.bytes.len().next_multiple_of(constant.len());
            self.bytes.resize(offset, 0);
            self.bytes.extend_from_slice(constant);
            self.offsets.insert(constant.into(), offset as i32);
            offset as i32
        });
        Memory::new(Base::Pool, offset)
    }

    /// Adds `size` bytes whose lanes of `element` bytes are `lane(0)`, `lane(1)` and so on.
    pub fn lanes(&mut self, element: u8, size: u8, lane: impl Fn(usize) -> u64) -> Memory {
        let mut bytes = [0; 64];
        let (element, size) = (usize::from(element), usize::from(size));
        for (index, chunk) in bytes[..size].chunks_mut(element).enumerate() {
            chunk.copy_from_slice(&lane(index).to_le_bytes()[..element]);
        }
        self.add(&bytes[..size])
    }
}
