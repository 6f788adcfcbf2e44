//! Memory objects. Each is one range of the process's memory, so maps and migrations move nothing.

mod addressed;
mod maps;
pub(crate) mod pages;
mod region;
mod storage;
mod svm;
mod transfer;
mod unified;
mod users;

pub use addressed::AddressedBuffers;
pub use region::{Extent, Layout, Region};
pub use storage::Storage;
pub use svm::SharedMemory;
pub use transfer::{Copy, Fill, Transfer};
pub use unified::{Unified, UnifiedKind};
pub use users::{EVERYWHERE, Reach};

use crate::callbacks::Destructors;
use crate::handle::{Handle, Kind, Object};
use crate::image::Image;
use crate::limits::BUFFER_ALIGNMENT;
use crate::sync::Lock;
use crate::{Code, Context, Device, Result, require};
use gantry_jit::sanitize::{self, FreshBuffer};
use maps::Maps;
use std::sync::Arc;

/// A transfer or a map of this much is taken as a sign that the rest of the object will be used too.
const HEAVY_USE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
}

impl Access {
    pub const READ: Self = Self { reads: true, writes: false };
    pub const WRITE: Self = Self { reads: false, writes: true };

    pub fn allows(self, wanted: Self) -> bool {
        (self.reads || !wanted.reads) && (self.writes || !wanted.writes)
    }
}

/// How a memory object may be used, and what the application said to make it so.
#[derive(Clone, Debug)]
pub struct Usage {
    pub by_kernels: Access,
    pub by_host: Access,
    /// Whether the application may ask for the address.
    pub is_addressed: bool,
    pub flags: u64,
    pub properties: Vec<u64>,
}

/// Where a memory object's bytes are.
pub enum Backing {
    Owned(Storage),
    /// The application's memory, which may lie in an SVM allocation.
    Host {
        address: usize,
        shared: Option<Arc<Storage>>,
    },
    View {
        parent: Arc<Memory>,
        offset: usize,
    },
}

impl Backing {
    pub fn allocate(size: usize) -> Result<Self> {
        allocate(size, BUFFER_ALIGNMENT).map(Self::Owned)
    }

    /// # Safety
    /// The bytes must stay valid until the memory object is gone.
    pub unsafe fn borrow(context: &Context, address: usize, size: usize) -> Result<Self> {
        check_size(size)?;
        let shared = context.shared_memory.find_host_range(address, size, Code::InvalidBufferSize)?;
        Ok(Self::Host { address, shared })
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Owned(storage) => storage.address(),
            Self::Host { address, .. } => *address,
            Self::View { parent, offset } => parent.address + offset,
        }
    }
}

pub fn check_size(size: usize) -> Result<()> {
    // Every device allows this much, so small buffers need not find out how large the machine is.
    const ALWAYS_ALLOWED: usize = 1 << 20;
    require!(size > 0, InvalidBufferSize, "size is zero");
    require!(
        size <= ALWAYS_ALLOWED || size <= Device::max_allocation_bytes(),
        InvalidBufferSize,
        "size is {size}, and CL_DEVICE_MAX_MEM_ALLOC_SIZE is {}",
        Device::max_allocation_bytes()
    );
    Ok(())
}

fn allocate(size: usize, alignment: usize) -> Result<Storage> {
    check_size(size)?;
    Storage::aligned(size, alignment)
        .ok_or_else(|| Code::MemObjectAllocationFailure.because(format!("the system refused {size} bytes")))
}

pub struct Memory {
    handle: Handle,
    pub context: Arc<Context>,
    pub usage: Usage,
    /// None for a buffer.
    pub image: Option<Box<Image>>,
    /// It must be gone before the addresses are used again.
    fresh: Option<FreshBuffer>,
    backing: Backing,
    address: usize,
    size: usize,
    maps: Lock<Maps>,
    destructors: Destructors,
}

impl Memory {
    /// # Safety
    /// `backing` must hold `size` bytes.
    pub unsafe fn new(context: Arc<Context>, usage: Usage, backing: Backing, size: usize) -> Self {
        let (handle, maps, destructors) = Default::default();
        Self {
            handle,
            context,
            usage,
            image: None,
            address: backing.address(),
            fresh: if let Backing::Owned(storage) = &backing {
                FreshBuffer::new(storage.addresses())
            } else {
                None
            },
            backing,
            size,
            maps,
            destructors,
        }
    }

