//! Native code that is not yet mapped.

use crate::map::FunctionMap;
use serde::{Deserialize, Serialize};

/// The code and constants of a module. It runs at any address that is a multiple of 64.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub code: Vec<u8>,
    /// The offset of the module's first function.
    pub entry: u32,
    /// The most native stack that a call of the entry uses, apart from native calls.
    pub stack_bytes: u32,
    pub imports: Vec<Import>,
    /// In the order of the module, if that asks for debugging.
    pub functions: Vec<FunctionMap>,
}

/// Eight bytes of the code that the loader fills with the address of a routine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub offset: u32,
    pub routine: Routine,
}

/// A C function of the driver that stands in for an instruction that the CPU lacks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Routine {
    FmaF32,
    FmaF64,
}

impl Routine {
    pub(crate) fn address(self) -> usize {
        extern "C" fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
            libm::fmaf(a, b, c)
        }
        extern "C" fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
            libm::fma(a, b, c)
        }
        match self {
            Self::FmaF32 => fma_f32 as *const () as usize,
            Self::FmaF64 => fma_f64 as *const () as usize,
        }
    }
}
