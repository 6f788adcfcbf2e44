//! `cl_mem_flags` and `cl_map_flags`.

use crate::prelude::*;
use gantry_runtime::memory::{Access, Usage};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Of an object that has no parent.
pub fn usage(flags: cl_mem_flags, properties: Vec<cl_mem_properties>) -> Result<Usage> {
    require!(
        flags & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT) == 0,
        InvalidValue,
        "flags {flags:#x} has unknown bits"
    );
    let exclusive = [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    let conflicts = exclusive.iter().any(|group| (flags & group).count_ones() > 1);
    require!(!conflicts, InvalidValue, "flags {flags:#x} has bits that exclude each other");
    require!(
        properties.len() <= 1,
        InvalidProperty,
        "the memory property {:#x} is not supported",
        properties[0]
    );
    let unless = |reads: cl_mem_flags, writes: cl_mem_flags| Access {
        reads: flags & reads == 0,
        writes: flags & writes == 0,
    };
    Ok(Usage {
        by_kernels: unless(CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY),
        by_host: unless(
            CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
            CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
        ),
        is_addressed: false,
        flags: if flags == 0 { CL_MEM_READ_WRITE } else { flags },
        properties,
    })
}

/// Of an object that shares the bytes of `parent`. What `flags` leaves unsaid is inherited.
pub fn inherited_usage(
    flags: cl_mem_flags,
    properties: Vec<cl_mem_properties>,
    parent: &Usage,
) -> Result<Usage> {
    require!(
        flags & PLACEMENT == 0,
        InvalidValue,
        "flags names a kind of host memory, which only the parent can"
    );
    let inherit = |group: cl_mem_flags| if flags & group == 0 { parent.flags & group } else { 0 };
    let own = usage(flags | inherit(KERNEL_ACCESS) | inherit(HOST_ACCESS) | inherit(PLACEMENT), properties)?;
    let is_narrower = parent.by_kernels.allows(own.by_kernels) && parent.by_host.allows(own.by_host);
    require!(is_narrower, InvalidValue, "flags allows an access that the parent's flags forbid");
    Ok(own)
}

pub fn check_host_pointer(flags: cl_mem_flags, host: *mut c_void) -> Result<()> {
    require!(
        host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0),
        InvalidHostPtr,
        "host_ptr must be given exactly when flags has CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
    );
    Ok(())
}

pub fn map_access(flags: cl_map_flags) -> Result<Access> {
    let is_valid = flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    require!(is_valid, InvalidValue, "map_flags {flags:#x} is not valid");
    Ok(Access { reads: flags & CL_MAP_READ != 0, writes: flags & !CL_MAP_READ != 0 })
}

pub fn check_migration(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require!(flags & !known == 0, InvalidValue, "flags {flags:#x} has unknown bits");
    Ok(())
}
