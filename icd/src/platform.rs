//! The one platform.

use crate::manifest::{API_VERSION, ICD_SUFFIX, PLATFORM_NAME, version_text};
use crate::prelude::*;
use gantry_runtime::handle::{self, Handle, Kind};
use std::sync::OnceLock;

#[derive(Default)]
pub struct Platform(Handle);

impl Object for Platform {
    fn handle(&self) -> &Handle {
        &self.0
    }

    fn owner(&self) -> Option<&Context> {
        None
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Platform {
    const NOUN: &'static str = "platform";
    const INVALID: Code = Code::InvalidPlatform;
}

pub fn platform_handle() -> cl_platform_id {
    static PLATFORM: OnceLock<Opaque> = OnceLock::new();
    let create = || {
        handle::set_dispatch_table(crate::dispatch::table_address());
        Opaque::new(publish(Arc::new(Platform::default())))
    };
    PLATFORM.get_or_init(create).get()
}

pub fn check_platform(platform: cl_platform_id) -> Result<()> {
    find::<Platform>(platform, "platform").map(drop)
}

/// For the calls in which null means the default platform.
pub fn check_platform_or_null(platform: cl_platform_id) -> Result<()> {
    check_platform(if platform.is_null() { platform_handle() } else { platform })
}

pub fn extension_names() -> Answer {
    features::EXTENSIONS.iter().map(|extension| extension.name).collect::<Vec<_>>().join(" ").into()
}

pub fn with_versions(features: &[features::Feature]) -> Answer {
    Answer::list(features.iter().map(|feature| Answer::name_version(feature.name, feature.version)))
}

#[unsafe(export_name = "clIcdGetPlatformIDsKHR")]
pub unsafe extern "C" fn get_ids(
    capacity: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    let out = unsafe { OutList::new(capacity, platforms, count) };
    boundary("clGetPlatformIDs", null_mut(), || {
        out.check_usable()?;
        out.put(1, || Ok(vec![platform_handle()]))
    })
}

#[unsafe(export_name = "clGetPlatformInfo")]
pub unsafe extern "C" fn get_info(
    platform: cl_platform_id,
    key: cl_platform_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetPlatformInfo", platform, || {
        check_platform_or_null(platform)?;
        Ok(match key {
            CL_PLATFORM_PROFILE => "FULL_PROFILE".into(),
            CL_PLATFORM_VERSION => version_text().into(),
            CL_PLATFORM_NUMERIC_VERSION => API_VERSION.packed().into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => PLATFORM_NAME.into(),
            CL_PLATFORM_EXTENSIONS => extension_names(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => with_versions(features::EXTENSIONS),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            CL_PLATFORM_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => ICD_SUFFIX.into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub extern "C" fn unload_compiler(platform: cl_platform_id) -> cl_int {
    boundary("clUnloadPlatformCompiler", platform, || check_platform(platform))
}

pub extern "C" fn unload_any_compiler() -> cl_int {
    CL_SUCCESS
}

/// Keeps nothing: the data may not outlive its loader, and no loader reads it back from an untagged handle.
pub extern "C" fn set_dispatch_data(platform: cl_platform_id, _data: *mut c_void) -> cl_int {
    boundary("clIcdSetPlatformDispatchDataKHR", platform, || check_platform(platform))
}
