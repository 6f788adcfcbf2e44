//! What every entry point shares: containing panics, reporting errors, and decoding handles and pointers.

use gantry_runtime::error::contain_panic;
use gantry_runtime::handle::{self, Kind, Object};
use gantry_runtime::{Error, Result, require};
use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

/// Any `cl_` handle.
pub type RawHandle = *mut c_void;

/// Runs the body of the entry point `call`. The context of `subject`, if it has one, hears of any error.
pub fn boundary(call: &str, subject: RawHandle, body: impl FnOnce() -> Result<()>) -> cl_int {
    contain_panic(body).map_or_else(|error| explain(call, subject, &error), |()| CL_SUCCESS)
}

/// As [`boundary`], for an entry point that returns a pointer and has an `errcode_ret`.
pub fn creating(
    call: &str,
    subject: RawHandle,
    code: Out<cl_int>,
    body: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    let mut created = std::ptr::null_mut();
    code.put(boundary(call, subject, || body().map(|pointer| created = pointer)));
    created
}

#[cold]
fn explain(call: &str, subject: RawHandle, error: &Error) -> cl_int {
    let subject = handle::find_any(subject.addr());
    gantry_runtime::context::report(subject.as_ref().and_then(|subject| subject.owner()), call, error);
    error.code() as cl_int
}

/// The object that the argument called `name` stands for.
pub fn find<T: Kind>(handle: RawHandle, name: &str) -> Result<Arc<T>> {
    handle::find(handle.addr(), name)
}

/// Gives the application a reference.
pub fn publish(object: Arc<dyn Object>) -> RawHandle {
    handle::retain(object) as RawHandle
}

/// The handle of an object, without a new reference.
pub fn handle_of(object: &Arc<impl Object>) -> RawHandle {
    object.handle().address() as RawHandle
}

pub fn retain<T: Kind>(call: &str, handle: RawHandle) -> cl_int {
    boundary(call, handle, || find::<T>(handle, "the handle").map(|object| _ = publish(object)))
}

pub fn release<T: Kind>(call: &str, handle: RawHandle) -> cl_int {
    boundary(call, handle, || handle::release(find::<T>(handle, "the handle")?))
}

/// An optional place for a result.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// # Safety
    /// `place` must be null or writable.
    pub unsafe fn new(place: *mut T) -> Self {
        Self(place)
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn put(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: `new` was promised this.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// An optional array for results, and an optional place for their number.
pub struct OutList<T> {
    items: *mut T,
    capacity: usize,
    count: Out<cl_uint>,
}

impl<T> OutList<T> {
    /// # Safety
    /// Each pointer must be null or writable, `items` for `capacity` elements.
    pub unsafe fn new(capacity: cl_uint, items: *mut T, count: *mut cl_uint) -> Self {
        Self { items, capacity: capacity as usize, count: Out(count) }
    }

    /// The checks of the calls that enumerate, which may return only part of their list.
    pub fn check_usable(&self) -> Result<()> {
        require!(
            self.items.is_null() || self.capacity > 0,
            InvalidValue,
            "num_entries is zero, and the list is not NULL"
        );
        require!(
            !self.items.is_null() || self.count.is_wanted(),
            InvalidValue,
            "the list and its count are both NULL"
        );
        Ok(())
    }

    pub fn put_count(&self, count: usize) {
        self.count.put(count as cl_uint);
    }

    /// Reports the number of items, and calls `make` for them only if the application wants them.
    pub fn put(&self, count: usize, make: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
        if !self.items.is_null() {
            let capacity = self.capacity;
            require!(
                count <= capacity,
                InvalidValue,
                "the list has room for {capacity} entries, and there are {count}"
            );
            for (index, item) in make()?.into_iter().take(count).enumerate() {
                // SAFETY: the index is below the capacity.
                unsafe { self.items.add(index).write_unaligned(item) };
            }
        }
        self.put_count(count);
        Ok(())
    }
}

/// An array that may be absent, in which case its count must be zero.
///
/// # Safety
/// `items` must be null or hold `count` elements.
pub unsafe fn optional_list<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    require!(
        items.is_null() == (count == 0),
        InvalidValue,
        "{name} must be NULL exactly when its count is zero"
    );
    require!(
        count <= isize::MAX as usize / size_of::<T>(),
        InvalidValue,
        "{name} cannot have {count} elements"
    );
    // SAFETY: the caller promises the elements.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } })
}

/// # Safety
/// `items` must be null or hold `count` elements.
pub unsafe fn list<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    require!(!items.is_null(), InvalidValue, "{name} is NULL");
    require!(count > 0, InvalidValue, "{name} is empty");
    // SAFETY: the caller promises the same.
    unsafe { optional_list(items, count, name) }
}

/// # Safety
/// `value` must be null or readable.
pub unsafe fn required<T: Copy>(value: *const T, name: &str) -> Result<T> {
    require!(!value.is_null(), InvalidValue, "{name} is NULL");
    // SAFETY: the caller promises it.
    Ok(unsafe { value.read_unaligned() })
}

/// The bytes of a C string, or none for null.
///
/// # Safety
/// `text` must be null or end with a NUL.
pub unsafe fn c_text<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller promises it.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// A list of names and values with its closing zero, or nothing for null.
///
/// # Safety
/// `list` must be null, or hold pairs up to a name of zero.
pub unsafe fn property_list<T: Copy + Default + PartialEq>(list: *const T) -> Vec<T> {
    if list.is_null() {
        return Vec::new();
    }
    let mut end = 0;
    // SAFETY: the caller promises every name up to the zero.
    unsafe {
        while *list.add(end) != T::default() {
            end += 2;
        }
        std::slice::from_raw_parts(list, end + 1).to_vec()
    }
}

/// The pairs of a [`property_list`]. A name that occurs twice earns the code `repeated`.
pub fn property_pairs<T: Copy + PartialEq>(list: &[T], repeated: gantry_runtime::Code) -> Result<&[[T; 2]]> {
    let (pairs, _) = list.as_chunks::<2>();
    let repeats = |index: usize| pairs[..index].iter().any(|earlier| earlier[0] == pairs[index][0]);
    if (0..pairs.len()).any(repeats) {
        return Err(repeated.because("properties has the same name twice"));
    }
    Ok(pairs)
}

/// A pointer of the application's that the driver only hands back to it, perhaps on another thread.
#[derive(Clone, Copy)]
pub struct Opaque(usize);

impl Opaque {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn get(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

/// A callback that the application need not give.
pub fn check_callback<F>(callback: &Option<F>, user_data: *mut c_void) -> Result<()> {
    require!(
        callback.is_some() || user_data.is_null(),
        InvalidValue,
        "pfn_notify is NULL, and user_data is not"
    );
    Ok(())
}

pub fn required_callback<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| gantry_runtime::Code::InvalidValue.because("the callback is NULL"))
}

/// The type of destructor callbacks, and of those that announce the end of a build.
pub type HandleCallback = unsafe extern "C" fn(RawHandle, *mut c_void);

/// # Safety
/// `callback` must still be valid when the result is called.
pub unsafe fn destructor(
    callback: Option<HandleCallback>,
    handle: RawHandle,
    user_data: *mut c_void,
) -> Result<impl FnOnce() + Send> {
    let (callback, handle, user_data) =
        (required_callback(callback)?, Opaque::new(handle), Opaque::new(user_data));
    // SAFETY: the caller promises it.
    Ok(move || unsafe { callback(handle.get(), user_data.get()) })
}
