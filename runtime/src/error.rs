//! Errors: the code that the specification names, and a sentence that says why.

use std::borrow::Cow;
use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each variant is the specification's name without `CL_`, and has its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    DeviceNotFound = -1,
    MemObjectAllocationFailure = -4,
    OutOfResources = -5,
    OutOfHostMemory = -6,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    ExecStatusErrorForEventsInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    DevicePartitionFailed = -18,
    KernelArgInfoNotAvailable = -19,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernelDefinition = -47,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidBufferSize = -61,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidDevicePartitionCount = -68,
    InvalidSpecId = -71,
    InvalidCommandBufferKhr = -1138,
    InvalidSyncPointWaitListKhr = -1139,
    InvalidMutableCommandKhr = -1141,
    InvalidSemaphoreKhr = -1142,
}

impl Code {
    #[cold]
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Error {
        Error(Box::new((self, reason.into())))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("CL")?;
        format!("{self:?}").chars().try_for_each(|letter| {
            let separator = if letter.is_ascii_uppercase() { "_" } else { "" };
            write!(out, "{separator}{}", letter.to_ascii_uppercase())
        })
    }
}

/// Boxed, so that a `Result<()>` fits a register.
#[derive(Clone, Debug)]
pub struct Error(Box<(Code, Cow<'static, str>)>);

impl Error {
    pub fn code(&self) -> Code {
        self.0.0
    }

    pub fn reason(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.code(), self.reason())
    }
}

/// Runs `body`, and turns a panic into an error.
pub fn contain_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Code::OutOfResources.because(format!("internal error in Gantry: {message}")))
    })
}

/// Returns an error with a [`Code`] and a formatted reason.
#[macro_export]
macro_rules! refuse {
    ($code:ident, $($reason:tt)+) => {
        return Err($crate::Code::$code.because(format!($($reason)+)))
    };
}

/// Returns an error unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $code:ident, $($reason:tt)+) => {
        if !$condition {
            $crate::refuse!($code, $($reason)+);
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_the_name_from_the_specification() {
        assert_eq!(Code::InvalidMemObject.because("why").to_string(), "CL_INVALID_MEM_OBJECT: why");
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let error = contain_panic::<()>(|| panic!("row {}", 3)).unwrap_err();
        assert_eq!(error.to_string(), "CL_OUT_OF_RESOURCES: internal error in Gantry: row 3");
    }
}
