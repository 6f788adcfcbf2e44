//! A context with a queue, and the objects that most tests need. Everything here panics on an error.

use crate::{api, cl, create, info, ok, text};
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

/// A type with the same layout in a kernel.
///
/// # Safety
/// Every pattern of bits must be a value of the type.
pub unsafe trait Plain: Copy {
    fn zeroed() -> Self {
        // SAFETY: the trait promises it.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: numbers and raw pointers have no invalid bits.
        unsafe impl Plain for $number {}
    )*};
}
plain!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64 half::f16 *mut c_void);
// SAFETY: an array has no bits but its elements'.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

type Release = Option<unsafe extern "C" fn(*mut c_void) -> cl_int>;

/// A handle that is released when this is dropped.
pub struct Owned {
    pub raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL's handles may be used from any thread.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// As in `Owned::new(event, api().clReleaseEvent)`.
    pub fn new(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the driver checks handles.
        let code = self.release.map(|release| unsafe { release(self.raw) });
        assert!(code == Some(CL_SUCCESS) || std::thread::panicking(), "a release gave {code:?}");
    }
}

pub struct Rig {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
    pub context: Owned,
    /// In order.
    pub queue: Owned,
}

// SAFETY: OpenCL's handles may be used from any thread.
unsafe impl Sync for Rig {}

impl Default for Rig {
    fn default() -> Self {
        Self::new()
    }
}

impl Rig {
    pub fn new() -> Self {
        let (mut platform, mut device) = (null_mut(), null_mut());
        ok!(clGetPlatformIDs(1, &mut platform, null_mut()));
        ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).expect("no context");
        Self::over(platform, device, context)
    }

    /// Takes over a context.
    #[allow(clippy::not_unsafe_ptr_arg_deref)]
    pub fn over(platform: cl_platform_id, device: cl_device_id, context: cl_context) -> Self {
        let queue = create!(clCreateCommandQueue(context, device, 0)).expect("no queue");
        let (context, queue) =
            (Owned::new(context, api().clReleaseContext), Owned::new(queue, api().clReleaseCommandQueue));
        Self { platform, device, context, queue }
    }

    pub fn new_queue(&self, properties: cl_command_queue_properties) -> Owned {
        let queue =
            create!(clCreateCommandQueue(self.context.raw, self.device, properties)).expect("no queue");
        Owned::new(queue, api().clReleaseCommandQueue)
    }

    pub fn user_event(&self) -> Owned {
        Owned::new(create!(clCreateUserEvent(self.context.raw)).expect("no event"), api().clReleaseEvent)
    }

    /// Whether the device lists an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        text!(clGetDeviceInfo(self.device, CL_DEVICE_EXTENSIONS)).split(' ').any(|listed| listed == name)
    }

    pub fn buffer<T: Plain>(&self, contents: &[T]) -> Buffer<'_, T> {
        let (size, host) = (size_of_val(contents), contents.as_ptr().cast_mut().cast());
        self.adopt_buffer(
            create!(clCreateBuffer(self.context.raw, CL_MEM_COPY_HOST_PTR, size, host)).expect("no buffer"),
        )
    }

    pub fn zeroed<T: Plain>(&self, length: usize) -> Buffer<'_, T> {
        self.buffer(&vec![T::zeroed(); length])
    }

    pub fn adopt_buffer<T>(&self, buffer: cl_mem) -> Buffer<'_, T> {
        Buffer { rig: self, handle: Owned::new(buffer, api().clReleaseMemObject), element: PhantomData }
    }

    pub fn adopt_program(&self, program: cl_program) -> Program<'_> {
        Program { rig: self, handle: Owned::new(program, api().clReleaseProgram) }
    }

    /// A program that has not been built.
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program<'_> {
        let (mut text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        let program = create!(clCreateProgramWithSource(self.context.raw, 1, &raw mut text, &length));
        self.adopt_program(program.expect("no program"))
    }

    pub fn program(&self, source: &str, options: &str) -> Program<'_> {
        self.source(source).built(options)
    }

    /// The only kernel of a source.
    pub fn kernel(&self, source: &str) -> Kernel<'_> {
        self.program(source, "").only_kernel()
    }
}

pub struct Program<'a> {
    rig: &'a Rig,
    pub handle: Owned,
}

impl<'a> Program<'a> {
    /// Returns the code of `clBuildProgram`.
    pub fn build(&self, options: &str) -> cl_int {
        let options = CString::new(options).expect("a NUL in the options");
        cl!(clBuildProgram(self.handle.raw, 0, null(), options.as_ptr(), None, null_mut()))
    }

    pub fn built(self, options: &str) -> Self {
        assert_eq!(self.build(options), CL_SUCCESS, "the build failed:\n{}", self.log());
        self
    }

