//! Entry points of features that the device lacks. The loader calls them without looking, so each needs a
//! function that refuses.

use crate::prelude::*;

/// Puts a refusal in each named entry of a dispatch table. A name in brackets returns a pointer, and has one
/// `_` for each parameter between its first and its `errcode_ret`.
///
/// Every parameter is an integer or a pointer, and the caller removes them, so a function that declares
/// fewer or wider ones than the specification has the same ABI.
macro_rules! refuse_entries {
    ($table:ident, $code:ident, $reason:literal: $($entry:tt)*) => {
        $(refuse_entries!(@one $table, $code, $reason, $entry);)*
    };
    (@one $table:ident, $code:ident, $reason:literal, [$name:ident $($skipped:tt)*]) => {{
        unsafe extern "C" fn refusal(subject: RawHandle, $($skipped: usize,)* code: *mut cl_int) -> RawHandle {
            // SAFETY: the application passes a place for the code.
            creating(stringify!($name), subject, unsafe { Out::new(code) }, || Err(Code::$code.because($reason)))
        }
        refuse_entries!(@store $table, $name, refusal);
    }};
    (@one $table:ident, $code:ident, $reason:literal, $name:ident) => {{
        extern "C" fn refusal(subject: RawHandle) -> cl_int {
            boundary(stringify!($name), subject, || Err(Code::$code.because($reason)))
        }
        refuse_entries!(@store $table, $name, refusal);
    }};
    (@store $table:ident, $name:ident, $function:ident) => {
        // SAFETY: every entry is one pointer to a function, and this one has the right ABI.
        unsafe { (&raw mut $table.entries.$name).cast::<*const ()>().write($function as *const ()) };
        $table.names.push((stringify!($name), $function as *const () as usize));
    };
}

pub fn add_refusals(table: &mut crate::dispatch::Table) {
    refuse_entries!(table, InvalidOperation, "the device has no pipes": [clCreatePipe _ _ _ _]);
    refuse_entries!(table, InvalidMemObject, "the device has no pipes": clGetPipeInfo);
    refuse_entries!(table, InvalidOperation, "the device has no on-device queues": clSetDefaultDeviceCommandQueue);
    refuse_entries!(table, InvalidOperation, "programs have no release callbacks": clSetProgramReleaseCallback);
    refuse_entries!(table, InvalidOperation, "cl_ext_device_fission is not supported; use clCreateSubDevices":
        clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT);
    refuse_entries!(table, InvalidOperation, "the device shares nothing with graphics APIs":
        [clCreateFromGLBuffer _ _] [clCreateFromGLRenderbuffer _ _] [clCreateFromGLTexture _ _ _ _]
        [clCreateFromGLTexture2D _ _ _ _] [clCreateFromGLTexture3D _ _ _ _] [clCreateEventFromGLsyncKHR _]
        clGetGLObjectInfo clGetGLTextureInfo clGetGLContextInfoKHR
        clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        [clCreateFromEGLImageKHR _ _ _ _] [clCreateEventFromEGLSyncKHR _ _]
        clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR
        [clCreateFromD3D10BufferKHR _ _] [clCreateFromD3D10Texture2DKHR _ _ _] [clCreateFromD3D10Texture3DKHR _ _ _]
        clGetDeviceIDsFromD3D10KHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
        [clCreateFromD3D11BufferKHR _ _] [clCreateFromD3D11Texture2DKHR _ _ _] [clCreateFromD3D11Texture3DKHR _ _ _]
        clGetDeviceIDsFromD3D11KHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        [clCreateFromDX9MediaSurfaceKHR _ _ _ _] clGetDeviceIDsFromDX9MediaAdapterKHR
        clEnqueueAcquireDX9MediaSurfacesKHR clEnqueueReleaseDX9MediaSurfacesKHR);
}
