//! The kernels that construct and destroy a program's variables, as C++ for OpenCL has them.

use super::DeviceKernel;
use crate::error::contain_panic;
use crate::{Code, Result};
use gantry_jit::{Globals, KernelCode};
use std::sync::Arc;

/// Each in the order in which it runs.
pub(super) struct Initialisers {
    pub first: Vec<Arc<KernelCode>>,
    pub last: Vec<Arc<KernelCode>>,
}

impl Initialisers {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.last.is_empty()
    }

    /// A constructed copy of the variables, which is destroyed when its last launch and its program are gone.
    pub fn construct(&self, module_of: &KernelCode) -> Result<Arc<Globals>> {
        let variables = Globals::new(module_of.module());
        let mut variables = variables.map_err(|error| Code::OutOfResources.because(error.to_string()))?;
        let last = self.last.clone();
        variables.finalise_with(move |variables| {
            if let Err(error) = contain_panic(|| run_all(&last, &variables)) {
                crate::context::report(None, "a program's finaliser", &error);
            }
        });
        let variables = Arc::new(variables);
        run_all(&self.first, &variables).map(|()| variables)
    }
}

fn run_all(kernels: &[Arc<KernelCode>], variables: &Arc<Globals>) -> Result<()> {
    let on_variables =
        |code: &Arc<KernelCode>| DeviceKernel { code: code.clone(), variables: Some(variables.clone()) };
    kernels.iter().map(on_variables).try_for_each(|kernel| kernel.run_one_item())
}
