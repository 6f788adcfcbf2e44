//! A program with its memory and its launches.

use crate::dice::Dice;
use crate::number::Scalar;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Buffers are filled and compared in pages of this many bytes, so that huge ones can be sparse.
pub const PAGE: u64 = 512;

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    /// Defines the kernel `test`. It follows the [`crate::prelude`].
    #[serde(skip)]
    pub source: String,
    /// Whether it needs OpenCL C 2.0's features.
    pub modern: bool,
    /// Whether it is built with relaxed maths. Its floats must then be exact however they are combined.
    #[serde(default)]
    pub relaxed: bool,
    pub buffers: BTreeMap<String, Buffer>,
    pub launches: Vec<Launch>,
}

/// It has no size of its own: it gets the bytes that the launches need.
#[derive(Clone, Serialize, Deserialize)]
pub struct Buffer {
    pub storage: Storage,
    pub contents: Contents,
    pub alignment: u64,
    /// The pointers that it holds, by their offsets.
    pub pointers: Vec<(u64, Address)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Storage {
    /// A buffer object with `CL_MEM_USE_HOST_PTR`.
    Object,
    /// From `clSVMAlloc`.
    Svm,
    /// Memory that the driver has not been told of.
    System,
    /// The bytes of an argument that is passed by value.
    Value,
    Image(Image),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub dimensions: usize,
    pub extent: [u64; 3],
    pub channels: u64,
    pub channel: Scalar,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Contents {
    Zeros,
    /// Any bits for integers, and modest values for floats.
    Random(Scalar, u64),
    /// `long`s that count up from this one.
    Ramp(i64),
}

impl Contents {
    pub fn page(self, number: u64) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(PAGE as usize);
        match self {
            Self::Zeros => bytes.resize(PAGE as usize, 0),
            Self::Ramp(first) => {
                let indices = number * PAGE / 8..(number + 1) * PAGE / 8;
                bytes.extend(indices.flat_map(|index| first.wrapping_add_unsigned(index).to_le_bytes()));
            }
            Self::Random(scalar, seed) => {
                let dice = Dice::new(seed << 32 ^ number);
                while bytes.len() < PAGE as usize {
                    let bits = match scalar.is_float() {
                        true => scalar.round(dice.below(8000) as f64 / 16.0 - 250.0),
                        false => {
                            (dice.bits() as i64 >> dice.pick(&[0, 0, 0, 0, 64 - scalar.bits() / 2, 61]))
                                as u64
                        }
                    };
                    bytes.extend(&bits.to_le_bytes()[..scalar.size() as usize]);
                }
            }
        }
        bytes
    }
}

/// A buffer's name and an offset into it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address(pub String, pub u64);

#[derive(Clone, Serialize, Deserialize)]
pub enum Argument {
    Integer(i64),
    /// An offset into a buffer object makes a sub-buffer.
    Memory(Address),
    Local(u64),
    Sampler(Addressing),
}

/// What a sampler gives outside an image. All samplers take the nearest pixel at integer coordinates.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Addressing {
    Undefined,
    Edge,
    Border,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub dimensions: usize,
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
    pub offset: [u64; 3],
    /// By the names of the kernel's parameters.
    pub arguments: BTreeMap<String, Argument>,
}

impl Case {
    /// Drops the arguments of other parameters than these, and the buffers that nothing then leads to.
    pub fn keep_only(&mut self, parameters: &[(String, u64)]) {
        let mut used = Vec::new();
        for launch in &mut self.launches {
            launch.arguments.retain(|name, _| parameters.iter().any(|(kept, _)| kept == name));
            for argument in launch.arguments.values() {
                if let Argument::Memory(Address(name, _)) = argument {
                    used.push(name.clone());
                    used.extend(self.buffers[name].pointers.iter().map(|(_, target)| target.0.clone()));
                }
            }
        }
        self.buffers.retain(|name, _| used.contains(name));
    }
}
