//! `cl_khr_command_buffer` and its mutable dispatch.

mod order;
mod rules;

use super::*;
use std::ffi::c_void;

const MUTABLE: &[u64] = &[CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0];

fn or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}

struct Recorder<'a> {
    rig: &'a Rig,
    raw: cl_command_buffer_khr,
}

/// A launch to record. Empty lists are passed as null.
#[derive(Clone, Copy, Debug, Default)]
struct Launch<'a> {
    offset: &'a [usize],
    global: &'a [usize],
    local: &'a [usize],
    after: &'a [cl_sync_point_khr],
    properties: &'a [u64],
}

fn over(global: &[usize]) -> Launch<'_> {
    Launch { global, ..Launch::default() }
}

impl<'a> Recorder<'a> {
    fn on(rig: &'a Rig, queue: &Owned, properties: &[u64]) -> Result<Self, cl_int> {
        let mut code = 1;
        let raw = extension!(rig, clCreateCommandBufferKHR_t(1, &queue.raw, or_null(properties), &mut code));
        if code == CL_SUCCESS { Ok(Self { rig, raw }) } else { Err(code) }
    }

    fn new(rig: &'a Rig) -> Self {
        Self::on(rig, &rig.queue, MUTABLE).unwrap()
    }

    fn launch(
        &self,
        kernel: &Kernel<'_>,
        launch: Launch,
    ) -> Result<(cl_sync_point_khr, cl_mutable_command_khr), cl_int> {
        let (mut point, mut command) = (0, null_mut());
        let [offset, global, local] = [launch.offset, launch.global, launch.local].map(or_null);
        let code = extension!(
            self.rig,
            clCommandNDRangeKernelKHR_t(
                self.raw,
                null_mut(),
                or_null(launch.properties),
                kernel.handle.raw,
                launch.global.len() as cl_uint,
                offset,
                global,
                local,
                launch.after.len() as cl_uint,
                or_null(launch.after),
                &mut point,
                &mut command
            )
        );
        if code == CL_SUCCESS { Ok((point, command)) } else { Err(code) }
    }

    fn fill(&self, buffer: &Buffer<'_, i32>, value: i32, count: usize) -> cl_int {
        let (buffer, pattern, none) = (buffer.handle.raw, (&raw const value).cast(), null_mut());
        extension!(
            self.rig,
            clCommandFillBufferKHR_t(
                self.raw,
                none,
                null(),
                buffer,
                pattern,
                4,
                0,
                4 * count,
                0,
                null(),
                null_mut(),
                null_mut()
            )
        )
    }

    fn copy(&self, from: &Buffer<'_, i32>, to: &Buffer<'_, i32>, count: usize) -> cl_int {
        let (from, to, none) = (from.handle.raw, to.handle.raw, null_mut());
        extension!(
            self.rig,
            clCommandCopyBufferKHR_t(
                self.raw,
                none,
                null(),
                from,
                to,
                0,
                0,
                4 * count,
                0,
                null(),
                null_mut(),
                null_mut()
            )
        )
    }

    fn barrier(&self) -> cl_int {
        extension!(
            self.rig,
            clCommandBarrierWithWaitListKHR_t(
                self.raw,
                null_mut(),
                null(),
                0,
                null(),
                null_mut(),
                null_mut()
            )
        )
    }

    fn finalize(&self) -> cl_int {
        extension!(self.rig, clFinalizeCommandBufferKHR_t(self.raw))
    }

    fn try_enqueue(&self, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int {
        extension!(self.rig, clEnqueueCommandBufferKHR_t(0, null_mut(), self.raw, count, waits, event))
    }

    fn enqueue(&self, waits: &[&Owned]) -> Owned {
        after(waits, |count, list, event| self.try_enqueue(count, list, event))
    }

    /// Gives the last status of the replay.
    fn run(&self) -> cl_int {
        let event = self.enqueue(&[]);
        cl!(clWaitForEvents(1, &event.raw));
        status(&event)
    }

    fn update(&self, configs: &[cl_mutable_dispatch_config_khr]) -> cl_int {
        let mut pointers: Vec<*const c_void> =
            configs.iter().map(|config| std::ptr::from_ref(config).cast()).collect();
        let (count, types) =
            (configs.len() as cl_uint, vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()]);
        extension!(
            self.rig,
            clUpdateMutableCommandsKHR_t(self.raw, count, types.as_ptr(), pointers.as_mut_ptr())
        )
    }

    fn set(&self, command: cl_mutable_command_khr, index: cl_uint, argument: &dyn Argument) -> cl_int {
        let (arg_size, arg_value) = argument.size_and_value();
        let argument = cl_mutable_dispatch_arg_khr { arg_index: index, arg_size, arg_value };
        self.update(&[cl_mutable_dispatch_config_khr {
            num_args: 1,
            arg_list: &argument,
            ..no_change(command)
        }])
    }

    fn state(&self) -> cl_uint {
        let key = CL_COMMAND_BUFFER_STATE_KHR;
        query(|size, value, out| {
            extension!(self.rig, clGetCommandBufferInfoKHR_t(self.raw, key, size, value, out))
        })
        .unwrap()[0]
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        assert_eq!(extension!(self.rig, clReleaseCommandBufferKHR_t(self.raw)), CL_SUCCESS);
    }
}

fn no_change(command: cl_mutable_command_khr) -> cl_mutable_dispatch_config_khr {
    // SAFETY: the struct holds only numbers and pointers.
    cl_mutable_dispatch_config_khr { command, ..unsafe { std::mem::zeroed() } }
}
