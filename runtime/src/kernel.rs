//! Kernel objects and their arguments.

use crate::handle::{Handle, Kind, Object};
use crate::indirect::{IndirectAccess, MemoryClass, PointerList};
use crate::memory::Storage;
use crate::program::DeviceKernel;
use crate::sync::Lock;
use crate::{Code, Context, Device, Memory, Program, Result, refuse, require};
use gantry_compiler::{Param, ParamKind, Space};
use gantry_jit::KernelCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

/// The value for one parameter.
pub enum Argument<'a> {
    /// A number, a vector, an aggregate or a sampler's flags.
    Bytes(&'a [u8]),
    LocalSize(usize),
    /// A memory object, and the word that stands for it in the argument block.
    Memory(&'a Arc<Memory>, u64),
    /// An address in shared virtual memory or in the application's own, or zero.
    Pointer(usize),
    /// An address in a buffer, which the application has asked for.
    DeviceAddress(usize),
}

/// What an argument refers to. A kernel keeps nothing alive: only a launch does.
#[derive(Clone)]
pub(crate) enum Binding {
    Unset,
    Value,
    Local(usize),
    Memory(Weak<Memory>),
    /// A pointer to anywhere in the buffer.
    Within(Weak<Memory>),
    Shared(Weak<Storage>),
    HostMemory,
}

#[derive(Clone)]
pub(crate) struct Arguments {
    pub block: Vec<u8>,
    pub bindings: Vec<Binding>,
    pub indirect: IndirectAccess,
    /// The devices that have run the kernel, kept here so that a launch takes one lock.
    devices: Vec<(Weak<Device>, DeviceKernel)>,
}

impl Arguments {
    pub fn local_bytes(&self) -> usize {
        let size = |binding: &Binding| if let Binding::Local(size) = binding { *size } else { 0 };
        self.bindings.iter().map(size).fold(0, usize::saturating_add)
    }

    /// `index` is from [`Kernel::device_index`].
    pub fn device_kernel(&self, index: usize) -> &DeviceKernel {
        &self.devices[index].1
    }
}

pub struct Kernel {
    handle: Handle,
    pub program: Arc<Program>,
    /// As built for one of the devices. Its parameters are those of all.
    pub code: Arc<KernelCode>,
    pub(crate) arguments: Lock<Arguments>,
    pub(crate) last_launch_was_slow: AtomicBool,
}

impl Kernel {
    pub fn new(program: Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let code = program.attach_kernel(name)?;
        let arguments = Lock::new(Arguments {
            block: vec![0; code.argument_block_size() as usize],
            bindings: vec![Binding::Unset; code.info().params.len()],
            indirect: IndirectAccess::default(),
            devices: Vec::new(),
        });
        Ok(Arc::new(Self {
            handle: Handle::default(),
            program,
            code,
            arguments,
            last_launch_was_slow: false.into(),
        }))
    }

    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program.clone(), self.name())?;
        *copy.arguments.lock() = self.arguments.lock().clone();
        Ok(copy)
    }

    pub fn name(&self) -> &str {
        &self.code.info().name
    }

    pub fn param(&self, index: usize) -> Result<&Param> {
        let params = &self.code.info().params;
        let Some(param) = params.get(index) else {
            refuse!(
                InvalidArgIndex,
                "arg_index is {index}, and '{}' has {} parameters",
                self.name(),
                params.len()
            );
        };
        Ok(param)
    }

    pub fn set_argument(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        let param = self.param(index)?;
        let readable = if let Argument::Memory(memory, _) = argument { memory.size() } else { 0 };
        let word;
        let (binding, bytes) = match argument {
            Argument::Bytes(bytes) => (Binding::Value, bytes),
            Argument::LocalSize(size) => {
                word = size.to_ne_bytes();
                (Binding::Local(size), &word[..])
            }
            Argument::Memory(memory, value) => {
                self.program.context.check_owns(&**memory, "the memory object")?;
                memory.expect_heavy_use();
                word = value.to_ne_bytes();
                (Binding::Memory(Arc::downgrade(memory)), &word[..])
            }
            Argument::Pointer(address) => {
                word = address.to_ne_bytes();
                (self.bind_pointer(param, address)?, &word[..])
            }
            Argument::DeviceAddress(address) => {
                word = address.to_ne_bytes();
                (self.bind_device_address(param, address)?, &word[..])
            }
        };
        check_size(param, bytes.len(), param.size as usize)?;
        let offset = self.code.argument_offsets()[index] as usize;
        let mut arguments = self.arguments.lock();
        arguments.block[offset..][..bytes.len()].copy_from_slice(bytes);
        if let Some(offset) = self.code.size_offsets()[index] {
            let readable = u32::try_from(readable).unwrap_or(u32::MAX);
            arguments.block[offset as usize..][..4].copy_from_slice(&readable.to_ne_bytes());
        }
        arguments.bindings[index] = binding;
        Ok(())
    }

    fn bind_pointer(&self, param: &Param, address: usize) -> Result<Binding> {
        let is_pointer = matches!(param.kind, ParamKind::Pointer(space) if space != Space::Local);
        require!(
            is_pointer,
            InvalidArgValue,
            "parameter '{}' is not a global or constant pointer",
            param.name
        );
        Ok(match self.program.context.shared_memory.find(address) {
            Some(storage) => Binding::Shared(Arc::downgrade(&storage)),
            None if address == 0 => Binding::Value,
            None => Binding::HostMemory,
        })
    }

    fn bind_device_address(&self, param: &Param, address: usize) -> Result<Binding> {
        let is_global = param.kind == ParamKind::Pointer(Space::Global);
        require!(is_global, InvalidArgIndex, "parameter '{}' is not a global pointer", param.name);
        match self.program.context.addressed_buffers.find(address) {
            Some(buffer) => Ok(Binding::Within(buffer)),
            None => self.bind_pointer(param, address),
        }
    }

    pub fn set_indirect_pointers(&self, list: PointerList, addresses: &[usize]) {
        self.arguments.lock().indirect.set_list(list, &self.program.context, addresses);
    }

    pub fn set_indirect_class(&self, class: MemoryClass, is_used: bool) {
        self.arguments.lock().indirect.set_class(class, is_used);
    }

    /// The code that queries about a device describe. One with no executable gets another's.
    pub fn code_for(&self, device: &Device) -> Arc<KernelCode> {
        self.program.code_for(&self.code, device).map_or_else(|_| self.code.clone(), |(_, code)| code)
    }

    /// Where `arguments` keeps the code and the variables for a device.
    #[inline]
    pub(crate) fn device_index(&self, arguments: &mut Arguments, device: &Arc<Device>) -> Result<usize> {
        let devices = &mut arguments.devices;
        if let Some(index) = devices.iter().position(|(known, _)| known.as_ptr() == Arc::as_ptr(device)) {
            return Ok(index);
        }
        devices.retain(|(known, _)| known.strong_count() > 0);
        devices.push((Arc::downgrade(device), self.program.kernel_on(&self.code, device)?));
        Ok(devices.len() - 1)
    }

    /// Of the kernel's own variables, and of the local arguments set so far.
    pub fn local_memory_bytes(&self, device: &Device) -> usize {
        let own = self.code_for(device).local_memory_size() as usize;
        self.arguments.lock().local_bytes().saturating_add(own)
    }
}

/// Checks the `arg_size` given for a parameter.
pub fn check_size(param: &Param, given: usize, needed: usize) -> Result<()> {
    let Param { name, type_name, .. } = param;
    require!(given == needed, InvalidArgSize, "arg_size is {given}, and '{type_name} {name}' needs {needed}");
    Ok(())
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach_kernel();
    }
}

impl Object for Kernel {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.program.context)
    }

    fn describe(&self) -> String {
        format!("kernel '{}'", self.name())
    }
}

impl Kind for Kernel {
    const NOUN: &'static str = "kernel";
    const INVALID: Code = Code::InvalidKernel;
}