    pub fn log(&self) -> String {
        text!(clGetProgramBuildInfo(self.handle.raw, self.rig.device, CL_PROGRAM_BUILD_LOG))
    }

    pub fn binary(&self) -> Vec<u8> {
        let sizes =
            info!(usize, clGetProgramInfo(self.handle.raw, CL_PROGRAM_BINARY_SIZES)).expect("no sizes");
        let mut binary = vec![0u8; sizes[0]];
        let mut place = binary.as_mut_ptr();
        ok!(clGetProgramInfo(
            self.handle.raw,
            CL_PROGRAM_BINARIES,
            size_of_val(&place),
            (&raw mut place).cast(),
            null_mut()
        ));
        binary
    }

    pub fn kernel(&self, name: &str) -> Kernel<'a> {
        let c_name = CString::new(name).expect("a NUL in the name");
        let kernel = create!(clCreateKernel(self.handle.raw, c_name.as_ptr()));
        let kernel = kernel.unwrap_or_else(|code| panic!("creating the kernel '{name}' gave {code}"));
        Kernel { rig: self.rig, handle: Owned::new(kernel, api().clReleaseKernel) }
    }

    pub fn only_kernel(&self) -> Kernel<'a> {
        self.kernel(&text!(clGetProgramInfo(self.handle.raw, CL_PROGRAM_KERNEL_NAMES)))
    }
}

pub struct Buffer<'a, T> {
    rig: &'a Rig,
    pub handle: Owned,
    element: PhantomData<T>,
}

impl<T: Plain> Buffer<'_, T> {
    pub fn read(&self) -> Vec<T> {
        let size = info!(usize, clGetMemObjectInfo(self.handle.raw, CL_MEM_SIZE)).expect("no size")[0];
        let mut contents = vec![T::zeroed(); size / size_of::<T>()];
        let (size, host) = (size_of_val(&contents[..]), contents.as_mut_ptr().cast());
        ok!(clEnqueueReadBuffer(
            self.rig.queue.raw,
            self.handle.raw,
            CL_TRUE,
            0,
            size,
            host,
            0,
            null(),
            null_mut()
        ));
        contents
    }
}

/// Anything that `clSetKernelArg` takes.
pub trait Argument {
    fn size_and_value(&self) -> (usize, *const c_void);
}

/// Local memory of this many bytes.
pub struct Local(pub usize);

impl Argument for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

impl<T: Plain> Argument for T {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of::<T>(), std::ptr::from_ref(self).cast())
    }
}

impl Argument for Owned {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.raw.size_and_value()
    }
}

impl<T> Argument for Buffer<'_, T> {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.handle.size_and_value()
    }
}

pub struct Kernel<'a> {
    rig: &'a Rig,
    pub handle: Owned,
}

impl Kernel<'_> {
    /// Returns the code of `clSetKernelArg`.
    pub fn set(&self, index: usize, argument: &dyn Argument) -> cl_int {
        let (size, value) = argument.size_and_value();
        cl!(clSetKernelArg(self.handle.raw, index as cl_uint, size, value))
    }

    pub fn set_all(&self, arguments: &[&dyn Argument]) {
        for (index, argument) in arguments.iter().enumerate() {
            assert_eq!(self.set(index, *argument), CL_SUCCESS, "argument {index}");
        }
    }

    /// Runs the kernel to its end. An empty `offset` or `local` is passed as null. Returns the error code of
    /// the enqueue, or else the last status of the command.
    pub fn try_run(&self, offset: &[usize], global: &[usize], local: &[usize]) -> cl_int {
        let pointer = |sizes: &[usize]| if sizes.is_empty() { null() } else { sizes.as_ptr() };
        let (queue, dimensions, mut event) = (self.rig.queue.raw, global.len() as cl_uint, null_mut());
        let (offset, global, local) = (pointer(offset), pointer(global), pointer(local));
        match cl!(clEnqueueNDRangeKernel(
            queue,
            self.handle.raw,
            dimensions,
            offset,
            global,
            local,
            0,
            null(),
            &mut event
        )) {
            CL_SUCCESS => {
                let event = Owned::new(event, api().clReleaseEvent);
                cl!(clWaitForEvents(1, &event.raw));
                info!(cl_int, clGetEventInfo(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS))
                    .expect("no status")[0]
            }
            code => code,
        }
    }

    pub fn run_in_groups(&self, global: &[usize], local: &[usize], arguments: &[&dyn Argument]) {
        self.set_all(arguments);
        assert_eq!(self.try_run(&[], global, local), CL_COMPLETE, "the launch failed");
    }

    /// Leaves the group size to the driver.
    pub fn run(&self, global: &[usize], arguments: &[&dyn Argument]) {
        self.run_in_groups(global, &[], arguments);
    }
}
