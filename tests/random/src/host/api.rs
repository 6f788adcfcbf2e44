//! Calls into the system's ICD loader. It is opened at run time, so that building the workspace does not need it.

use crate::trial::{Failure, Fault};
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::CStr;
use std::sync::OnceLock;

/// The loader's function of this name. `field` gives its type.
pub fn look_up<F>(name: &[u8], _field: fn(&cl_icd_dispatch) -> Option<F>) -> F {
    static LOADER: OnceLock<usize> = OnceLock::new();
    let name = CStr::from_bytes_with_nul(name).expect("a name must end with NUL");
    // SAFETY: both names are C strings, and the table's field has the type of the function of its name.
    unsafe {
        let loader =
            *LOADER.get_or_init(|| libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_NOW) as usize);
        let function = libc::dlsym(loader as *mut _, name.as_ptr());
        assert!(!function.is_null(), "no OpenCL loader with {name:?} is installed");
        std::mem::transmute_copy(&function)
    }
}

pub fn check(code: i32, name: &str) -> Result<(), Failure> {
    if code == 0 {
        Ok(())
    } else {
        Err(Failure { fault: Fault::Refused, detail: format!("{name} gave {code}") })
    }
}

/// Calls an entry point. The caller answers for the pointers that it passes.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        $crate::host::api::look_up(concat!(stringify!($name), "\0").as_bytes(), |table| table.$name)($($argument),*)
    };
}

/// For an entry point that returns a code.
macro_rules! attempt {
    ($name:ident($($argument:expr),*)) => {
        $crate::host::api::check(call!($name($($argument),*)), stringify!($name))
    };
}

/// For an entry point whose last argument, which is left out, is `errcode_ret`.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut code = 0;
        let created = call!($name($($argument,)* &mut code));
        $crate::host::api::check(code, stringify!($name)).map(|()| created)
    }};
}
