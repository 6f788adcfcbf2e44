//! The `clCommand...` calls. Each checks its command with the code of the matching `clEnqueue...` call.

use super::mutable::{ALL_FIELDS, updatable_fields};
use super::{ASSERTS, check_bit_fields, is_mutable, property};
use crate::enqueue::Command;
use crate::kernel::launch::decode_range;
use crate::prelude::*;
use crate::{image, memory};
use gantry_runtime::command_buffer::{CommandBuffer, Dispatch, MutableCommand, SyncPoint};

/// The arguments that the calls have in common, once they are found valid.
struct Recording<'a> {
    buffer: Arc<CommandBuffer>,
    properties: Vec<u64>,
    wait_list: &'a [SyncPoint],
    mutable_handle: Out<RawHandle>,
}

impl Recording<'_> {
    /// For every command but a launch.
    fn check_plain(&self) -> Result<()> {
        require!(
            !self.mutable_handle.is_wanted(),
            InvalidValue,
            "mutable_handle must be NULL, as only launches can be updated"
        );
        check_bit_fields(&self.properties, &[])
    }

    fn command(&self) -> Command {
        Command::recorded_for(self.buffer.queue.clone())
    }
}

/// Defines an entry point with the command's own parameters between the common ones. `body` records the command.
macro_rules! entry_point {
    ($name:ident, $call:literal, ($($parameter:ident: $type:ty),*), $body:expr) => {
        pub unsafe extern "C" fn $name(
            buffer: RawHandle,
            queue: cl_command_queue,
            properties: *const u64,
            $($parameter: $type,)*
            wait_count: cl_uint,
            wait_list: *const SyncPoint,
            sync_point: *mut SyncPoint,
            mutable_handle: *mut RawHandle,
        ) -> cl_int {
            boundary($call, buffer, || {
                let buffer = find::<CommandBuffer>(buffer, "command_buffer")?;
                require!(queue.is_null(), InvalidCommandQueue, "command_queue must be NULL, as a command buffer has one queue");
                // SAFETY: the application passes a closed list, its wait list, and places for the results.
                let (properties, wait_list, sync_point, mutable_handle) = unsafe {
                    let wait_list = optional_list(wait_list, wait_count as usize, "sync_point_wait_list");
                    (property_list(properties), wait_list, Out::new(sync_point), Out::new(mutable_handle))
                };
                let wait_list = wait_list.map_err(|error| Code::InvalidSyncPointWaitListKhr.because(error.reason().to_owned()))?;
                let recorded: Result<SyncPoint> = $body(Recording { buffer, properties, wait_list, mutable_handle });
                recorded.map(|point| sync_point.put(point))
            })
        }
    };
}

/// `work` makes the transfer from a [`Command`] and the parameters.
macro_rules! transfer_entry_point {
    ($name:ident, $call:literal, $work:expr, ($($parameter:ident: $type:ty),*)) => {
        entry_point!($name, $call, ($($parameter: $type),*), |recording: Recording| {
            recording.check_plain()?;
            // SAFETY: the application passes what the matching enqueue takes, and its memory outlives every replay.
            #[allow(unused_unsafe)]
            let transfer = unsafe { $work(&recording.command(), $($parameter),*) }?;
            recording.buffer.record_transfer(transfer, recording.wait_list)
        });
    };
}

type Sizes = *const usize;

transfer_entry_point!(copy, "clCommandCopyBufferKHR", memory::transfer::copy_work,
    (source: cl_mem, target: cl_mem, source_offset: usize, target_offset: usize, size: usize));
transfer_entry_point!(copy_rect, "clCommandCopyBufferRectKHR", memory::transfer::copy_rect_work,
    (source: cl_mem, target: cl_mem, source_origin: Sizes, target_origin: Sizes, extent: Sizes,
     source_row_pitch: usize, source_slice_pitch: usize, target_row_pitch: usize, target_slice_pitch: usize));
transfer_entry_point!(fill, "clCommandFillBufferKHR", memory::transfer::fill_work,
    (target: cl_mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize));
transfer_entry_point!(copy_image, "clCommandCopyImageKHR", image::transfer::copy_work,
    (source: cl_mem, target: cl_mem, source_origin: Sizes, target_origin: Sizes, region: Sizes));
transfer_entry_point!(copy_to_image, "clCommandCopyBufferToImageKHR", image::transfer::copy_from_buffer_work,
    (source: cl_mem, target: cl_mem, offset: usize, origin: Sizes, region: Sizes));
transfer_entry_point!(copy_from_image, "clCommandCopyImageToBufferKHR", image::transfer::copy_to_buffer_work,
    (source: cl_mem, target: cl_mem, origin: Sizes, region: Sizes, offset: usize));
transfer_entry_point!(fill_image, "clCommandFillImageKHR", image::transfer::fill_work,
    (target: cl_mem, colour: *const c_void, origin: Sizes, region: Sizes));
transfer_entry_point!(copy_svm, "clCommandSVMMemcpyKHR", |command, target, source, size| memory::svm::copy_work(command, "copy SVM", target, source, size),
    (target: *mut c_void, source: *const c_void, size: usize));
transfer_entry_point!(fill_svm, "clCommandSVMMemFillKHR", |command, target, pattern, period, size| memory::svm::fill_work(command, target, "svm_ptr", pattern, period, size),
    (target: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize));

entry_point!(barrier, "clCommandBarrierWithWaitListKHR", (), |recording: Recording| {
    recording.check_plain()?;
    recording.buffer.record_barrier(recording.wait_list)
});

entry_point!(launch, "clCommandNDRangeKernelKHR",
    (kernel: cl_kernel, dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes),
    // SAFETY: the application passes a size for each dimension.
    |recording| record_launch(recording, kernel, unsafe { decode_range(dimensions, offset, global, local) }));

fn record_launch(
    recording: Recording,
    kernel: cl_kernel,
    range: Result<gantry_runtime::jit::NdRange>,
) -> Result<SyncPoint> {
    let (kernel, range) = (recording.command().find::<Kernel>(kernel, "kernel")?, range?);
    let Recording { buffer, properties, wait_list, mutable_handle } = recording;
    let valid = [
        (CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, ALL_FIELDS),
        (CL_MUTABLE_DISPATCH_ASSERTS_KHR, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR),
    ];
    check_bit_fields(&properties, &valid)?;
    let asserts =
        [property(&properties, CL_MUTABLE_DISPATCH_ASSERTS_KHR), property(&buffer.property_list, ASSERTS)];
    require!(
        range.local.is_some() || asserts.into_iter().flatten().all(|bits| bits == 0),
        InvalidValue,
        "local_work_size is NULL, so the number of work-groups cannot be asserted"
    );
    // Only then can an update ever set what is missing.
    let may_wait =
        is_mutable(&buffer) && updatable_fields(&properties) & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
    let dispatch = Dispatch::new(kernel.duplicate()?, range, &buffer.queue.device, may_wait)?;
    let sync_point = buffer.record_dispatch(dispatch, wait_list)?;
    if mutable_handle.is_wanted() {
        let (handle, owner) = (Default::default(), Arc::downgrade(&buffer));
        let command = MutableCommand { handle, buffer: owner, sync_point, kernel, property_list: properties };
        mutable_handle.put(buffer.expose(command)? as RawHandle);
    }
    Ok(sync_point)
}
