//! The one table of what works. Device queries and the predefined macros of kernels both come from it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: 0 }
    }

    /// As a `cl_version`.
    pub const fn packed(self) -> u32 {
        self.major << 22 | self.minor << 12 | self.patch
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    pub version: Version,
}

const fn feature(name: &'static str, major: u32, minor: u32) -> Feature {
    Feature { name, version: Version::new(major, minor) }
}

/// An extension before its version 1, whose interface may change with each patch.
const fn draft(name: &'static str, minor: u32, patch: u32) -> Feature {
    Feature { name, version: Version { major: 0, minor, patch } }
}

/// The version of the platform and the device. A test keeps `vendor-icd.json` equal to it.
pub const OPENCL_VERSION: Version = Version::new(3, 1);

/// The versions of OpenCL C that work in full, oldest first.
pub const LANGUAGE_VERSIONS: &[Version] =
    &[Version::new(1, 0), Version::new(1, 1), Version::new(1, 2), Version::new(3, 0), Version::new(3, 1)];

pub const SPIRV_VERSIONS: &[Version] = &[
    Version::new(1, 0),
    Version::new(1, 1),
    Version::new(1, 2),
    Version::new(1, 3),
    Version::new(1, 4),
    Version::new(1, 5),
    Version::new(1, 6),
];

/// The device's extensions. Each is also a macro in kernels.
pub const EXTENSIONS: &[Feature] = &[
    Feature { name: "cl_ext_buffer_device_address", version: Version { major: 1, minor: 0, patch: 2 } },
    feature("cl_ext_float_atomics", 1, 0),
    feature("cl_intel_required_subgroup_size", 1, 0),
    feature("cl_intel_spirv_subgroups", 1, 0),
    feature("cl_intel_subgroup_local_block_io", 1, 0),
    feature("cl_intel_subgroups", 1, 0),
    feature("cl_intel_subgroups_char", 1, 0),
    feature("cl_intel_subgroups_long", 1, 0),
    feature("cl_intel_subgroups_short", 1, 0),
    feature("cl_intel_unified_shared_memory", 1, 2),
    feature("cl_khr_3d_image_writes", 1, 0),
    feature("cl_khr_byte_addressable_store", 1, 0),
    draft("cl_khr_command_buffer", 9, 8),
    draft("cl_khr_command_buffer_mutable_dispatch", 9, 5),
    feature("cl_khr_create_command_queue", 1, 0),
    feature("cl_khr_depth_images", 1, 0),
    feature("cl_khr_device_uuid", 1, 0),
    feature("cl_khr_expect_assume", 1, 0),
    feature("cl_khr_extended_async_copies", 1, 0),
    feature("cl_khr_extended_bit_ops", 1, 0),
    feature("cl_khr_extended_versioning", 1, 0),
    feature("cl_khr_fp16", 1, 0),
    feature("cl_khr_fp64", 1, 0),
    feature("cl_khr_global_int32_base_atomics", 1, 0),
    feature("cl_khr_global_int32_extended_atomics", 1, 0),
    feature("cl_khr_icd", 1, 0),
    feature("cl_khr_il_program", 1, 0),
    feature("cl_khr_image2d_from_buffer", 1, 0),
    feature("cl_khr_int64_base_atomics", 1, 0),
    feature("cl_khr_int64_extended_atomics", 1, 0),
    feature("cl_khr_integer_dot_product", 2, 0),
    feature("cl_khr_kernel_clock", 1, 0),
    feature("cl_khr_local_int32_base_atomics", 1, 0),
    feature("cl_khr_local_int32_extended_atomics", 1, 0),
    feature("cl_khr_priority_hints", 1, 0),
    feature("cl_khr_semaphore", 1, 0),
    feature("cl_khr_spirv_linkonce_odr", 1, 0),
    feature("cl_khr_spirv_no_integer_wrap_decoration", 1, 0),
    feature("cl_khr_spirv_queries", 1, 0),
    feature("cl_khr_subgroup_ballot", 1, 0),
    feature("cl_khr_subgroup_clustered_reduce", 1, 0),
    feature("cl_khr_subgroup_extended_types", 1, 0),
    feature("cl_khr_subgroup_non_uniform_arithmetic", 1, 0),
    feature("cl_khr_subgroup_non_uniform_vote", 1, 0),
    feature("cl_khr_subgroup_rotate", 1, 0),
    feature("cl_khr_subgroup_shuffle", 1, 0),
    feature("cl_khr_subgroup_shuffle_relative", 1, 0),
    feature("cl_khr_subgroups", 1, 0),
    feature("cl_khr_suggested_local_work_size", 1, 0),
    feature("cl_khr_throttle_hints", 1, 0),
];

/// Extensions that kernels see, as macros and in the SPIR-V queries, but that the device does not list. Khronos's
/// test suite fails a device that lists a `cl_khr_` name which it does not know.
pub const UNLISTED_EXTENSIONS: &[Feature] = &[feature("cl_khr_work_group_uniform_arithmetic", 1, 0)];

/// The optional features of OpenCL C 3.0 and later. Each is also a macro in such kernels.
pub const LANGUAGE_FEATURES: &[Feature] = &[
    feature("__opencl_c_3d_image_writes", 3, 0),
    feature("__opencl_c_atomic_order_acq_rel", 3, 0),
    feature("__opencl_c_atomic_order_seq_cst", 3, 0),
    feature("__opencl_c_atomic_scope_all_devices", 3, 0),
    feature("__opencl_c_atomic_scope_device", 3, 0),
    feature("__opencl_c_ext_fp16_global_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp16_global_atomic_load_store", 3, 0),
    feature("__opencl_c_ext_fp16_global_atomic_min_max", 3, 0),
    feature("__opencl_c_ext_fp16_local_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp16_local_atomic_load_store", 3, 0),
    feature("__opencl_c_ext_fp16_local_atomic_min_max", 3, 0),
    feature("__opencl_c_ext_fp32_global_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp32_global_atomic_min_max", 3, 0),
    feature("__opencl_c_ext_fp32_local_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp32_local_atomic_min_max", 3, 0),
    feature("__opencl_c_ext_fp64_global_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp64_global_atomic_min_max", 3, 0),
    feature("__opencl_c_ext_fp64_local_atomic_add", 3, 0),
    feature("__opencl_c_ext_fp64_local_atomic_min_max", 3, 0),
    feature("__opencl_c_fp64", 3, 0),
    feature("__opencl_c_generic_address_space", 3, 0),
    feature("__opencl_c_images", 3, 0),
    feature("__opencl_c_int64", 3, 0),
    feature("__opencl_c_integer_dot_product_input_4x8bit", 3, 0),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed", 3, 0),
    feature("__opencl_c_kernel_clock_scope_device", 3, 0),
    feature("__opencl_c_kernel_clock_scope_sub_group", 3, 0),
    feature("__opencl_c_kernel_clock_scope_work_group", 3, 0),
    feature("__opencl_c_read_write_images", 3, 0),
    feature("__opencl_c_program_scope_global_variables", 3, 0),
    feature("__opencl_c_subgroups", 3, 0),
    feature("__opencl_c_work_group_collective_functions", 3, 0),
];

/// Whether an extension or an optional feature of the language works.
pub fn has(name: &str) -> bool {
    EXTENSIONS.iter().chain(UNLISTED_EXTENSIONS).chain(LANGUAGE_FEATURES).any(|feature| feature.name == name)
}

/// The answers to the device's SPIR-V queries.
pub fn spirv_support() -> gantry_spirv::Support {
    gantry_spirv::support(has)
}
