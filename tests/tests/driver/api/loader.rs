//! The driver beside other drivers, and under any loader. `LD_LIBRARY_PATH` chooses the loader.

use super::*;
use crate::stress::compile;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The library that holds an address.
fn library_of(address: usize) -> Option<PathBuf> {
    // SAFETY: `dladdr` takes any address, and on success gives a string that lasts as long as the library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut found) != 0)
            .then(|| CStr::from_ptr(found.dli_fname).to_str().unwrap().into())
    }
}

#[test]
fn both_drivers_work_in_either_order_and_after_another_copy_of_the_loader_is_closed() {
    let mock = compile("mock_gpu_driver", &["-shared", "-fPIC", "-Wl,-Bsymbolic"]);
    let list = compile("list_platforms", &["-lOpenCL", "-ldl"]);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("two-vendors");
    std::fs::create_dir_all(&folder).unwrap();
    let (loader, copy) = (library_of(api().clGetPlatformIDs.unwrap() as usize), folder.join("loader.so"));
    std::fs::copy(loader.unwrap(), &copy).unwrap();
    let ours = format!("{}: CPU", text!(clGetPlatformInfo(Rig::new().platform, CL_PLATFORM_NAME)));

    // Some loaders take the files in the folder's own order, so the files stay and their contents swap.
    for libraries in [[driver_path(), &mock], [&mock, driver_path()]] {
        for (name, library) in ["a.icd", "b.icd"].into_iter().zip(libraries) {
            std::fs::write(folder.join(name), format!("{}\n", library.display())).unwrap();
        }
        let output = Command::new(&list).arg(&copy).env("OCL_ICD_VENDORS", &folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let mut lines: Vec<_> = str::from_utf8(&output.stdout).unwrap().lines().collect();
        lines.sort_by_key(|line| *line == ours);
        assert_eq!(lines, ["Mock: no CPU", "Mock: no CPU", &ours, &ours]);
    }
}

#[test]
fn handles_lead_to_the_driver_s_own_functions_and_never_to_a_loader_s_data() {
    type SetData = extern "C" fn(cl_platform_id, *const c_void) -> cl_int;
    const ENTRIES: usize = size_of::<cl_icd::cl_icd_dispatch>() / size_of::<usize>();
    in_own_process(&[], || {
        let (earlier, loader_s_table) = (Rig::new(), [0usize; ENTRIES]);
        let name = c"clIcdSetPlatformDispatchDataKHR";
        // SAFETY: a handle starts with its table, and the extension gives the function this type.
        let set_data = unsafe {
            // Khronos's loader hides this function, so the driver is asked directly.
            let table = &**earlier.platform.cast::<*const cl_icd::cl_icd_dispatch>();
            let address = table.clGetExtensionFunctionAddress.unwrap()(name.as_ptr());
            std::mem::transmute::<*mut c_void, Option<SetData>>(address).unwrap()
        };
        assert_eq!(set_data(earlier.platform, loader_s_table.as_ptr().cast()), CL_SUCCESS);

        let later = Rig::new();
        for handle in [earlier.platform, earlier.device, earlier.queue.raw, later.context.raw] {
            // SAFETY: a handle has at least two words, of which the first points to a dispatch table.
            let (words, entries) =
                unsafe { (*handle.cast::<[usize; 2]>(), **handle.cast::<*const [usize; ENTRIES]>()) };
            assert!(!words.contains(&loader_s_table.as_ptr().addr()));
            // The tag that asks a loader to manage the table is no function's address.
            for entry in entries {
                assert_eq!(library_of(entry).as_deref(), Some(driver_path()), "{entry:#x}");
            }
        }
    });
}

#[test]
fn the_version_of_cl_khr_icd_promises_no_dispatch_by_the_loader() {
    let extensions =
        info!([u8; 68], clGetPlatformInfo(Rig::new().platform, CL_PLATFORM_EXTENSIONS_WITH_VERSION));
    let icd = extensions.unwrap().into_iter().find(|entry| entry[4..].starts_with(b"cl_khr_icd\0"));
    assert_eq!(icd.unwrap()[..4], make_version(1, 0, 0).to_ne_bytes());
}
