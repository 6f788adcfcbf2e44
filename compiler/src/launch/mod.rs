//! Turns a kernel and a request to run it into native code and units of work.

mod request;

pub use request::{BufferExtent, LaunchError, NdRange, Overrides, Request, Tier};

use gantry_ir::{Kernel, Module};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u64 = 8192;
/// The alignment that an arena needs.
pub const ARENA_ALIGN: usize = 4096;

/// Allocates the variables of a linked module, and gives its kernels in order.
pub fn kernels(module: Module) -> Result<Vec<Arc<KernelCode>>, LaunchError> {
    let module = Arc::new(module);
    let code = |index: usize| {
        let (offsets, block_size) = module.kernels[index].argument_layout();
        Arc::new(KernelCode { module: module.clone(), index, offsets, block_size })
    };
    Ok((0..module.kernels.len()).map(code).collect())
}

/// One kernel of a built program, and the native code made for it so far.
pub struct KernelCode {
    module: Arc<Module>,
    index: usize,
    offsets: Vec<u32>,
    block_size: u32,
}

/// The IR of one launch after each stage.
pub struct Stages {
    pub optimised: Module,
    pub group: Module,
}

impl KernelCode {
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn info(&self) -> &Kernel {
        &self.module.kernels[self.index]
    }

    /// Where each argument goes in the argument block.
    pub fn argument_offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn argument_block_size(&self) -> u32 {
        self.block_size
    }

    /// The bytes of the local variables that the kernel declares.
    pub fn local_memory_size(&self) -> u64 {
        unimplemented!()
    }

    /// The bytes of one work-item's private arrays and structs.
    pub fn private_memory_size(&self) -> u64 {
        unimplemented!()
    }

    /// The group size that a range without one gets.
    pub fn suggested_local_size(&self, _range: &NdRange, _threads: usize) -> [u64; 3] {
        unimplemented!()
    }

    /// Compiles the kernel for this request, unless it has been already.
    pub fn prepare(self: &Arc<Self>, _request: &Request) -> Result<Launch, LaunchError> {
        unimplemented!()
    }

    /// Compiles the kernel as far as work-group IR.
    pub fn stages(&self, _request: &Request) -> Result<Stages, LaunchError> {
        unimplemented!()
    }
}

/// A kernel with its arguments, cut into units that may run in any order on any threads.
pub struct Launch {}

impl Launch {
    pub fn units(&self) -> u64 {
        unimplemented!()
    }

    /// Measured on earlier launches, or else estimated.
    pub fn unit_cost_ns(&self) -> u64 {
        unimplemented!()
    }

    /// Whether the kernel has no loop, so that its cost cannot depend much on its data.
    pub fn is_bounded(&self) -> bool {
        unimplemented!()
    }

    pub fn arena_size(&self) -> usize {
        unimplemented!()
    }

    /// Works on any thread, however small its stack.
    ///
    /// # Safety
    /// `arena` is this thread's alone, aligned to [`ARENA_ALIGN`] and at least `arena_size()` long, and the
    /// memory that the arguments point to is alive.
    pub unsafe fn run(&self, _units: Range<u64>, _arena: *mut u8) {
        unimplemented!()
    }

    /// Reports the time spent in `run` on all units, summed over the threads. It may be left out now and then.
    pub fn record(&self, _busy: Duration) {}

    /// Writes out what the kernel printed. An error means that the command failed.
    pub fn finish(&self) -> Result<(), LaunchError> {
        Ok(())
    }
}
