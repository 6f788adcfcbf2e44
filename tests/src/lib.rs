//! Uses the driver as programs do, through the system's ICD loader.
//!
//! ```text
//! let rig = Rig::new();
//! let data = rig.buffer(&[1, 2, 3]);
//! rig.kernel("kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }").run(&[3], &[&data, &10]);
//! assert_eq!(data.read(), [11, 12, 13]);
//! ```
//!
//! [`cl!`], [`create!`] and [`info!`] reach every other entry point. The driver is built when the first
//! test needs it, unless `GANTRY_TEST_DRIVER` names a library.

mod loader;
mod process;
mod rig;

pub use loader::{api, driver_path, query, vendors_folder};
pub use opencl_sys::*;
pub use process::in_own_process;
pub use rig::{Argument, Buffer, Kernel, Local, Owned, Plain, Program, Rig};

/// Calls an entry point, as in `cl!(clFinish(queue))`. The test answers for the pointers that it passes.
#[macro_export]
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = $crate::api().$name.expect(concat!("the loader lacks ", stringify!($name)));
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe, clippy::undocumented_unsafe_blocks)]
        unsafe { function($($argument),*) }
    }};
}

/// As [`cl!`], and asserts that the call succeeds.
#[macro_export]
macro_rules! ok {
    ($name:ident($($argument:expr),* $(,)?)) => {
        assert_eq!($crate::cl!($name($($argument),*)), $crate::CL_SUCCESS, stringify!($name))
    };
}

/// Calls an entry point whose last argument, which is left out, is `errcode_ret`. Gives a `Result`.
#[macro_export]
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 1;
        let created = $crate::cl!($name($($argument,)* &mut code));
        if code == $crate::CL_SUCCESS { Ok(created) } else { Err(code) }
    }};
}

/// The elements of a query's answer, as in `info!(cl_uint, clGetDeviceInfo(device, key))`. Gives a `Result`.
#[macro_export]
macro_rules! info {
    ($element:ty, $name:ident($($argument:expr),*)) => {
        $crate::query::<$element>(|size, value, size_out| $crate::cl!($name($($argument,)* size, value, size_out)))
    };
}

/// The answer to a query whose type is a string, as in `text!(clGetDeviceInfo(device, key))`.
#[macro_export]
macro_rules! text {
    ($($call:tt)*) => {{
        let mut bytes = $crate::info!(u8, $($call)*).expect("the query failed");
        assert_eq!(bytes.pop(), Some(0), "a string must end with NUL");
        String::from_utf8_lossy(&bytes).into_owned()
    }};
}

/// As [`cl!`], for a function of an extension whose type `opencl-sys` calls `$type`.
#[macro_export]
macro_rules! extension {
    ($rig:expr, $type:ident($($argument:expr),* $(,)?)) => {{
        let name = std::ffi::CString::new(stringify!($type).trim_end_matches("_t")).expect("a NUL in the name");
        let address = $crate::cl!(clGetExtensionFunctionAddressForPlatform($rig.platform, name.as_ptr()));
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe, clippy::undocumented_unsafe_blocks)]
        unsafe {
            let function = std::mem::transmute::<*mut std::ffi::c_void, $crate::$type>(address);
            function.expect(concat!("the driver lacks ", stringify!($type)))($($argument),*)
        }
    }};
}
