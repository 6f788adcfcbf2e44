//! What a compilation starts from.

use crate::Options;

/// What the device supports. Each name is also a predefined macro.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// As `__OPENCL_VERSION__`: 300 or 310. It is also the newest language version.
    pub version: u32,
    /// Such as `cl_khr_fp64`.
    pub extensions: &'a [&'a str],
    /// Such as `__opencl_c_images`.
    pub features: &'a [&'a str],
}

impl Target<'static> {
    /// Every option that changes the language, for the built-in library and for tests.
    pub const COMPLETE: Self = Self {
        version: 310,
        extensions: &["cl_khr_fp16", "cl_khr_fp64"],
        features: &[
            "__opencl_c_fp64",
            "__opencl_c_generic_address_space",
            "__opencl_c_images",
            "__opencl_c_int64",
            "__opencl_c_program_scope_global_variables",
            "__opencl_c_read_write_images",
        ],
    };
}

/// A header that `clCompileProgram` supplies. It takes precedence over files.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a str,
    pub source: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The name in diagnostics and `__FILE__`. Quoted includes are also looked for beside it.
    pub name: &'a str,
    /// In UTF-8, UTF-16 or any encoding that extends ASCII, with any line endings.
    pub source: &'a [u8],
    pub options: &'a Options,
    pub headers: &'a [Header<'a>],
    pub target: Target<'a>,
}

/// What the module is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A whole program. It holds only the functions that its kernels reach.
    Program,
    /// One unit of a later link. It holds every function that another unit could call.
    Object,
    /// A unit of the built-in library: an object that may declare `local` variables at program scope.
    Library,
}
