//! A kernel's IR and what follows from it. Nothing here changes, so any thread may compile from it.

use crate::cache::Cache;
use crate::error::LaunchError;
use crate::globals::Globals;
use gantry_compiler::native::{BufferAccesses, Source, buffer_accesses};
use gantry_ir::{Kernel, Module, Sources};
use gantry_vectorise::Traits;
use std::sync::{Arc, OnceLock};

/// In instructions.
const LARGEST_ANALYSED: u64 = 4000;

/// What the kernels of a program share.
struct LoadedProgram {
    module: Arc<Module>,
    globals: Arc<Globals>,
    cache: Option<Cache>,
    fingerprint: OnceLock<blake3::Hash>,
}

pub struct LoadedKernel {
    program: Arc<LoadedProgram>,
    pub index: usize,
    /// Where each argument goes in the argument block.
    pub offsets: Vec<u32>,
    pub size_offsets: Vec<Option<u32>>,
    pub block_size: u32,
    traits: OnceLock<Traits>,
    buffer_accesses: OnceLock<Option<BufferAccesses>>,
    /// If this kernel has the sanitizer's checks, the kernel without them.
    uninstrumented: Option<Arc<Self>>,
}

/// As `get_or_init`, but `make` runs outside the cell's lock, which a fork would leave held.
pub fn get_or_race<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

impl LoadedKernel {
    /// Allocates the variables of a linked module, and gives its kernels in order.
    pub fn all_of(module: &Arc<Module>, cache: Option<Cache>) -> Result<Vec<Arc<Self>>, LaunchError> {
        let globals = Arc::new(Globals::new(module)?);
        let program =
            Arc::new(LoadedProgram { module: module.clone(), globals, cache, fingerprint: OnceLock::new() });
        Ok((0..module.kernels.len()).map(|index| Self::new(program.clone(), index, None)).collect())
    }

    /// The kernel of `module`, which is this one with the sanitizer's checks.
    pub fn instrumented(self: &Arc<Self>, module: Module) -> Arc<Self> {
        let (module, globals) = (Arc::new(module), self.program.globals.clone());
        Self::new(
            Arc::new(LoadedProgram {
                module,
                globals,
                cache: self.program.cache.clone(),
                fingerprint: OnceLock::new(),
            }),
            0,
            Some(self.clone()),
        )
    }

    fn new(program: Arc<LoadedProgram>, index: usize, uninstrumented: Option<Arc<Self>>) -> Arc<Self> {
        let (offsets, block_size) = program.module.kernels[index].argument_layout();
        let size_offsets = program.module.kernels[index].size_offsets();
        Arc::new(Self {
            program,
            index,
            offsets,
            size_offsets,
            block_size,
            traits: OnceLock::new(),
            buffer_accesses: OnceLock::new(),
            uninstrumented,
        })
    }

    pub fn module(&self) -> &Module {
        &self.program.module
    }

    pub fn info(&self) -> &Kernel {
        &self.module().kernels[self.index]
    }

    pub fn globals(&self) -> &Arc<Globals> {
        &self.program.globals
    }

    pub fn cache(&self) -> Option<&Cache> {
        self.program.cache.as_ref()
    }

    pub fn sources(&self) -> &Sources {
        &self.source_module().sources
    }

    pub fn source_module(&self) -> &Arc<Module> {
        &self.uninstrumented.as_deref().unwrap_or(self).program.module
    }

    pub fn traits(&self) -> &Traits {
        get_or_race(&self.traits, || Traits::new(self.module(), self.info()))
    }

    /// `None` if the kernel does more than use its buffers, or is too large to repay the analysis.
    pub fn buffer_accesses(&self) -> Option<&BufferAccesses> {
        let analyse =
            || (self.traits().size <= LARGEST_ANALYSED).then(|| buffer_accesses(self.module(), self.info()));
        get_or_race(&self.buffer_accesses, || analyse().flatten()).as_ref()
    }

    pub fn source(&self) -> Source<'_> {
        Source {
            module: self.module(),
            kernel: self.info(),
            traits: self.traits(),
            globals: &self.globals().layout,
            uninstrumented: self.uninstrumented.as_ref().map(|kernel| (kernel.module(), kernel.info())),
        }
    }

    /// Identifies the module in the disk cache.
    pub fn fingerprint(&self) -> &blake3::Hash {
        let Module { functions, globals, kernels, .. } = self.module();
        let hash = || blake3::hash(&postcard::to_stdvec(&(functions, globals, kernels)).unwrap_or_default());
        get_or_race(&self.program.fingerprint, hash)
    }
}
