//! The memory of a program's global and constant variables.

use crate::error::LaunchError;
use gantry_ir::Module;
use gantry_vectorise::GlobalLayout;
use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Arc;

type Finaliser = Box<dyn FnOnce(Arc<Globals>) + Send + Sync>;

/// One copy of them. Native code finds it through the launch's header, so it can run on any copy.
pub struct Globals {
    pub layout: GlobalLayout,
    block: NonNull<u8>,
    allocation: Layout,
    finaliser: Option<Finaliser>,
}

// SAFETY: the block is plain memory that only kernels touch, under OpenCL's own rules for races.
unsafe impl Send for Globals {}
// SAFETY: as above.
unsafe impl Sync for Globals {}

impl Globals {
    /// With their initial values.
    pub fn new(module: &Module) -> Result<Self, LaunchError> {
        let layout = GlobalLayout::new(module);
        let refusal = || LaunchError::VariablesTooLarge { bytes: layout.size };
        let allocation = Layout::from_size_align(layout.size.max(1) as usize, layout.align as usize)
            .map_err(|_| refusal())?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { std::alloc::alloc_zeroed(allocation) }).ok_or_else(refusal)?;
        let globals = Self { layout, block, allocation, finaliser: None };
        // SAFETY: the block was just allocated with this size and zeroed, and nothing else refers to it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(block.as_ptr(), allocation.size()) };
        globals.layout.initialise(module, bytes, globals.address());
        Ok(globals)
    }

    /// Has `finaliser` called with the variables when nothing else can use them any more.
    pub fn finalise_with(&mut self, finaliser: impl FnOnce(Arc<Self>) + Send + Sync + 'static) {
        self.finaliser = Some(Box::new(finaliser));
    }

    pub fn address(&self) -> u64 {
        self.block.as_ptr() as u64
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        if let Some(finaliser) = self.finaliser.take() {
            // The block passes to the new owner, which frees it.
            return finaliser(Arc::new(Self { layout: self.layout.clone(), finaliser: None, ..*self }));
        }
        // SAFETY: `new` allocated the block with this layout, and every launch keeps its variables alive.
        unsafe { std::alloc::dealloc(self.block.as_ptr(), self.allocation) }
    }
}
