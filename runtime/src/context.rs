//! Contexts, and the reporting of errors to them.

use crate::callbacks::{self, Destructors};
use crate::handle::{Handle, Kind, Object};
use crate::memory::{AddressedBuffers, SharedMemory};
use crate::{Code, Device, Error, Result, require};
use std::io::Write;
use std::sync::{Arc, OnceLock};

pub type ErrorListener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    handle: Handle,
    pub devices: Vec<Arc<Device>>,
    /// As the application gave them.
    pub properties: Vec<isize>,
    pub shared_memory: SharedMemory,
    pub addressed_buffers: AddressedBuffers,
    listener: Option<ErrorListener>,
    destructors: Destructors,
}

impl Context {
    pub fn new(
        listed: Vec<Arc<Device>>,
        properties: Vec<isize>,
        listener: Option<ErrorListener>,
    ) -> Arc<Self> {
        let mut devices: Vec<Arc<Device>> = Vec::new();
        for device in listed {
            if !devices.iter().any(|earlier| Arc::ptr_eq(earlier, &device)) {
                devices.push(device);
            }
        }
        crate::leaks::watch();
        let (handle, shared_memory, addressed_buffers, destructors) = Default::default();
        Arc::new(Self {
            handle,
            devices,
            properties,
            shared_memory,
            addressed_buffers,
            listener,
            destructors,
        })
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let known = self.devices.iter().any(|own| device.is_within(own));
        require!(known, InvalidDevice, "the device is not one of the context's devices");
        Ok(())
    }

    /// Checks that an object, which a call names `argument`, belongs to this context.
    pub fn check_owns(&self, object: &impl Object, argument: &str) -> Result<()> {
        let owned = object.owner().is_some_and(|owner| std::ptr::eq(owner, self));
        require!(owned, InvalidContext, "{argument} belongs to another context");
        Ok(())
    }

    pub fn on_destruction(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.add(Box::new(callback));
    }

    /// Reports the failure of a command, from any thread.
    pub(crate) fn report_later(self: &Arc<Self>, command: &str, error: &Error) {
        let message = log_error(command, error);
        if self.listener.is_some() {
            let context = self.clone();
            callbacks::post(Box::new(move || context.tell(&message)));
        }
    }

    fn tell(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }
}

/// Explains the failure of a call to its context's listener, and on stderr under `GANTRY_LOG=errors`.
pub fn report(context: Option<&Context>, call: &str, error: &Error) {
    let message = log_error(call, error);
    if let Some(context) = context {
        context.tell(&message);
    }
}

fn log_error(source: &str, error: &Error) -> String {
    static LOGGING: OnceLock<bool> = OnceLock::new();
    let asked =
        || std::env::var("GANTRY_LOG").is_ok_and(|topics| topics.split(',').any(|topic| topic == "errors"));
    let message = format!("{source}: {error}");
    if *LOGGING.get_or_init(asked) {
        // A closed stderr is no reason to fail.
        let _ = std::io::stderr().write_all(format!("gantry: {message}\n").as_bytes());
    }
    message
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destructors.run(|| std::mem::take(&mut self.handle));
    }
}

impl Object for Context {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(self)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Context {
    const NOUN: &'static str = "context";
    const INVALID: Code = Code::InvalidContext;
}
