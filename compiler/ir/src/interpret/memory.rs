//! Memory as separate objects at invented addresses. Every access is checked against its object.

use super::Error;
use crate::Space;

/// What memory holds before anything writes it, chosen to make a stray read show.
pub const UNWRITTEN: u8 = 0xa5;

/// The distance between objects, which is also their alignment.
const GAP: u64 = 1 << 16;

struct Object {
    start: u64,
    space: Space,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Memory {
    /// In order of address. An address is never used twice.
    objects: Vec<Object>,
    end: u64,
}

impl Memory {
    /// Gives the new object's address. Accesses of any space may touch a `Generic` object.
    pub fn allocate(&mut self, space: Space, bytes: Vec<u8>) -> u64 {
        let start = self.end.next_multiple_of(GAP) + GAP;
        self.end = start + bytes.len() as u64;
        self.objects.push(Object { start, space, bytes });
        start
    }

    pub fn free(&mut self, address: u64) {
        if let Ok((index, _)) = self.find(address, 0) {
            self.objects.remove(index);
        }
    }

    fn find(&self, address: u64, length: usize) -> Result<(usize, std::ops::Range<usize>), Error> {
        let index = self.objects.partition_point(|object| object.start <= address).checked_sub(1);
        let index = index.ok_or(Error::NoObject(address))?;
        let Object { start, space, bytes } = &self.objects[index];
        let (offset, size) = ((address - start) as usize, bytes.len());
        if offset.saturating_add(length) > size {
            return Err(Error::OutOfBounds { length, offset, space: *space, size });
        }
        Ok((index, offset..offset + length))
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<&[u8], Error> {
        self.find(address, length).map(|(index, range)| &self.objects[index].bytes[range])
    }

    pub fn bytes_mut(&mut self, address: u64, length: usize) -> Result<&mut [u8], Error> {
        self.find(address, length).map(|(index, range)| &mut self.objects[index].bytes[range])
    }

    pub fn space_of(&self, address: u64) -> Option<Space> {
        self.find(address, 0).ok().map(|(index, _)| self.objects[index].space)
    }

    /// The bytes, if an access of this space may touch them.
    fn access(&mut self, address: u64, length: u32, space: Space, writes: bool) -> Result<&mut [u8], Error> {
        let (index, range) = self.find(address, length as usize)?;
        let object = &mut self.objects[index];
        let allowed = match (space, object.space) {
            (Space::Constant, _) | (_, Space::Constant) if writes => false,
            (Space::Generic | Space::Constant, _) | (_, Space::Generic) => true,
            (Space::Global, Space::Constant) => true,
            (claimed, actual) => claimed == actual,
        };
        if !allowed {
            return Err(Error::WrongSpace { access: space, object: object.space });
        }
        Ok(&mut object.bytes[range])
    }

    pub(super) fn load(&mut self, address: u64, length: u32, space: Space) -> Result<u64, Error> {
        self.access(address, length, space, false).map(|bytes| little_endian(bytes))
    }

    pub(super) fn store(&mut self, address: u64, length: u32, space: Space, bits: u64) -> Result<(), Error> {
        let bytes = self.access(address, length, space, true)?;
        bytes.copy_from_slice(&bits.to_le_bytes()[..length as usize]);
        Ok(())
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}
