//! Creating kernels and setting their arguments.

pub mod info;
pub mod launch;

use crate::manifest::API_VERSION;
use crate::memory::find_buffer;
use crate::prelude::*;
use gantry_runtime::compiler::{ParamKind, Space};
use gantry_runtime::indirect::{MemoryClass, PointerList};
use gantry_runtime::kernel::{Argument, check_size};
use gantry_runtime::memory::UnifiedKind;

pub unsafe extern "C" fn create(program: cl_program, name: *const c_char, code: *mut cl_int) -> cl_kernel {
    // SAFETY: the application passes a string, and a place for the code.
    let (text, code) = unsafe { (c_text(name), Out::new(code)) };
    creating("clCreateKernel", program, code, || {
        let program = find::<Program>(program, "program")?;
        require!(!name.is_null(), InvalidValue, "kernel_name is NULL");
        Ok(publish(Kernel::new(program, &String::from_utf8_lossy(text))?))
    })
}

pub unsafe extern "C" fn create_all(
    program: cl_program,
    capacity: cl_uint,
    kernels: *mut cl_kernel,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    let out = unsafe { OutList::new(capacity, kernels, count) };
    boundary("clCreateKernelsInProgram", program, || {
        let program = find::<Program>(program, "program")?;
        let names = program.kernel_names()?;
        out.put(names.len(), || {
            let kernels = names.iter().map(|name| Kernel::new(program.clone(), name));
            Ok(kernels.collect::<Result<Vec<_>>>()?.into_iter().map(|kernel| publish(kernel)).collect())
        })
    })
}

pub unsafe extern "C" fn clone(kernel: cl_kernel, code: *mut cl_int) -> cl_kernel {
    // SAFETY: the application passes a place for the code.
    let code = unsafe { Out::new(code) };
    creating("clCloneKernel", kernel, code, || {
        Ok(publish(find::<Kernel>(kernel, "source_kernel")?.duplicate()?))
    })
}

pub extern "C" fn retain_kernel(kernel: cl_kernel) -> cl_int {
    retain::<Kernel>("clRetainKernel", kernel)
}

pub extern "C" fn release_kernel(kernel: cl_kernel) -> cl_int {
    release::<Kernel>("clReleaseKernel", kernel)
}

pub unsafe extern "C" fn set_argument(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    boundary("clSetKernelArg", kernel, || {
        let (kernel, index) = (find::<Kernel>(kernel, "kernel")?, index as usize);
        // SAFETY: the application passes a value of this size.
        unsafe { apply_argument(&kernel, index, size, value) }
    })
}

/// # Safety
/// `value` must be null or hold `size` bytes.
pub unsafe fn apply_argument(kernel: &Kernel, index: usize, size: usize, value: *const c_void) -> Result<()> {
    let param = kernel.param(index)?;
    let name = &param.name;
    let handle = || {
        check_size(param, size, size_of::<RawHandle>())?;
        // SAFETY: the caller promises a value of this size.
        Ok((!value.is_null()).then(|| unsafe { value.cast::<RawHandle>().read_unaligned() }))
    };
    match param.kind {
        ParamKind::Number { .. } | ParamKind::Aggregate => {
            check_size(param, size, param.size as usize)?;
            require!(!value.is_null(), InvalidArgValue, "arg_value is NULL, and '{name}' is passed by value");
            // SAFETY: the caller promises a value of this size.
            kernel.set_argument(
                index,
                Argument::Bytes(unsafe { std::slice::from_raw_parts(value.cast(), size) }),
            )
        }
        ParamKind::Pointer(Space::Local) => {
            require!(
                value.is_null(),
                InvalidArgValue,
                "arg_value must be NULL, since '{name}' is in local memory"
            );
            let may_be_empty = API_VERSION >= features::Version::new(3, 1);
            require!(
                size > 0 || may_be_empty,
                InvalidArgSize,
                "arg_size is zero, and '{name}' is in local memory"
            );
            kernel.set_argument(index, Argument::LocalSize(size))
        }
        ParamKind::Pointer(_) => match handle()?.unwrap_or_default() {
            handle if handle.is_null() => kernel.set_argument(index, Argument::Pointer(0)),
            handle => {
                let buffer = find_buffer(handle, "the object at arg_value")?;
                kernel.set_argument(index, Argument::Memory(&buffer, buffer.address() as u64))
            }
        },
        ParamKind::Image(shape, access) => {
            crate::image::set_image_argument(kernel, index, handle()?.unwrap_or_default(), shape, access)
        }
        ParamKind::Sampler => {
            crate::image::sampler::set_argument(kernel, index, handle()?.unwrap_or_default())
        }
    }
}

pub extern "C" fn set_svm_argument(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int {
    boundary("clSetKernelArgSVMPointer", kernel, || {
        find::<Kernel>(kernel, "kernel")?
            .set_argument(index as usize, Argument::Pointer(pointer.expose_provenance()))
    })
}

pub unsafe extern "C" fn set_exec_info(
    kernel: cl_kernel,
    key: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> cl_int {
    boundary("clSetKernelExecInfo", kernel, || {
        let kernel = find::<Kernel>(kernel, "kernel")?;
        // SAFETY: the application passes a value of this size.
        unsafe { apply_exec_info(&kernel, key, size, value) }
    })
}

/// # Safety
/// `value` must be null or hold `size` bytes.
pub unsafe fn apply_exec_info(
    kernel: &Kernel,
    key: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    // SAFETY: the caller promises a value of this size.
    let bytes = if size == 0 { &[] } else { unsafe { list(value.cast::<u8>(), size, "param_value") }? };
    let check_size = |suits: bool| {
        require!(suits, InvalidValue, "param_value_size {size} does not suit param_name");
        Ok(())
    };
    let set_pointers = |list| {
        let (words, rest) = bytes.as_chunks();
        let addresses: Vec<usize> = words.iter().copied().map(usize::from_ne_bytes).collect();
        check_size(rest.is_empty()).map(|()| kernel.set_indirect_pointers(list, &addresses))
    };
    let set_class = |class| {
        let is_used = bytes.iter().any(|&byte| byte != 0);
        check_size(size == size_of::<cl_bool>()).map(|()| kernel.set_indirect_class(class, is_used))
    };
    let set_unified = |kind| set_class(MemoryClass::Unified(kind));
    match key {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => set_pointers(PointerList::Svm),
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => set_pointers(PointerList::Unified),
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => set_pointers(PointerList::DeviceAddresses),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => set_class(MemoryClass::System),
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => set_unified(UnifiedKind::Host),
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => set_unified(UnifiedKind::Device),
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => set_unified(UnifiedKind::Shared),
        _ => Err(unknown_key(key)),
    }
}
