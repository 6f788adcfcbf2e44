//! Finds the driver, and opens the system's loader on it alone.

use crate::Plain;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// Where Cargo puts this profile's products. Test programs are one level down.
fn profile_folder() -> PathBuf {
    let program = std::env::current_exe().expect("the test program has no path");
    program.ancestors().nth(2).expect("the test program is not in a target folder").to_owned()
}

/// Cargo does not build a `cdylib` for the tests of another package.
fn build_driver() -> PathBuf {
    let folder = profile_folder();
    let profile = folder.file_name().filter(|name| *name != "debug").unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "build",
        "--quiet",
        "--package",
        "gantry-icd",
        "--profile",
    ]);
    let output = cargo.arg(profile).output().expect("cannot run cargo");
    assert!(
        output.status.success(),
        "the driver does not build:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    folder.join("libgantry.so")
}

pub fn driver_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let path = std::env::var_os("GANTRY_TEST_DRIVER").map_or_else(build_driver, PathBuf::from);
        path.canonicalize().unwrap_or_else(|error| panic!("no driver at {}: {error}", path.display()))
    })
}

/// A value for `OCL_ICD_VENDORS` that lists only the driver under test.
pub fn vendors_folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = profile_folder().join("test-vendors");
        // Renaming keeps the file whole for tests in other processes.
        let draft = folder.join(std::process::id().to_string());
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(&draft, format!("{}\n", driver_path().display())))
            .and_then(|()| std::fs::rename(&draft, folder.join("gantry.icd")))
            .expect("cannot write the vendors folder");
        folder
    })
}

macro_rules! look_up {
    ($library:ident into $table:ident: $($name:ident)*) => {$(
        let symbol = libc::dlsym($library, concat!(stringify!($name), "\0").as_ptr().cast());
        (&raw mut $table.$name).cast::<*mut c_void>().write(symbol);
    )*};
}

/// The loader's functions. Those that it lacks are `None`.
pub fn api() -> &'static cl_icd_dispatch {
    static API: OnceLock<cl_icd_dispatch> = OnceLock::new();
    // SAFETY: each entry gets the function of its own name or null. Only the loader reads the variable from C,
    // and it is opened afterwards.
    API.get_or_init(|| unsafe {
        std::env::set_var("OCL_ICD_VENDORS", vendors_folder());
        let library = libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "no OpenCL loader is installed (Debian: ocl-icd-libopencl1)");
        let mut table: cl_icd_dispatch = std::mem::zeroed();
        look_up!(library into table:
            clGetPlatformIDs clGetPlatformInfo clUnloadPlatformCompiler clGetExtensionFunctionAddress
            clGetExtensionFunctionAddressForPlatform clGetDeviceIDs clGetDeviceInfo clCreateSubDevices
            clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer clCreateContext
            clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
            clSetContextDestructorCallback clCreateCommandQueue clCreateCommandQueueWithProperties
            clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty
            clFlush clFinish clEnqueueMarker clEnqueueMarkerWithWaitList clEnqueueBarrier
            clEnqueueBarrierWithWaitList clEnqueueWaitForEvents clCreateUserEvent clSetUserEventStatus
            clRetainEvent clReleaseEvent clWaitForEvents clSetEventCallback clGetEventInfo
            clGetEventProfilingInfo clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer
            clRetainMemObject clReleaseMemObject clSetMemObjectDestructorCallback clGetMemObjectInfo
            clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadBufferRect
            clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueFillBuffer clEnqueueMapBuffer
            clEnqueueUnmapMemObject clEnqueueMigrateMemObjects clSVMAlloc clSVMFree clEnqueueSVMFree
            clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clEnqueueSVMMigrateMem
            clGetSupportedImageFormats clCreateProgramWithSource clCreateProgramWithBinary
            clCreateProgramWithIL clCreateProgramWithBuiltInKernels clRetainProgram clReleaseProgram
            clSetProgramSpecializationConstant clBuildProgram clCompileProgram clLinkProgram clGetProgramInfo
            clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram clCloneKernel clRetainKernel
            clReleaseKernel clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelInfo
            clGetKernelArgInfo clGetKernelWorkGroupInfo clGetKernelSubGroupInfo
            clGetKernelSuggestedLocalWorkSize clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel
            clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clCreateSampler
            clCreateSamplerWithProperties clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage
            clEnqueueFillImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueMapImage
            clGetImageInfo clRetainSampler clReleaseSampler clGetSamplerInfo clCreatePipe clGetPipeInfo
            clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
        );
        // The loader's first call must not race with another.
        let (get_platforms, mut count) = (table.clGetPlatformIDs.expect("the loader is unusable"), 0);
        get_platforms(0, std::ptr::null_mut(), &mut count);
        assert_eq!(count, 1, "the loader does not accept {}", driver_path().display());
        table
    })
}

/// Asks for the size of an answer, and then for the answer.
pub fn query<T: Plain>(ask: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>, cl_int> {
    let check = |code| if code == CL_SUCCESS { Ok(()) } else { Err(code) };
    let mut size = 0;
    check(ask(0, std::ptr::null_mut(), &mut size))?;
    assert!(size.is_multiple_of(size_of::<T>()), "an answer of {size} bytes is not made of such elements");
    let mut elements = vec![T::zeroed(); size / size_of::<T>()];
    check(ask(size, elements.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    Ok(elements)
}
