//! Checked loads and stores. A pointer is the number of an object, above an offset into it.

use super::object::{Byte, Object, State, UNSET};
use super::races::{Access, Clock};
use super::{Checked, require};
use crate::number::{Number, Scalar};
use crate::types::Type;
use smallvec::{SmallVec, smallvec};

/// The components of a number, or else one pointer. A record is given by its address.
pub type Value = SmallVec<[u64; 4]>;

const OFFSET_BITS: u32 = 40;

pub fn address_of(object: usize) -> u64 {
    (object as u64) << OFFSET_BITS
}

pub fn split(address: u64) -> (usize, u64) {
    ((address >> OFFSET_BITS) as usize, address & ((1 << OFFSET_BITS) - 1))
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    pub clock: Clock,
    pub is_misaligned: bool,
}

impl Memory {
    pub fn add(&mut self, object: Object) -> u64 {
        self.objects.push(object);
        address_of(self.objects.len() - 1)
    }

    fn find(&mut self, address: u64) -> Checked<(&mut Object, u64)> {
        let (number, offset) = split(address);
        Ok((self.objects.get_mut(number).ok_or("a pointer dangles")?, offset))
    }

    /// Needs the object to hold so many bytes from the address.
    pub fn reach(&mut self, address: u64, size: u64) -> Checked<()> {
        self.find(address).and_then(|(object, offset)| object.reach(offset + size))
    }

    pub fn offset(&mut self, address: u64, distance: i128) -> Checked<u64> {
        let (object, offset) = self.find(address)?;
        let moved =
            u64::try_from(i128::from(offset) + distance).map_err(|_| "an address is outside its object")?;
        object.reach(moved).map(|()| address - offset + moved)
    }

    /// Only a cast can misalign a pointer, so accesses need no check of their own.
    pub fn check_cast(&mut self, address: u64, pointee: &Type) -> Checked<()> {
        let (object, offset) = self.find(address)?;
        if !object.is_aligned(offset, pointee.alignment()) {
            let is_word = pointee.number().is_some_and(|number| number.width == 1);
            require(is_word && object.is_private(), "a pointer is misaligned")?;
            self.is_misaligned = true;
        }
        Ok(())
    }

    pub fn visit(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        mut action: impl FnMut(u64, &mut Byte),
    ) -> Checked<()> {
        let now = self.clock;
        let (object, offset) = self.find(address)?;
        object.reach(offset + size)?;
        for index in 0..size {
            let at = object.locate(offset + index)?;
            require(
                object.histories.get_mut(at).is_none_or(|history| history.admits(access, now)),
                "a race",
            )?;
            action(index, &mut object.bytes[at]);
        }
        Ok(())
    }

    fn load_bits(&mut self, address: u64, size: u64, access: Access, opaque: State) -> Checked<u64> {
        let (mut bits, mut all_known, mut all_opaque) = (0, true, true);
        self.visit(address, size, access, |index, byte| {
            bits |= u64::from(byte.value) << (8 * index);
            all_known &= byte.state == State::Known;
            all_opaque &= byte.state == opaque;
        })?;
        require(all_opaque || all_known && opaque != State::Pointer, "an unspecified value is read")
            .map(|()| bits)
    }

    fn store_bits(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        bits: u64,
        state: State,
    ) -> Checked<()> {
        self.visit(address, size, access, |index, byte| {
            *byte = Byte { value: (bits >> (8 * index)) as u8, state }
        })
    }

    pub fn load_scalar(&mut self, address: u64, scalar: Scalar, access: Access) -> Checked<u64> {
        self.load_bits(address, scalar.size(), access, State::Nan(scalar))
    }

    pub fn store_scalar(&mut self, address: u64, scalar: Scalar, access: Access, bits: u64) -> Checked<()> {
        let state = if scalar.is_nan(bits) { State::Nan(scalar) } else { State::Known };
        self.store_bits(address, scalar.size(), access, bits, state)
    }

    pub fn load_components(&mut self, address: u64, Number { scalar, width }: Number) -> Checked<Value> {
        (0..width as u64)
            .map(|index| self.load_scalar(address + index * scalar.size(), scalar, Access::Read))
            .collect()
    }

    pub fn store_components(&mut self, address: u64, scalar: Scalar, value: &[u64]) -> Checked<()> {
        (0..).zip(value).try_for_each(|(index, &bits)| {
            self.store_scalar(address + index * scalar.size(), scalar, Access::Write, bits)
        })
    }

    pub fn load(&mut self, address: u64, ty: &Type) -> Checked<Value> {
        match ty {
            Type::Number(number) if number.width == 1 => {
                Ok(smallvec![self.load_scalar(address, number.scalar, Access::Read)?])
            }
            Type::Number(number) => {
                self.reach(address, number.size()).and_then(|()| self.load_components(address, *number))
            }
            Type::Pointer(_) | Type::Handle => {
                Ok(smallvec![self.load_bits(address, 8, Access::Read, State::Pointer)?])
            }
            _ => Ok(smallvec![address]),
        }
    }

    pub fn store(&mut self, address: u64, ty: &Type, value: &[u64]) -> Checked<()> {
        match ty {
            Type::Number(Number { scalar, width }) => {
                if *width == 3 {
                    self.store_bits(
                        address + 3 * scalar.size(),
                        scalar.size(),
                        Access::Write,
                        0,
                        State::Unset,
                    )?;
                }
                self.store_components(address, *scalar, value)
            }
            Type::Pointer(_) | Type::Handle => {
                self.store_bits(address, 8, Access::Write, value[0], State::Pointer)
            }
            _ => {
                let mut bytes = Vec::new();
                self.visit(value[0], ty.size(), Access::Read, |_, byte| bytes.push(*byte))?;
                self.visit(address, ty.size(), Access::Write, |index, byte| {
                    *byte = if ty.is_padding(index) { UNSET } else { bytes[index as usize] };
                })
            }
        }
    }
}
