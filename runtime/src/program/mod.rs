//! Programs. Each device has its own build, and a sub-device without one uses its parent's.

mod binary;
mod builds;
mod initialisers;
mod kernels;
mod runs;
mod steps;

pub use binary::Binary;
pub use builds::{Build, BuildStatus};
pub(crate) use kernels::DeviceKernel;
pub use steps::Notify;

use crate::handle::{Handle, Kind, Object};
use crate::sync::Lock;
use crate::{Code, Context, Device, Result, refuse, require};
use builds::Builds;
use gantry_compiler::{self as compiler, Input, SpecConstant};
use gantry_jit::Task;
use runs::Results;
use std::sync::{Arc, MutexGuard};

pub enum ProgramOrigin {
    Source(Vec<u8>),
    /// A module, with the id and size of each of its specialisation constants.
    Spirv(Vec<u8>, Vec<(u32, usize)>),
    /// One for each of the program's devices.
    Binaries(Vec<Arc<Binary>>),
    Link,
}

impl ProgramOrigin {
    pub fn spirv(module: &[u8]) -> Result<Self> {
        let constants = compiler::spirv_constants(module)
            .map_err(|reason| Code::InvalidValue.because(reason.to_string()))?;
        Ok(Self::Spirv(module.to_vec(), constants))
    }

    fn source<'a>(&'a self, constants: &'a [SpecConstant]) -> Option<Input<'a>> {
        match self {
            Self::Source(text) => Some(Input::Source(text)),
            Self::Spirv(module, _) => Some(Input::Spirv { module, constants }),
            Self::Binaries(_) | Self::Link => None,
        }
    }
}

#[derive(Default)]
struct ProgramState {
    builds: Builds,
    constants: Vec<SpecConstant>,
    attached_kernels: usize,
    /// A step that was started in the background, and whose results are not in `builds` yet.
    background: Option<Arc<Task<Results>>>,
}

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Arc<ProgramOrigin>,
    state: Lock<ProgramState>,
}

impl Program {
    pub fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: ProgramOrigin) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            context,
            devices,
            origin: Arc::new(origin),
            state: Lock::default(),
        })
    }

    /// The state, once any step in the background has ended. The thread that compiles never takes this lock,
    /// so a fork cannot leave it held.
    fn settled(&self) -> MutexGuard<'_, ProgramState> {
        let mut state = self.state.lock();
        while let Some(task) = state.background.clone() {
            drop(state);
            let results = task.wait();
            state = self.state.lock();
            if state.background.take_if(|current| Arc::ptr_eq(current, &task)).is_some() {
                results.record(&mut state.builds, &self.devices);
            }
        }
        state
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let known = self.devices.iter().any(|own| device.is_within(own));
        require!(known, InvalidDevice, "the device is not one of the program's devices");
        Ok(())
    }

    pub fn latest_build(&self, device: &Device) -> Arc<Build> {
        self.settled().builds.latest(device).cloned().unwrap_or_default()
    }

    /// What the latest step made for the device, or else the binary from which the program was created.
    pub fn binary(&self, device: &Device) -> Option<Arc<Binary>> {
        let builds = &self.settled().builds;
        let own = |device| {
            builds.own(device).and_then(|build| build.output.as_ref()).or(self.loaded_binary(device))
        };
        device.lineage().find_map(own).or_else(|| builds.output(device)).cloned()
    }

    fn loaded_binary(&self, device: &Device) -> Option<&Arc<Binary>> {
        let ProgramOrigin::Binaries(binaries) = &*self.origin else { return None };
        binaries.get(self.devices.iter().position(|own| own.is(device))?)
    }

    pub fn set_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        let ProgramOrigin::Spirv(_, declared) = &*self.origin else {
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
