//! The arguments that all `clEnqueue...` calls have in common.

use crate::prelude::*;
use gantry_runtime::Submission;
use gantry_runtime::jit::NdRange;
use gantry_runtime::queue::Events;
use gantry_runtime::work::Work;

pub struct Enqueue {
    queue: cl_command_queue,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: Out<cl_event>,
    is_blocking: bool,
}

/// A command whose queue and wait list are valid.
pub struct Command {
    submission: Submission,
    event: Out<cl_event>,
}

impl Enqueue {
    /// # Safety
    /// `wait_list` must be null or hold `wait_count` handles, and `event` must be null or writable.
    pub unsafe fn new(
        queue: cl_command_queue,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Self {
        // SAFETY: the caller promises it.
        Self { queue, wait_count, wait_list, event: unsafe { Out::new(event) }, is_blocking: false }
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { is_blocking: blocking != CL_FALSE, ..self }
    }

    #[inline]
    pub fn decode(self, kind: cl_command_type) -> Result<Command> {
        let queue = find::<Queue>(self.queue, "command_queue")?;
        // SAFETY: `new` was promised this.
        let handles = unsafe { optional_list(self.wait_list, self.wait_count as usize, "event_wait_list") };
        let mut wait_list = Events::new();
        for &handle in handles.map_err(as_wait_list_error)? {
            let event = find::<Event>(handle, "each of event_wait_list").map_err(as_wait_list_error)?;
            queue.context.check_owns(&*event, "an event in event_wait_list")?;
            wait_list.push(event);
        }
        let submission =
            Submission::new(queue, kind, wait_list, self.event.is_wanted()).blocking(self.is_blocking);
        Ok(Command { submission, event: self.event })
    }

    /// Runs the body of the entry point `call`, as [`boundary`] does.
    pub fn run(self, call: &str, kind: cl_command_type, body: impl FnOnce(&Command) -> Result<()>) -> cl_int {
        boundary(call, self.queue, || body(&self.decode(kind)?))
    }
}

fn as_wait_list_error(error: gantry_runtime::Error) -> gantry_runtime::Error {
    Code::InvalidEventWaitList.because(error.reason().to_owned())
}

impl Command {
    /// For checking a command that is recorded, and not submitted.
    pub fn recorded_for(queue: Arc<Queue>) -> Self {
        // SAFETY: null is always allowed.
        let event = unsafe { Out::new(null_mut()) };
        Self { submission: Submission::new(queue, 0, Events::new(), false), event }
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.submission.queue
    }

    /// An object of the queue's context.
    pub fn find<T: gantry_runtime::handle::Kind>(&self, handle: RawHandle, name: &str) -> Result<Arc<T>> {
        let object = find::<T>(handle, name)?;
        self.queue().context.check_owns(&*object, name)?;
        Ok(object)
    }

    /// A buffer of the queue's context.
    pub fn buffer(&self, handle: cl_mem, name: &str) -> Result<Arc<Memory>> {
        let buffer = crate::memory::find_buffer(handle, name)?;
        self.queue().context.check_owns(&*buffer, name)?;
        Ok(buffer)
    }

    pub fn submit(&self, work: impl Work) -> Result<()> {
        self.submission.submit(work).map(|event| self.hand_over(event))
    }

    pub fn submit_launch(&self, kernel: &Kernel, range: NdRange) -> Result<()> {
        kernel.enqueue(&self.submission, range).map(|event| self.hand_over(event))
    }

    pub fn submit_with(&self, submit: impl FnOnce(&Submission) -> Result<Option<Arc<Event>>>) -> Result<()> {
        submit(&self.submission).map(|event| self.hand_over(event))
    }

    pub fn submit_marker(&self, is_barrier: bool) -> Result<()> {
        self.submission.submit_marker(is_barrier).map(|event| self.hand_over(event))
    }

    fn hand_over(&self, event: Option<Arc<Event>>) {
        if let Some(event) = event {
            self.event.put(publish(event));
        }
    }
}
