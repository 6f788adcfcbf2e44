//! Programs. Each device has its own build, and a sub-device without one uses its parent's.

mod binary;
mod builds;
mod kernels;
mod steps;

pub use binary::Binary;
pub use builds::{Build, BuildStatus};
pub(crate) use kernels::DeviceKernel;

use crate::handle::{Handle, Kind, Object};
use crate::sync::Lock;
use crate::{Code, Context, Device, Result, refuse, require};
use builds::Builds;
use gantry_compiler::{self as compiler, SpecConstant};
use std::sync::Arc;

pub enum Origin {
    Source(Vec<u8>),
    /// A module, with the id and size of each of its specialisation constants.
    Spirv(Vec<u8>, Vec<(u32, usize)>),
    /// One for each of the program's devices.
    Binaries(Vec<Arc<Binary>>),
    Link,
}

impl Origin {
    pub fn spirv(module: &[u8]) -> Result<Self> {
        let constants =
            compiler::spirv_constants(module).map_err(|reason| Code::InvalidValue.because(reason))?;
        Ok(Self::Spirv(module.to_vec(), constants))
    }
}

#[derive(Default)]
struct State {
    builds: Builds,
    constants: Vec<SpecConstant>,
    attached_kernels: usize,
}

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    state: Lock<State>,
}

impl Program {
    pub fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        Arc::new(Self { handle: Handle::default(), context, devices, origin, state: Lock::default() })
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let known = self.devices.iter().any(|own| device.is_within(own));
        require!(known, InvalidDevice, "the device is not one of the program's devices");
        Ok(())
    }

    pub fn latest_build(&self, device: &Device) -> Arc<Build> {
        self.state.lock().builds.latest(device).cloned().unwrap_or_default()
    }

    /// What the latest step made for the device, or else the binary from which the program was created.
    pub fn binary(&self, device: &Device) -> Option<Arc<Binary>> {
        let builds = &self.state.lock().builds;
        let own = |device| {
            builds.own(device).and_then(|build| build.output.as_ref()).or(self.loaded_binary(device))
        };
        device.lineage().find_map(own).or_else(|| builds.output(device)).cloned()
    }

    fn loaded_binary(&self, device: &Device) -> Option<&Arc<Binary>> {
        let Origin::Binaries(binaries) = &self.origin else { return None };
        binaries.get(self.devices.iter().position(|own| own.is(device))?)
    }

    pub fn set_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        let Origin::Spirv(_, declared) = &self.origin else {
            refuse!(InvalidProgram, "program was not created from an intermediate language");
        };
        let Some(&(_, size)) = declared.iter().find(|(declared, _)| *declared == id) else {
            refuse!(InvalidSpecId, "the module has no specialisation constant with the id {id}");
        };
        require!(
            value.len() == size,
            InvalidValue,
            "spec_size is {}, and the constant has {size} bytes",
            value.len()
        );
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let constants = &mut self.state.lock().constants;
        constants.retain(|constant| constant.id != id);
        constants.push(SpecConstant { id, bits });
        Ok(())
    }
}

impl Object for Program {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Program {
    const NOUN: &'static str = "program";
    const INVALID: Code = Code::InvalidProgram;
}
