//! `gantry doctor`: asks the system's loader for its platforms, and retraces its steps if Gantry is missing.

use crate::driver::{self, ICD_FILE, SYSTEM_VENDORS};
use crate::{Error, Result, say};
use gantry_codegen::Cpu;
use gantry_jit::cache::Cache;
use std::ffi::{CStr, CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};

const LOADER: &str = "libOpenCL.so.1";
const INSTALL: &str = "run `sudo \"$(command -v gantry)\" install`";
const CL_PLATFORM_VERSION: u32 = 0x0901;
const CL_PLATFORM_NAME: u32 = 0x0902;

type GetPlatformIds = unsafe extern "C" fn(u32, *mut *mut c_void, *mut u32) -> i32;
type GetPlatformInfo = unsafe extern "C" fn(*mut c_void, u32, usize, *mut u8, *mut usize) -> i32;

struct Problem {
    cause: String,
    cure: String,
}

pub fn examine() -> Result {
    let cpu = Cpu::host();
    let tier = cpu
        .wide_register_bytes()
        .map_or("128-bit code".to_owned(), |bytes| format!("up to {}-bit code", bytes * 8));
    say(format!("processor  {} ({tier})", cpu.feature_names().collect::<Vec<_>>().join(" ")));
    say(format!("cache      {}", Cache::of_user().map_or("off".into(), |cache| cache.folder).display()));
    let problem = match platforms() {
        Err(reason) => Problem {
            cause: format!("there is no OpenCL loader: {reason}"),
            cure: "install one; on Debian or Ubuntu, run `sudo apt install ocl-icd-libopencl1`".to_owned(),
        },
        Ok(platforms) => {
            platforms.iter().for_each(|[name, version]| say(format!("platform   {name} ({version})")));
            if platforms.iter().any(|[name, _]| *name == driver::manifest("platform_name")) {
                say("The loader finds Gantry.");
                return Ok(());
            }
            diagnose()
        }
    };
    say(format!("The loader does not find Gantry.\ncause: {}\ncure:  {}", problem.cause, problem.cure));
    Err(Error::Negative)
}

fn diagnose() -> Problem {
    let variable =
        |name| Some((name, PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?)));
    let setting = variable("OCL_ICD_VENDORS").or_else(|| variable("OPENCL_VENDOR_PATH"));
    let folder = setting.as_ref().map_or(Path::new(SYSTEM_VENDORS), |(_, folder)| folder);
    let icd = folder.join(ICD_FILE);
    let (cause, cure) = match (std::fs::read_to_string(&icd), &setting) {
        (Err(reason), _) if reason.kind() == std::io::ErrorKind::PermissionDenied => (
            format!("this user may not read {}", icd.display()),
            "let every user read that file and the folders above it".to_owned(),
        ),
        (Err(_), Some((name, _))) => (
            format!("{name} sends the loader to {}, which has no {ICD_FILE}", folder.display()),
            match Path::new(SYSTEM_VENDORS).join(ICD_FILE).exists() {
                true => format!("unset {name}"),
                false => format!("unset {name} and {INSTALL}, or use `gantry run -- COMMAND`"),
            },
        ),
        (Err(_), None) => (
            format!("Gantry is not installed: there is no {}", icd.display()),
            format!("{INSTALL}, or use `gantry run -- COMMAND` without installing"),
        ),
        (Ok(library), _) => {
            match open(library.trim()).and_then(|handle| symbol(handle, c"clIcdGetPlatformIDsKHR")) {
                Err(reason) => (
                    format!("{} names a library that is no working driver: {reason}", icd.display()),
                    format!("install Gantry again: {INSTALL}, or give it the --prefix that you used before"),
                ),
                Ok(_) => (
                    format!("{} loads, but the loader passes it over", library.trim()),
                    "run `OCL_ICD_DEBUG=7 OCL_ICD_ENABLE_TRACE=1 gantry doctor` to see the loader's reasons"
                        .to_owned(),
                ),
            }
        }
    };
    Problem { cause, cure }
}

fn open(library: &str) -> std::result::Result<NonNull<c_void>, String> {
    let name = CString::new(library).map_err(|reason| reason.to_string())?;
    // SAFETY: the name is a C string, and names a library that any OpenCL program would load.
    checked(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) })
}

fn symbol(library: NonNull<c_void>, name: &CStr) -> std::result::Result<NonNull<c_void>, String> {
    // SAFETY: the handle came from `dlopen`, and is never closed.
    checked(unsafe { libc::dlsym(library.as_ptr(), name.as_ptr()) })
}

fn checked(result: *mut c_void) -> std::result::Result<NonNull<c_void>, String> {
    NonNull::new(result).ok_or_else(|| {
        // SAFETY: `dlerror` gives null, or a C string that lasts until the next call on this thread.
        let reason = unsafe { NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr())) };
        reason.unwrap_or_default().to_string_lossy().into_owned()
    })
}

/// The name and version of each platform.
fn platforms() -> std::result::Result<Vec<[String; 2]>, String> {
    let loader = open(LOADER)?;
    let functions = (symbol(loader, c"clGetPlatformIDs")?, symbol(loader, c"clGetPlatformInfo")?);
    // SAFETY: these are the signatures that OpenCL gives the two functions.
    let (get_ids, get_info) = unsafe {
        (
            std::mem::transmute::<NonNull<c_void>, GetPlatformIds>(functions.0),
            std::mem::transmute::<NonNull<c_void>, GetPlatformInfo>(functions.1),
        )
    };
    let (mut ids, mut count) = ([null_mut(); 64], 0);
    // SAFETY: the array has the stated length. Without platforms the call fails, and the count stays zero.
    unsafe { get_ids(ids.len() as u32, ids.as_mut_ptr(), &mut count) };
    let text = |id, key| {
        let mut bytes = [0; 1024];
        // SAFETY: the id came from the loader, and the array has the stated length.
        unsafe { get_info(id, key, bytes.len(), bytes.as_mut_ptr(), null_mut()) };
        CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
    };
    let describe = |id| [CL_PLATFORM_NAME, CL_PLATFORM_VERSION].map(|key| text(id, key));
    Ok(ids.into_iter().take(count as usize).map(describe).collect())
}
