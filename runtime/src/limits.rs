//! The device's fixed limits.

pub const MAX_GROUP_SIZE: usize = gantry_jit::MAX_GROUP_SIZE as usize;
pub const MAX_SUB_GROUPS: usize = MAX_GROUP_SIZE / gantry_compiler::SUB_GROUP_SIZES[0] as usize;
/// Group sizes that are multiples of this leave no SIMD lane idle.
pub const GROUP_SIZE_MULTIPLE: usize = 64;
/// Programs size their tiles by it, so it stays within a second-level cache.
pub const LOCAL_MEMORY_BYTES: usize = 256 << 10;
pub const MAX_PARAMETER_BYTES: usize = 4096;
pub const MAX_CONSTANT_ARGUMENTS: usize = MAX_PARAMETER_BYTES / 8;
pub const MAX_CONSTANT_BUFFER_BYTES: usize = 4 << 20;
pub const MAX_GLOBAL_VARIABLE_BYTES: usize = 4 << 20;
pub const PRINTF_BUFFER_BYTES: usize = 16 << 20;
/// Of every buffer, in bytes. It is the size of a `long16`.
pub const BUFFER_ALIGNMENT: usize = 128;
