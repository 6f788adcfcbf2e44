//! The dispatch table, and the lookup of entry points by name.
//!
//! Every loader calls through this table, as in `cl_khr_icd` 1.0. The table must not carry the tag of
//! version 2.0, under which each handle points to a table that the loader owns: ocl-icd 2.3.3 moves that table
//! when it sorts the platforms, and Khronos's loader frees it when any copy of the loader is closed.

use crate::kernel::{info as kernel_info, launch};
use crate::memory::{svm, transfer};
use crate::prelude::*;
use crate::{absent, context, device, event, image, kernel, memory, platform, program, queue};
use std::sync::LazyLock;

pub struct Table {
    pub entries: cl_icd::cl_icd_dispatch,
    pub names: Vec<(&'static str, usize)>,
}

// SAFETY: the table holds only addresses of functions, and never changes once it is made.
unsafe impl Sync for Table {}
// SAFETY: as above.
unsafe impl Send for Table {}

/// The compiler checks each function against the type of its entry.
macro_rules! entries {
    ($table:ident: $($name:ident => $function:path,)*) => {$(
        $table.entries.$name = Some($function);
        $table.names.push((stringify!($name), $function as *const () as usize));
    )*};
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    // SAFETY: every entry is an optional function or a pointer, for which zero is valid.
    let mut table = Table { entries: unsafe { std::mem::zeroed() }, names: Vec::with_capacity(160) };
    absent::add_refusals(&mut table);
    entries!(table:
        clGetPlatformIDs => platform::get_ids,
        clGetPlatformInfo => platform::get_info,
        clUnloadCompiler => platform::unload_any_compiler,
        clUnloadPlatformCompiler => platform::unload_compiler,
        clGetExtensionFunctionAddress => extension_address,
        clGetExtensionFunctionAddressForPlatform => extension_address_for_platform,

        clGetDeviceIDs => device::get_ids,
        clGetDeviceInfo => device::get_info,
        clCreateSubDevices => device::create_sub_devices,
        clRetainDevice => device::retain_device,
        clReleaseDevice => device::release_device,
        clGetDeviceAndHostTimer => device::get_both_timers,
        clGetHostTimer => device::get_host_timer,

        clCreateContext => context::create,
        clCreateContextFromType => context::create_from_type,
        clRetainContext => context::retain_context,
        clReleaseContext => context::release_context,
        clGetContextInfo => context::get_info,
        clSetContextDestructorCallback => context::set_destructor,

        clCreateCommandQueue => queue::create,
        clCreateCommandQueueWithProperties => queue::create_with_properties,
        clRetainCommandQueue => queue::retain_queue,
        clReleaseCommandQueue => queue::release_queue,
        clGetCommandQueueInfo => queue::get_info,
        clSetCommandQueueProperty => queue::set_property,
        clFlush => queue::flush,
        clFinish => queue::finish,
        clEnqueueMarker => queue::marker,
        clEnqueueMarkerWithWaitList => queue::marker_with_wait_list,
        clEnqueueBarrier => queue::barrier,
        clEnqueueBarrierWithWaitList => queue::barrier_with_wait_list,
        clEnqueueWaitForEvents => queue::wait_for_events,

        clCreateUserEvent => event::create_user,
        clSetUserEventStatus => event::set_user_status,
        clRetainEvent => event::retain_event,
        clReleaseEvent => event::release_event,
        clWaitForEvents => event::wait,
        clSetEventCallback => event::set_callback,
        clGetEventInfo => event::get_info,
        clGetEventProfilingInfo => event::get_profiling_info,

        clCreateBuffer => memory::create_buffer,
        clCreateBufferWithProperties => memory::create_buffer_with_properties,
        clCreateSubBuffer => memory::create_sub_buffer,
        clRetainMemObject => memory::retain_memory,
        clReleaseMemObject => memory::release_memory,
        clSetMemObjectDestructorCallback => memory::set_destructor,
        clGetMemObjectInfo => memory::get_info,
        clEnqueueReadBuffer => transfer::read,
        clEnqueueWriteBuffer => transfer::write,
        clEnqueueCopyBuffer => transfer::copy,
        clEnqueueReadBufferRect => transfer::read_rect,
        clEnqueueWriteBufferRect => transfer::write_rect,
        clEnqueueCopyBufferRect => transfer::copy_rect,
        clEnqueueFillBuffer => transfer::fill,
        clEnqueueMapBuffer => transfer::map,
        clEnqueueUnmapMemObject => transfer::unmap,
        clEnqueueMigrateMemObjects => transfer::migrate,

        clSVMAlloc => svm::allocate,
        clSVMFree => svm::free,
        clEnqueueSVMFree => svm::enqueue_free,
        clEnqueueSVMMemcpy => svm::copy,
        clEnqueueSVMMemFill => svm::fill,
        clEnqueueSVMMap => svm::map,
        clEnqueueSVMUnmap => svm::unmap,
        clEnqueueSVMMigrateMem => svm::migrate,

        clGetSupportedImageFormats => image::info::get_supported_formats,
        clCreateImage => image::create::create,
        clCreateImageWithProperties => image::create::create_with_properties,
        clCreateImage2D => image::create::create_2d,
        clCreateImage3D => image::create::create_3d,
        clGetImageInfo => image::info::get_info,
        clEnqueueReadImage => image::transfer::read,
        clEnqueueWriteImage => image::transfer::write,
        clEnqueueCopyImage => image::transfer::copy,
        clEnqueueCopyImageToBuffer => image::transfer::copy_to_buffer,
        clEnqueueCopyBufferToImage => image::transfer::copy_from_buffer,
        clEnqueueFillImage => image::transfer::fill,
        clEnqueueMapImage => image::transfer::map,

        clCreateSampler => image::sampler::create,
        clCreateSamplerWithProperties => image::sampler::create_with_properties,
        clRetainSampler => image::sampler::retain_sampler,
        clReleaseSampler => image::sampler::release_sampler,
        clGetSamplerInfo => image::sampler::get_info,

        clCreateProgramWithSource => program::create_with_source,
        clCreateProgramWithBinary => program::create_with_binary,
        clCreateProgramWithIL => program::create_with_il,
        clCreateProgramWithBuiltInKernels => program::create_with_built_in_kernels,
        clRetainProgram => program::retain_program,
        clReleaseProgram => program::release_program,
        clSetProgramSpecializationConstant => program::set_specialization_constant,
        clBuildProgram => program::build,
        clCompileProgram => program::compile,
        clLinkProgram => program::link,
        clGetProgramInfo => program::get_info,
        clGetProgramBuildInfo => program::get_build_info,

        clCreateKernel => kernel::create,
        clCreateKernelsInProgram => kernel::create_all,
        clCloneKernel => kernel::clone,
        clRetainKernel => kernel::retain_kernel,
        clReleaseKernel => kernel::release_kernel,
        clSetKernelArg => kernel::set_argument,
        clSetKernelArgSVMPointer => kernel::set_svm_argument,
        clSetKernelExecInfo => kernel::set_exec_info,
        clGetKernelInfo => kernel_info::get_info,
        clGetKernelArgInfo => kernel_info::get_argument_info,
        clGetKernelWorkGroupInfo => kernel_info::get_work_group_info,
        clGetKernelSubGroupInfo => kernel_info::get_sub_group_info,
        clGetKernelSubGroupInfoKHR => kernel_info::get_sub_group_info,
        clGetKernelSuggestedLocalWorkSize => launch::suggest_group_size,
        clEnqueueNDRangeKernel => launch::range,
        clEnqueueTask => launch::task,
        clEnqueueNativeKernel => launch::native,
    );
    table
});

