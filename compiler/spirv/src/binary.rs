//! The physical layout of a module: a header, and then instructions made of words.

use crate::{Error, Result};
use spirv::Op;

/// Modules of SPIR-V 1.0 up to this minor version are accepted.
pub const NEWEST_MINOR_VERSION: u32 = 6;

const HEADER_WORDS: usize = 5;

pub struct Binary(Vec<u32>);

impl Binary {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let mut words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
        if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        if words.first() != Some(&spirv::MAGIC_NUMBER) {
            return Err(problem!("the module does not start with SPIR-V's magic number"));
        }
        if words.len() <= HEADER_WORDS || !rest.is_empty() {
            return Err(problem!("the module is cut short: it has {} bytes", bytes.len()));
        }
        match words[1].to_be_bytes() {
            [0, 1, minor, 0] if u32::from(minor) <= NEWEST_MINOR_VERSION => Ok(Self(words)),
            [_, major, minor, _] => Err(problem!(
                "SPIR-V {major}.{minor} is not supported; the newest is 1.{NEWEST_MINOR_VERSION}"
            )),
        }
    }

    pub fn instructions(&self) -> Result<Vec<Instruction<'_>>> {
        let (mut instructions, mut position) = (Vec::new(), HEADER_WORDS);
        while let Some(&first) = self.0.get(position) {
            let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
            let op = Op::from_u32(opcode)
                .ok_or_else(|| problem!("opcode {opcode} at byte {:#x} is unknown", position * 4))?;
            let operands = self.0.get(position + 1..position + length);
            let instruction = Instruction { op, position, operands: Words(operands.unwrap_or_default()) };
            if operands.is_none() {
                return Err(instruction.blame(problem!("a length of {length} words does not fit the module")));
            }
            instructions.push(instruction);
            position += length;
        }
        Ok(instructions)
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: Words<'a>,
    /// In words, from the start of the module.
    position: usize,
}

impl<'a> Instruction<'a> {
    pub fn blame(&self, error: Error) -> Error {
        Error { instruction: Some((self.op, self.position * 4)), problem: error.to_string() }
    }

    /// Runs `reader` on the operands, and blames this instruction for its error.
    pub fn read<T>(&self, reader: impl FnOnce(Words<'a>) -> Result<T>) -> Result<T> {
        reader(self.operands).map_err(|problem| self.blame(problem))
    }
}

#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [u32]);

impl<'a> Words<'a> {
    pub fn get(self, index: usize) -> Option<u32> {
        self.0.get(index).copied()
    }

    pub fn at(self, index: usize) -> Result<u32> {
        self.get(index).ok_or_else(|| problem!("it has too few operands"))
    }

    pub fn skip(self, count: usize) -> Self {
        Self(self.0.get(count..).unwrap_or_default())
    }

    /// A member of one of SPIR-V's enumerations, given its `from_u32`.
    pub fn choice<T>(self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.at(index)?;
        let kind = || std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        decode(word).ok_or_else(|| problem!("{word} is no known {}", kind()))
    }

    /// The leading literal, of one word or for 64 bits of two.
    pub fn literal(self, bits: u32) -> Result<u64> {
        Ok(u64::from(self.at(0)?) | if bits > 32 { u64::from(self.at(1)?) << 32 } else { 0 })
    }

    /// The leading string, and the words after it.
    pub fn string(self) -> Result<(String, Self)> {
        let bytes: Vec<u8> =
            self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        if bytes.len() == self.0.len() * 4 {
            return Err(problem!("a string has no end"));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), self.skip(bytes.len() / 4 + 1)))
    }
}
