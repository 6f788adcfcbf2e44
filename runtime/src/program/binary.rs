//! What one run of the compiler made. Devices share its code, and each has its own variables.

use super::initialisers::Initialisers;
use crate::sync::Lock;
use crate::{Code, Device, Result, refuse};
use gantry_compiler::{self as compiler, Param, ProgramKind, Trigger};
use gantry_jit::{Globals, KernelCode, LaunchError};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

pub struct Binary {
    pub program: compiler::Program,
    /// In the order of the source.
    pub(super) kernels: Vec<Arc<KernelCode>>,
    by_name: HashMap<String, Arc<KernelCode>>,
    initialisers: Initialisers,
    instances: Lock<Instances>,
}

#[derive(Default)]
struct Instances {
    /// Whether a device has taken the variables that the build allocated.
    is_original_taken: bool,
    by_device: Vec<(Weak<Device>, Option<Arc<Globals>>)>,
}

impl Binary {
    pub(super) fn new(program: compiler::Program) -> std::result::Result<Arc<Self>, LaunchError> {
        let all = gantry_jit::load(&program)?;
        let started_by = |trigger| all.iter().filter(move |code| code.info().trigger == trigger).cloned();
        let kernels: Vec<_> = started_by(Trigger::Application).collect();
        let initialisers = Initialisers {
            first: started_by(Trigger::Initialiser).collect(),
            last: started_by(Trigger::Finaliser).rev().collect(),
        };
        let by_name = kernels.iter().map(|code| (code.info().name.clone(), code.clone())).collect();
        Ok(Arc::new(Self { program, kernels, by_name, initialisers, instances: Lock::default() }))
    }

    pub fn load(bytes: &[u8]) -> Result<Arc<Self>> {
        match compiler::Program::from_binary(bytes) {
            Ok(program) => {
                Self::new(program).map_err(|error| Code::OutOfResources.because(error.to_string()))
            }
            Err(fault) => refuse!(InvalidBinary, "the binary cannot be used: {}", fault.0),
        }
    }

    pub(super) fn is_executable(&self) -> bool {
        self.program.kind() == ProgramKind::Executable
    }

    pub(super) fn kernel(&self, name: &str) -> Option<&Arc<KernelCode>> {
        self.by_name.get(name)
    }

    /// This binary's kernel with the name and the parameter types of `other`.
    pub(super) fn kernel_like(&self, other: &KernelCode) -> Option<&Arc<KernelCode>> {
        fn types(code: &KernelCode) -> impl Iterator<Item = impl PartialEq> {
            let params = code.info().params.iter();
            params.map(|Param { kind, size, align, type_name, .. }| (kind, size, align, type_name))
        }
        self.kernel(&other.info().name).filter(|own| types(own).eq(types(other)))
    }

    /// The device's copy of the program-scope variables, or `None` for those that the build allocated.
    /// `code` is any kernel of this binary.
    pub(super) fn variables(&self, code: &KernelCode, device: &Arc<Device>) -> Result<Option<Arc<Globals>>> {
        if self.program.global_variables_size() == 0 && self.initialisers.is_empty() {
            return Ok(None);
        }
        let Instances { is_original_taken, by_device } = &mut *self.instances.lock();
        by_device.retain(|(owner, _)| owner.strong_count() > 0);
        if let Some((_, variables)) =
            by_device.iter().find(|(owner, _)| owner.as_ptr() == Arc::as_ptr(device))
        {
            return Ok(variables.clone());
        }
        let variables = if self.initialisers.is_empty() {
            let copy =
                std::mem::replace(is_original_taken, true).then(|| Globals::new(code.module()).map(Arc::new));
            copy.transpose().map_err(|error| Code::OutOfResources.because(error.to_string()))?
        } else {
            // The lock stays held, as no other launch may start before the variables are constructed.
            Some(self.initialisers.construct(code)?)
        };
        by_device.push((Arc::downgrade(device), variables.clone()));
        Ok(variables)
    }
}
