//! `cl_khr_command_buffer_mutable_dispatch`: changing and querying recorded launches.

use super::{is_mutable, property};
use crate::kernel::launch::decode_range;
use crate::kernel::{apply_argument, apply_exec_info};
use crate::prelude::*;
use gantry_runtime::command_buffer::{CommandBuffer, Dispatch, MutableCommand};
use gantry_runtime::jit::NdRange;
use gantry_runtime::kernel::Argument;
use std::collections::BTreeMap;

pub const ALL_FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

pub fn updatable_fields(properties: &[u64]) -> u64 {
    property(properties, CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR).unwrap_or(ALL_FIELDS)
}

fn check_fields(config: &cl_mutable_dispatch_config_khr, updatable: u64) -> Result<()> {
    let changes = [
        (!config.global_work_offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "global_work_offset"),
        (!config.global_work_size.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global_work_size"),
        (!config.local_work_size.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local_work_size"),
        (config.num_args > 0 || config.num_svm_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "an argument"),
        (config.num_exec_infos > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution information"),
    ];
    for (is_changed, field, name) in changes {
        require!(
            !is_changed || updatable & field != 0,
            InvalidOperation,
            "the command was not recorded to let {name} change"
        );
    }
    Ok(())
}

fn has_uniform_groups(range: &NdRange) -> bool {
    range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
}

/// # Safety
/// The pointers in `config` must be as the specification asks.
unsafe fn changed(
    old: &Dispatch,
    config: &cl_mutable_dispatch_config_khr,
    device: &Arc<Device>,
) -> Result<Dispatch> {
    let dimensions = old.range.dimensions;
    require!(
        [0, dimensions].contains(&config.work_dim),
        InvalidOperation,
        "work_dim is {}, and the command was recorded with {dimensions}",
        config.work_dim
    );
    let (offset, global, local) =
        (config.global_work_offset, config.global_work_size, config.local_work_size);
    let kernel = old.kernel.duplicate()?;
    // SAFETY: the caller promises each list, the values in it, and a size for each dimension.
    let given = unsafe {
        for argument in optional_list(config.arg_list, config.num_args as usize, "arg_list")? {
            apply_argument(&kernel, argument.arg_index as usize, argument.arg_size, argument.arg_value)?;
        }
        for argument in optional_list(config.arg_svm_list, config.num_svm_args as usize, "arg_svm_list")? {
            kernel.set_argument(
                argument.arg_index as usize,
                Argument::Pointer(argument.arg_value.expose_provenance()),
            )?;
        }
        for info in optional_list(config.exec_info_list, config.num_exec_infos as usize, "exec_info_list")? {
            apply_exec_info(&kernel, info.param_name, info.param_value_size, info.param_value)?;
        }
        decode_range(dimensions, offset, global, local)?
    };
    let range = NdRange {
        dimensions,
        offset: if offset.is_null() { old.range.offset } else { given.offset },
        global: if global.is_null() { old.range.global } else { given.global },
        local: given.local.or(old.range.local),
    };
    let dispatch = Dispatch::new(kernel, range, device, true)?;
    require!(
        has_uniform_groups(&range) == has_uniform_groups(&old.range),
        InvalidOperation,
        "the new sizes change whether all the work-groups are of one size"
    );
    Ok(dispatch)
}

pub unsafe extern "C" fn update(
    buffer: RawHandle,
    count: cl_uint,
    types: *const cl_uint,
    configs: *const *const cl_mutable_dispatch_config_khr,
) -> cl_int {
    boundary("clUpdateMutableCommandsKHR", buffer, || {
        let buffer = find::<CommandBuffer>(buffer, "command_buffer")?;
        buffer.check_finalized()?;
        require!(
            is_mutable(&buffer),
            InvalidOperation,
            "command_buffer was created without CL_COMMAND_BUFFER_MUTABLE_KHR"
        );
        // SAFETY: the application passes lists of this length.
        let (types, configs) = unsafe {
            (
                optional_list(types, count as usize, "config_types")?,
                optional_list(configs, count as usize, "configs")?,
            )
        };
        // Nothing takes effect until all are found valid.
        let mut changes = BTreeMap::<_, Arc<Dispatch>>::new();
        for (&kind, &config) in types.iter().zip(configs) {
            let is_known = kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
            require!(is_known, InvalidValue, "config_types holds {kind}, which is not a type of update");
            // SAFETY: the application passes a struct of this type.
            let config = unsafe { required(config, "one of configs") }?;
            let command = find::<MutableCommand>(config.command.cast(), "command")?;
            let recorded = buffer.dispatch(&command)?;
            check_fields(&config, updatable_fields(&command.property_list))?;
            let old = changes.get(&command.sync_point).unwrap_or(&recorded);
            // SAFETY: the application fills the struct as the specification asks.
            let new = unsafe { changed(old, &config, &buffer.queue.device) }?;
            changes.insert(command.sync_point, Arc::new(new));
        }
        buffer.update(changes);
        Ok(())
    })
}

pub unsafe extern "C" fn get_info(
    command: RawHandle,
    key: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetMutableCommandInfoKHR", command, || {
        let command = find::<MutableCommand>(command, "command")?;
        let Some(buffer) = command.buffer.upgrade() else {
            refuse!(InvalidMutableCommandKhr, "the command buffer of command has been released");
        };
        let range = buffer.dispatch(&command)?.range;
        let sizes = |sizes: [u64; 3]| {
            Answer::list(sizes[..range.dimensions as usize].iter().map(|&size| size as usize))
        };
        Ok(match key {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => handle_of(&buffer.queue).into(),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => handle_of(&buffer).into(),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Answer::list(command.property_list.iter().copied()),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => handle_of(&command.kernel).into(),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => range.dimensions.into(),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(range.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(range.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(range.local.unwrap_or_default()),
            _ => return Err(unknown_key(key)),
        })
    })
}
