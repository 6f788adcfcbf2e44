//! Builds and loads `reference.c`.

use super::values::Real;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

struct Library {
    find: unsafe extern "C" fn(*const c_char) -> *const c_void,
    error: unsafe extern "C" fn(*const c_void, f64, f64, f64, c_int, c_int) -> f64,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver/maths/reference.c");
    let built = format!("{}/reference-{}.so", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let status = Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
        .args(["-shared", "-fPIC", "-o", &built])
        .arg(source)
        .arg("-lm")
        .status();
    assert!(status.expect("cannot run cc").success(), "reference.c does not compile");
    let path = CString::new(built.as_str()).unwrap();
    // SAFETY: the library is the one just built, and `Library` has the types of its functions.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "cannot load {built}");
        std::fs::remove_file(&built).unwrap();
        let symbols =
            [c"find_reference", c"ulp_error"].map(|name: &CStr| libc::dlsym(library, name.as_ptr()));
        Library { find: std::mem::transmute_copy(&symbols[0]), error: std::mem::transmute_copy(&symbols[1]) }
    }
});

pub struct Reference(*const c_void);

impl Reference {
    pub fn named(name: &str) -> Self {
        let c_name = CString::new(name).unwrap();
        // SAFETY: the name ends with a NUL.
        let function = unsafe { (LIBRARY.find)(c_name.as_ptr()) };
        assert!(!function.is_null(), "reference.c lacks {name}");
        Self(function)
    }

    pub fn ulp_error<T: Real>(&self, x: f64, y: f64, actual: T) -> f64 {
        // SAFETY: the pointer came from `find`.
        unsafe { (LIBRARY.error)(self.0, x, y, actual.widen(), T::BITS, T::MAX_EXPONENT) }
    }
}