pub fn table_address() -> usize {
    (&raw const TABLE.entries).expose_provenance()
}

/// The functions of extensions, which are mostly core functions under older names.
fn extension_function(name: &[u8]) -> *mut c_void {
    let (extension, function) = match name {
        b"clIcdGetPlatformIDsKHR" => ("cl_khr_icd", platform::get_ids as *mut c_void),
        // Debian's loader finds this one as it does the one above.
        b"clGetPlatformInfo" => ("cl_khr_icd", platform::get_info as _),
        // Loaders ignore these two without the tag, but a program may look them up.
        b"clIcdGetFunctionAddressForPlatformKHR" => ("cl_khr_icd", core_address as _),
        b"clIcdSetPlatformDispatchDataKHR" => ("cl_khr_icd", platform::set_dispatch_data as _),
        b"clCreateCommandQueueWithPropertiesKHR" => {
            ("cl_khr_create_command_queue", queue::create_with_properties as _)
        }
        b"clCreateProgramWithILKHR" => ("cl_khr_il_program", program::create_with_il as _),
        b"clGetKernelSubGroupInfoKHR" => ("cl_khr_subgroups", kernel_info::get_sub_group_info as _),
        b"clGetKernelSuggestedLocalWorkSizeKHR" => {
            ("cl_khr_suggested_local_work_size", launch::suggest_group_size as _)
        }
        b"clSetKernelArgDevicePointerEXT" => {
            ("cl_ext_buffer_device_address", memory::device_address::set_argument as _)
        }
        _ if let Some(found) = crate::command_buffer::extension_function(name) => found,
        _ if let Some(found) = crate::semaphore::extension_function(name) => found,
        _ => return memory::unified::function(name).unwrap_or_default(),
    };
    if features::has(extension) { function } else { null_mut() }
}

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
unsafe extern "C" fn extension_address(name: *const c_char) -> *mut c_void {
    // SAFETY: the application passes a string.
    extension_function(unsafe { c_text(name) })
}

unsafe extern "C" fn extension_address_for_platform(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the application passes a string.
    if platform == platform::platform_handle() { unsafe { extension_address(name) } } else { null_mut() }
}

unsafe extern "C" fn core_address(platform: cl_platform_id, name: *const c_char) -> *mut c_void {
    // SAFETY: the loader passes a string.
    let name = unsafe { c_text(name) };
    let entry = TABLE.names.iter().find(|(known, _)| known.as_bytes() == name);
    entry.filter(|_| platform == platform::platform_handle()).map_or(null_mut(), |&(_, address)| address as _)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_filled_once() {
        let words = size_of::<cl_icd::cl_icd_dispatch>() / size_of::<usize>();
        // SAFETY: the table is this many words.
        let entries = unsafe { std::slice::from_raw_parts(table_address() as *const usize, words) };
        assert!(!entries.contains(&0));
        assert_eq!(TABLE.names.len(), words);
    }
}
