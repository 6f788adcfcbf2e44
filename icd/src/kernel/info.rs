//! Queries about kernels, their arguments, and their work-groups and sub-groups.

use crate::prelude::*;
use gantry_runtime::compiler::{ImageAccess, ParamKind, Space};
use gantry_runtime::jit::KernelCode;
use limits::MAX_GROUP_SIZE;

pub unsafe extern "C" fn get_info(
    kernel: cl_kernel,
    key: cl_kernel_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetKernelInfo", kernel, || {
        let kernel = find::<Kernel>(kernel, "kernel")?;
        Ok(match key {
            CL_KERNEL_FUNCTION_NAME => kernel.name().into(),
            CL_KERNEL_NUM_ARGS => (kernel.code.info().params.len() as cl_uint).into(),
            CL_KERNEL_ATTRIBUTES => kernel.code.info().attributes.as_str().into(),
            CL_KERNEL_REFERENCE_COUNT => kernel.handle().references().into(),
            CL_KERNEL_CONTEXT => handle_of(&kernel.program.context).into(),
            CL_KERNEL_PROGRAM => handle_of(&kernel.program).into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub unsafe extern "C" fn get_argument_info(
    kernel: cl_kernel,
    index: cl_uint,
    key: cl_kernel_arg_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetKernelArgInfo", kernel, || {
        let kernel = find::<Kernel>(kernel, "kernel")?;
        let param = kernel.param(index as usize)?;
        Ok(match key {
            CL_KERNEL_ARG_NAME => param.name.as_str().into(),
            CL_KERNEL_ARG_TYPE_NAME => param.type_name.as_str().into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::from(match param.kind {
                ParamKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ParamKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParamKind::Pointer(_) | ParamKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::from(match param.kind {
                ParamKind::Image(_, ImageAccess::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                ParamKind::Image(_, ImageAccess::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ParamKind::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let qualifiers = [
                    (param.is_const, CL_KERNEL_ARG_TYPE_CONST),
                    (param.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                    (param.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                ];
                qualifiers
                    .into_iter()
                    .filter_map(|(has, bit)| has.then_some(cl_bitfield::from(bit)))
                    .sum::<cl_bitfield>()
                    .into()
            }
            _ => return Err(unknown_key(key)),
        })
    })
}

/// The device may be null if the kernel has only one.
fn find_with_device(kernel: cl_kernel, device: cl_device_id) -> Result<(Arc<Kernel>, Arc<Device>)> {
    let kernel = find::<Kernel>(kernel, "kernel")?;
    let device = match &kernel.program.devices[..] {
        [only] if device.is_null() => only.clone(),
        _ => find::<Device>(device, "device")?,
    };
    kernel.program.check_device(&device)?;
    Ok((kernel, device))
}

fn required_size(code: &KernelCode) -> Option<[usize; 3]> {
    code.info().required_group_size.map(|size| size.map(|length| length as usize))
}

pub unsafe extern "C" fn get_work_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    key: cl_kernel_work_group_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetKernelWorkGroupInfo", kernel, || {
        let (kernel, device) = find_with_device(kernel, device)?;
        let code = kernel.code_for(&device);
        Ok(match key {
            CL_KERNEL_WORK_GROUP_SIZE => MAX_GROUP_SIZE.into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Answer::list(required_size(&code).unwrap_or_default()),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits::GROUP_SIZE_MULTIPLE.into(),
            CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_memory_bytes(&device).into(),
            // Registers are allocated at launch, so only the memory of arrays and structs is known here.
            CL_KERNEL_PRIVATE_MEM_SIZE | CL_KERNEL_SPILL_MEM_SIZE_INTEL => code.private_memory_size().into(),
            CL_KERNEL_GLOBAL_WORK_SIZE => {
                refuse!(InvalidValue, "only a built-in kernel has a CL_KERNEL_GLOBAL_WORK_SIZE")
            }
            _ => return Err(unknown_key(key)),
        })
    })
}

/// The group size that gives `count` sub-groups, or zeros.
fn size_for_sub_groups(code: &KernelCode, count: usize) -> [usize; 3] {
    let sub_group_size = code.info().sub_group_size().into();
    let size = required_size(code).unwrap_or([count.saturating_mul(sub_group_size), 1, 1]);
    let items = size.into_iter().fold(1, usize::saturating_mul);
    if (1..=MAX_GROUP_SIZE).contains(&items) && items.div_ceil(sub_group_size) == count {
        size
    } else {
        [0; 3]
    }
}

pub unsafe extern "C" fn get_sub_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    key: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    const WORD: usize = size_of::<usize>();
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetKernelSubGroupInfo", kernel, || {
        let (kernel, device) = find_with_device(kernel, device)?;
        let code = kernel.code_for(&device);
        require!(features::has("__opencl_c_subgroups"), InvalidOperation, "the device has no sub-groups");
        let sub_group_size = usize::from(code.info().sub_group_size());
        let input_product = |most_words: usize| {
            let is_valid = input_size.is_multiple_of(WORD) && input_size <= most_words * WORD;
            require!(is_valid, InvalidValue, "input_value_size {input_size} does not suit param_name");
            // SAFETY: the application passes an input of this size.
            let words = unsafe { list(input.cast::<usize>(), input_size / WORD, "input_value") }?;
            Ok(words.iter().copied().fold(1, usize::saturating_mul))
        };
        Ok(match key {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => input_product(3).map(|_| sub_group_size)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => input_product(3)?.div_ceil(sub_group_size).into(),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let dimensions = if value.is_null() { 3 } else { (capacity / WORD).clamp(1, 3) };
                let size = size_for_sub_groups(&code, input_product(1)?);
                let fits = size[dimensions..].iter().all(|&length| length <= 1);
                Answer::list(size.into_iter().take(dimensions).map(|length| if fits { length } else { 0 }))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => (MAX_GROUP_SIZE / sub_group_size).into(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                code.info().required_sub_group_size.map_or(0, usize::from).into()
            }
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize.into(),
            _ => return Err(unknown_key(key)),
        })
    })
}
