//! `cl_ext_buffer_device_address`. A buffer never moves, and has one address on all devices.

use super::flags;
use crate::prelude::*;
use gantry_runtime::kernel::Argument;
use gantry_runtime::memory::Usage;

/// Of a buffer that has no parent.
pub fn buffer_usage(flags: cl_mem_flags, properties: Vec<cl_mem_properties>) -> Result<Usage> {
    let mut usage = flags::usage(flags, Vec::new())?;
    for &[name, value] in property_pairs(&properties, Code::InvalidProperty)? {
        require!(
            name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
            InvalidProperty,
            "the memory property {name:#x} is not supported"
        );
        require!(value <= 1, InvalidProperty, "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT is {value}, not a cl_bool");
        usage.is_addressed = value == 1;
    }
    Ok(Usage { properties, ..usage })
}

/// The answer to `CL_MEM_DEVICE_ADDRESS_EXT`.
pub fn addresses(memory: &Memory) -> Result<Answer> {
    let whole = memory.parent().map_or(memory, |(parent, _)| parent);
    require!(
        memory.image.is_none() && whole.usage.is_addressed,
        InvalidOperation,
        "memobj is not a buffer that was created with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
    );
    Ok(Answer::list(memory.context.devices.iter().map(|_| memory.address())))
}

pub extern "C" fn set_argument(kernel: cl_kernel, index: cl_uint, address: cl_ulong) -> cl_int {
    boundary("clSetKernelArgDevicePointerEXT", kernel, || {
        find::<Kernel>(kernel, "kernel")?
            .set_argument(index as usize, Argument::DeviceAddress(address as usize))
    })
}
