//! The kernels of a program: those that all its executables define alike.

use super::builds::Builds;
use super::{Binary, Program};
use crate::{Code, Device, Result, refuse, require};
use gantry_compiler::Trigger;
use gantry_jit::{Globals, KernelCode};
use std::sync::Arc;

/// A kernel as one device runs it.
#[derive(Clone)]
pub(crate) struct DeviceKernel {
    pub code: Arc<KernelCode>,
    /// `None` for those that the build allocated.
    pub variables: Option<Arc<Globals>>,
}

impl Program {
    /// In the order of the source.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let builds = &self.settled().builds;
        let kernels = any_executable(builds)?.kernels.iter();
        Ok(kernels.filter(|code| is_common(builds, code)).map(|code| code.info().name.clone()).collect())
    }

    pub fn has_kernel_for(&self, trigger: Trigger) -> Result<bool> {
        let state = self.settled();
        Ok(any_executable(&state.builds)?.program.kernels().iter().any(|kernel| kernel.trigger == trigger))
    }

    /// Finds a kernel's code for one of the devices. The program cannot be built again until a matching
    /// `detach_kernel`.
    pub(crate) fn attach_kernel(&self, name: &str) -> Result<Arc<KernelCode>> {
        let mut state = self.settled();
        any_executable(&state.builds)?;
        let Some(code) = state.builds.executables().find_map(|binary| binary.kernel(name)).cloned() else {
            refuse!(InvalidKernelName, "program has no kernel named '{name}'");
        };
        require!(
            is_common(&state.builds, &code),
            InvalidKernelDefinition,
            "kernel '{name}' is missing or has other parameter types in the build for one of the devices"
        );
        state.attached_kernels += 1;
        Ok(code)
    }

    pub(crate) fn detach_kernel(&self) {
        self.state.lock().attached_kernels -= 1;
    }

    /// The device's executable, and its code for a kernel that `attach_kernel` gave.
    pub(crate) fn code_for(
        &self,
        kernel: &KernelCode,
        device: &Device,
    ) -> Result<(Arc<Binary>, Arc<KernelCode>)> {
        let state = self.settled();
        // A build that was under way when the kernel was created may have defined it otherwise.
        let found =
            state.builds.output(device).and_then(|binary| Some((binary, binary.kernel_like(kernel)?)));
        let Some((binary, code)) = found else {
            let name = &kernel.info().name;
            refuse!(InvalidProgramExecutable, "kernel '{name}' has not been built for the queue's device");
        };
        Ok((binary.clone(), code.clone()))
    }

    pub(crate) fn kernel_on(&self, kernel: &KernelCode, device: &Arc<Device>) -> Result<DeviceKernel> {
        let (binary, code) = self.code_for(kernel, device)?;
        Ok(DeviceKernel { variables: binary.variables(&code, device)?, code })
    }
}

fn any_executable(builds: &Builds) -> Result<&Arc<Binary>> {
    let unbuilt = || Code::InvalidProgramExecutable.because("program has not been built into an executable");
    builds.executables().next().ok_or_else(unbuilt)
}

fn is_common(builds: &Builds, code: &KernelCode) -> bool {
    builds.executables().all(|binary| binary.kernel_like(code).is_some())
}
