//! The variant of the language that the options and the device select.

use crate::{Options, Target};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// As `__OPENCL_C_VERSION__`.
    pub version: u32,
    pub has_generic_space: bool,
    pub has_global_variables: bool,
    pub single_precision_constants: bool,
    /// Whether `a * b + c` may be fused, until a pragma says otherwise.
    pub contracts: bool,
    pub relaxed_math: bool,
    pub finite_math: bool,
    pub uniform_groups: bool,
    pub debugging: gantry_ir::debug::Debugging,
    /// See [`Options::is_stored`].
    pub is_stored: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the device does not support OpenCL C {}.{}", .0 / 100, .0 / 10 % 10)]
pub struct UnsupportedVersion(u32);

impl Dialect {
    pub fn new(options: &Options, target: &Target) -> Result<Self, UnsupportedVersion> {
        let version = options.language_version();
        if version > target.version {
            return Err(UnsupportedVersion(version));
        }
        let has = |feature| version == 200 || version > 200 && target.features.contains(&feature);
        Ok(Self {
            version,
            has_generic_space: has("__opencl_c_generic_address_space"),
            has_global_variables: has("__opencl_c_program_scope_global_variables"),
            single_precision_constants: options.single_precision_constants,
            contracts: !options.contraction_disabled,
            relaxed_math: options.unsafe_math,
            finite_math: options.finite_math,
            uniform_groups: options.uniform_groups || version < 200,
            debugging: options.debugging(),
            is_stored: options.is_stored,
        })
    }
}