    pub fn sub_buffer(self: &Arc<Self>, usage: Usage, offset: usize, size: usize) -> Result<Self> {
        require!(self.parent().is_none(), InvalidMemObject, "buffer is itself a sub-buffer");
        require!(size > 0, InvalidBufferSize, "the region's size is zero");
        self.range(offset, size)?;
        require!(
            offset.is_multiple_of(BUFFER_ALIGNMENT),
            MisalignedSubBufferOffset,
            "the region's origin, {offset}, is not a multiple of {BUFFER_ALIGNMENT}"
        );
        let backing = Backing::View { parent: self.clone(), offset };
        // SAFETY: the range was just found to lie in the parent.
        Ok(unsafe { Self::new(self.context.clone(), usage, backing, size) })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The object whose bytes this one shares, and the offset in it.
    pub fn parent(&self) -> Option<(&Arc<Self>, usize)> {
        match &self.backing {
            Backing::View { parent, offset } => Some((parent, *offset)),
            _ => None,
        }
    }

    /// The backing of the outermost parent.
    pub fn root_backing(&self) -> &Backing {
        self.parent().map_or(&self.backing, |(parent, _)| parent.root_backing())
    }

    pub fn is_in_shared_memory(&self) -> bool {
        matches!(self.root_backing(), Backing::Host { shared: Some(_), .. })
    }

    pub fn check_host_access(&self, wanted: Access) -> Result<()> {
        let verb = if wanted.reads && !self.usage.by_host.reads { "read" } else { "write" };
        require!(
            self.usage.by_host.allows(wanted),
            InvalidOperation,
            "the object's flags forbid the host to {verb} it"
        );
        Ok(())
    }

    pub fn range(self: &Arc<Self>, offset: usize, size: usize) -> Result<Region> {
        require!(
            offset.checked_add(size).is_some_and(|end| end <= self.size),
            InvalidValue,
            "{size} bytes at offset {offset} do not fit in a buffer of {} bytes",
            self.size
        );
        self.region(Layout::flat(offset, size))
    }

    pub fn region(self: &Arc<Self>, layout: Layout) -> Result<Region> {
        let (end, size) = (layout.end(), self.size);
        require!(
            end <= size,
            InvalidValue,
            "the region ends at byte {end} of a memory object of {size} bytes"
        );
        // SAFETY: the layout lies in this object, which the region keeps alive.
        let region = unsafe { Region::new(self.address, layout, Some(self.clone())) };
        if region.bytes() >= HEAVY_USE_BYTES {
            self.expect_heavy_use();
        }
        Ok(region)
    }

    pub(crate) fn expect_heavy_use(&self) {
        if let Backing::Owned(storage) = self.root_backing() {
            storage.expect_heavy_use();
        }
    }

    /// Notes that the application may write anywhere in it, unseen.
    pub fn note_exposed(&self) {
        sanitize::note_written(self.address..self.address + self.size);
    }

    pub fn note_map(&self, address: usize) {
        self.maps.lock().add(address);
    }

    pub fn note_unmap(&self, address: usize) -> Result<()> {
        self.maps.lock().remove(address)
    }

    pub fn map_count(&self) -> usize {
        self.maps.lock().count()
    }

    pub fn on_destruction(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.add(Box::new(callback));
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.usage.is_addressed {
            self.context.addressed_buffers.remove(self);
        }
        let parent = self.parent().map(|(parent, _)| parent.clone());
        // Letting go first leaves the callbacks as the last owners of the parent.
        self.fresh = None;
        self.backing = Backing::Host { address: 0, shared: None };
        self.destructors.run(|| (std::mem::take(&mut self.handle), parent, self.context.clone()));
    }
}

impl Object for Memory {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        let noun = match (&self.image, self.parent()) {
            (Some(_), _) => "image",
            (None, Some(_)) => "sub-buffer",
            (None, None) => "buffer",
        };
        format!("{noun} of {} bytes", self.size)
    }
}

impl Kind for Memory {
    const NOUN: &'static str = "memory object";
    const INVALID: Code = Code::InvalidMemObject;
}
