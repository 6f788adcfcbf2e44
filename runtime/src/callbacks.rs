//! Runs the application's callbacks in order, on a thread of their own and under no lock.

use crate::host;
use crate::sync::{Lock, PerProcess};
use crossbeam_channel::Sender;
use std::cell::Cell;
use std::sync::OnceLock;

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

pub(crate) fn post(callback: Callback) {
    static THREAD: PerProcess<OnceLock<Option<Sender<Callback>>>> = PerProcess::new();
    let start = || {
        let (sender, receiver) = crossbeam_channel::unbounded::<Callback>();
        host::spawn("gantry-callback", move || receiver.iter().for_each(|callback| callback())).ok()?;
        Some(sender)
    };
    match THREAD.get_or_init(OnceLock::new).get_or_init(start) {
        Some(sender) => sender.send(callback).unwrap_or_else(|unsent| unsent.into_inner()()),
        None => callback(),
    }
}

thread_local! {
    static IN_COMMAND: Cell<bool> = const { Cell::new(false) };
}

/// Drops what a command owns. Any destructor callbacks go to the callback thread, since they might wait
/// for the very command that this thread is completing.
pub(crate) fn drop_in_command<T>(owned: T) {
    let outer = IN_COMMAND.replace(true);
    drop(owned);
    IN_COMMAND.set(outer);
}

/// What the application wants called when an object is gone.
#[derive(Default)]
pub(crate) struct Destructors(Lock<Vec<Callback>>);

impl Destructors {
    pub fn add(&self, callback: Callback) {
        self.0.lock().push(callback);
    }

    /// Calls them, newest first. What `remains` gives is dropped afterwards, so that the object's parent
    /// and context outlive the calls.
    pub fn run<T: Send + 'static>(&mut self, remains: impl FnOnce() -> T) {
        let callbacks = std::mem::take(self.0.get_mut());
        if callbacks.is_empty() {
            return;
        }
        let remains = remains();
        let run_all = move || {
            callbacks.into_iter().rev().for_each(|callback| callback());
            drop(remains);
        };
        if IN_COMMAND.get() { post(Box::new(run_all)) } else { run_all() }
    }
}
