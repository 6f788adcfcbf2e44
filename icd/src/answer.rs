//! The replies of the `clGet...Info` calls.

use crate::boundary::{Out, RawHandle, boundary};
use gantry_runtime::compiler::features::Version;
use gantry_runtime::{Code, Error, Result, require};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_int, cl_uint};
use smallvec::SmallVec;
use std::ffi::c_void;

/// The bytes of a reply. The Rust type that it is made from decides the C type.
#[derive(Default)]
pub struct Answer(SmallVec<[u8; 32]>);

macro_rules! answer_from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Answer {
            fn from(value: $integer) -> Self {
                Self::bytes(&value.to_ne_bytes())
            }
        }
    )*};
}
answer_from_integers!(i32, u32, u64, isize, usize);

impl From<bool> for Answer {
    fn from(value: bool) -> Self {
        cl_uint::from(value).into()
    }
}

impl From<*mut c_void> for Answer {
    fn from(value: *mut c_void) -> Self {
        value.addr().into()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::text(text.as_bytes())
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Answer {
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }

    /// Adds the closing NUL.
    pub fn text(text: &[u8]) -> Self {
        let mut answer = Self::bytes(text);
        answer.0.push(0);
        answer
    }

    pub fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// A `cl_name_version`.
    pub fn name_version(name: &str, version: Version) -> Self {
        let mut answer = Self::from(version.packed());
        answer.0.extend(name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        answer
    }
}

/// Where the application wants a reply.
pub struct Question {
    capacity: usize,
    value: *mut c_void,
    size: Out<usize>,
}

impl Question {
    /// # Safety
    /// Each pointer must be null or writable, `value` for `capacity` bytes.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size: *mut usize) -> Self {
        // SAFETY: the caller promises it.
        Self { capacity, value, size: unsafe { Out::new(size) } }
    }

    /// Runs the body of the entry point `call`, as [`boundary`] does, and writes its answer.
    pub fn answer(&self, call: &str, subject: RawHandle, body: impl FnOnce() -> Result<Answer>) -> cl_int {
        boundary(call, subject, || {
            let Answer(bytes) = body()?;
            if !self.value.is_null() {
                self.check_room(bytes.len())?;
                // SAFETY: the place has room, and is not the driver's own.
                unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), self.value.cast(), bytes.len()) };
            }
            self.size.put(bytes.len());
            Ok(())
        })
    }

    pub fn check_room(&self, size: usize) -> Result<()> {
        let capacity = self.capacity;
        require!(
            size <= capacity,
            InvalidValue,
            "param_value_size is {capacity}, and the value has {size} bytes"
        );
        Ok(())
    }
}

pub fn unknown_key(key: cl_uint) -> Error {
    Code::InvalidValue.because(format!("param_name {key:#x} is not one that this call answers"))
}
