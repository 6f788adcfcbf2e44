//! Sampler objects.

use crate::handle::{Handle, Kind, Object};
use crate::{Code, Context};
use std::sync::Arc;

/// Each variant's number is its `CLK_` flag in kernels, as in [`Filter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest = 0x10,
    Linear = 0x20,
}

pub struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    pub is_normalised: bool,
    pub addressing: Addressing,
    pub filter: Filter,
    /// As the application gave them.
    pub properties: Vec<u64>,
}

impl Sampler {
    /// With the settings that an empty list of properties gives.
    pub fn new(context: Arc<Context>) -> Self {
        let (handle, properties) = Default::default();
        Self {
            handle,
            context,
            is_normalised: true,
            addressing: Addressing::Clamp,
            filter: Filter::Nearest,
            properties,
        }
    }

    /// The value of a kernel's sampler parameter.
    pub fn argument(&self) -> u32 {
        u32::from(self.is_normalised) | self.addressing as u32 | self.filter as u32
    }
}

impl Object for Sampler {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        "sampler".to_owned()
    }
}

impl Kind for Sampler {
    const NOUN: &'static str = "sampler";
    const INVALID: Code = Code::InvalidSampler;
}
