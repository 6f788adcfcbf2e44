//! The addresses by which an application names objects, and its counts of references to them.
//!
//! A handle is the address of a slot in a table that is never freed, so any value at all can be checked.
//! The slot owns the object while the application's count is above zero. After that the handle stays
//! usable for as long as the driver keeps the object alive, as `CL_KERNEL_PROGRAM` and callbacks need.
//! A freed slot rests before its next use, so that a stale handle earns an error.

use crate::sync::{Lock, PerProcess};
use crate::{Code, Context, Error, Result};
use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

/// How many other slots are freed before one is used again.
const REST: usize = 4096;
/// The number of slots in the first chunk. Each later chunk doubles it.
const FIRST_CHUNK: usize = 256;

/// Anything that an application can hold.
pub trait Object: Any + Send + Sync {
    fn handle(&self) -> &Handle;

    /// The context that hears of errors in calls on this object.
    fn owner(&self) -> Option<&Context>;

    /// Its kind and size, in a few words.
    fn describe(&self) -> String;
}

/// The objects of one type of handle.
pub trait Kind: Object {
    const NOUN: &'static str;
    const INVALID: Code;
}

#[derive(Default)]
enum Holding {
    #[default]
    Nothing,
    Retained(Arc<dyn Object>, u32),
    Released(Weak<dyn Object>),
}

impl Holding {
    fn object(&self) -> Option<Arc<dyn Object>> {
        match self {
            Self::Nothing => None,
            Self::Retained(object, _) => Some(object.clone()),
            Self::Released(object) => object.upgrade(),
        }
    }
}

#[derive(Default)]
#[repr(C)]
struct Slot {
    /// The ICD loader reads this word.
    dispatch_table: AtomicUsize,
    holding: Lock<Holding>,
}

static CHUNKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
static SLOTS_MADE: AtomicUsize = AtomicUsize::new(0);
static RESTING: PerProcess<Lock<VecDeque<&'static Slot>>> = PerProcess::new();
static DISPATCH_TABLE: AtomicUsize = AtomicUsize::new(0);

fn chunks() -> impl Iterator<Item = &'static [Slot]> {
    CHUNKS.iter().map_while(|chunk| chunk.get().map(|slots| &**slots))
}

impl Slot {
    fn take() -> &'static Self {
        let mut resting = RESTING.get_or_init(Lock::default).lock();
        if resting.len() > REST
            && let Some(slot) = resting.pop_front()
        {
            return slot;
        }
        let position = SLOTS_MADE.fetch_add(1, Ordering::Relaxed) + FIRST_CHUNK;
        let length = 1 << position.ilog2();
        let chunk = &CHUNKS[(length / FIRST_CHUNK).ilog2() as usize];
        let slot = &chunk.get_or_init(|| (0..length).map(|_| Self::default()).collect())[position - length];
        slot.dispatch_table.store(DISPATCH_TABLE.load(Ordering::Relaxed), Ordering::Relaxed);
        slot
    }

    fn at(address: usize) -> Option<&'static Self> {
        chunks().find_map(|slots| {
            let offset = address.wrapping_sub(slots.as_ptr().addr());
            slots.get(offset / size_of::<Self>()).filter(|_| offset.is_multiple_of(size_of::<Self>()))
        })
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

/// Sets the word with which every handle starts.
pub fn set_dispatch_table(address: usize) {
    DISPATCH_TABLE.store(address, Ordering::Relaxed);
    chunks().flatten().for_each(|slot| slot.dispatch_table.store(address, Ordering::Relaxed));
}

/// An object's claim on a slot. It is made when the application first sees the object.
#[derive(Default)]
pub struct Handle(OnceLock<&'static Slot>);

impl Handle {
    /// Zero for an object that the application has not seen.
    pub fn address(&self) -> usize {
        self.0.get().map_or(0, |slot| slot.address())
    }

    /// The application's references.
    pub fn references(&self) -> u32 {
        self.0.get().map_or(0, |slot| match *slot.holding.lock() {
            Holding::Retained(_, count) => count,
            _ => 0,
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(slot) = self.0.take() {
            *slot.holding.lock() = Holding::Nothing;
            RESTING.get_or_init(Lock::default).lock().push_back(slot);
        }
    }
}

/// Gives the application one more reference to `object`, and returns the handle.
pub fn retain(object: Arc<dyn Object>) -> usize {
    let slot = *object.handle().0.get_or_init(Slot::take);
    match &mut *slot.holding.lock() {
        Holding::Retained(_, count) => *count = count.saturating_add(1),
        other => *other = Holding::Retained(object, 1),
    }
    slot.address()
}

/// Takes one of the application's references away.
pub fn release<T: Kind>(object: Arc<T>) -> Result<()> {
    let mut holding = object.handle().0.get().map(|slot| slot.holding.lock());
    match holding.as_deref_mut() {
        Some(Holding::Retained(_, count @ 2..)) => *count -= 1,
        // `object` outlives the lock, so no destructor runs under it.
        Some(last @ Holding::Retained(..)) => *last = Holding::Released(Arc::<T>::downgrade(&object)),
        _ => return Err(T::INVALID.because(format!("the {} has no reference left to release", T::NOUN))),
    }
    Ok(())
}

pub fn find_any(address: usize) -> Option<Arc<dyn Object>> {
    Slot::at(address)?.holding.lock().object()
}

/// The object that a handle names. `argument` is the handle's name in an error.
pub fn find<T: Kind>(address: usize, argument: &str) -> Result<Arc<T>> {
    let object = find_any(address).map(|object| object as Arc<dyn Any + Send + Sync>);
    object.and_then(|object| object.downcast().ok()).ok_or_else(|| invalid::<T>(address, argument))
}

#[cold]
fn invalid<T: Kind>(address: usize, argument: &str) -> Error {
    let fault = match (Slot::at(address), find_any(address)) {
        (_, Some(other)) => format!("names another kind of object ({})", other.describe()),
        (Some(_), None) => "has been released".to_owned(),
        (None, _) if address == 0 => "is NULL".to_owned(),
        (None, _) => "is not one of this driver's handles".to_owned(),
    };
    T::INVALID.because(format!("{argument} must be a valid {}, but it {fault}", T::NOUN))
}

/// Every object to which the application holds a reference.
pub fn retained() -> Vec<Arc<dyn Object>> {
    let held = |slot: &Slot| match &*slot.holding.lock() {
        Holding::Retained(object, _) => Some(object.clone()),
        _ => None,
    };
    chunks().flatten().filter_map(held).collect()
}
