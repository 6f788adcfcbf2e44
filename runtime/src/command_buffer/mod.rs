//! Command buffers: commands that are checked once, and replayed as one.
//!
//! | Module | Job |
//! |---|---|
//! | `dispatch` | A recorded launch, and the handle by which it is updated |
//! | `stages` | Which commands may run side by side, or tile by tile |
//! | `replay` | One run of a buffer, as work for the scheduler |
//! | `phase` | The part of a replay that threads share at one time |

mod dispatch;
mod phase;
mod replay;
mod stages;

pub use dispatch::{Dispatch, MutableCommand};

use crate::handle::{self, Handle, Kind, Object};
use crate::launch::CapturedLaunch;
use crate::memory::{Reach, Transfer};
use crate::sync::Lock;
use crate::{Code, Context, Event, Queue, Result, Submission, require};
use replay::{Graph, Launches, Replay};
use stages::Effects;
use std::sync::Arc;

/// Names a recorded command: its position, counted from one.
pub type SyncPoint = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Recording,
    /// Some kernel still lacks an argument.
    Finalized,
    Executable,
}

#[derive(Clone)]
enum Action {
    Barrier,
    Transfer(Arc<dyn Transfer>),
    Dispatch(Arc<Dispatch>),
}

#[derive(Clone)]
struct Step {
    action: Action,
    /// The last of the earlier commands that it must follow, or zero.
    follows: SyncPoint,
}

impl Step {
    fn launch(&self) -> Option<&CapturedLaunch> {
        if let Action::Dispatch(dispatch) = &self.action { dispatch.launch() } else { None }
    }

    fn reach(&self) -> Reach {
        match &self.action {
            Action::Transfer(transfer) => transfer.reach(),
            _ => self.launch().map(|launch| launch.reach().clone()).unwrap_or_default(),
        }
    }

    fn lacks_arguments(&self) -> bool {
        matches!(&self.action, Action::Dispatch(dispatch) if dispatch.lacks_arguments())
    }

    /// `None` if it does nothing.
    fn effects(&self) -> Option<Effects> {
        match &self.action {
            Action::Barrier => None,
            Action::Transfer(transfer) => Some(Effects::of_transfer(&**transfer)),
            Action::Dispatch(dispatch) => dispatch.effects().cloned(),
        }
    }
}

#[derive(Default)]
struct Contents {
    steps: Vec<Step>,
    mutable_commands: Vec<Arc<MutableCommand>>,
    last_barrier: SyncPoint,
    is_finalized: bool,
    /// Made by the first enqueue after any change. Replays that are under way keep the one that they began with.
    graph: Option<Arc<Graph>>,
    /// Between a change and that enqueue, the code of the launches that stay as they were.
    unchanged: Launches,
}

pub struct CommandBuffer {
    handle: Handle,
    pub queue: Arc<Queue>,
    /// As the application gave them.
    pub property_list: Vec<u64>,
    contents: Lock<Contents>,
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, property_list: Vec<u64>) -> Arc<Self> {
        Arc::new(Self { handle: Handle::default(), queue, property_list, contents: Lock::default() })
    }

    pub fn state(&self) -> State {
        let contents = self.contents.lock();
        match contents.is_finalized {
            false => State::Recording,
            true if contents.steps.iter().any(Step::lacks_arguments) => State::Finalized,
            true => State::Executable,
        }
    }

    /// With an empty wait list, a barrier follows all earlier commands. All later ones follow it.
    pub fn record_barrier(&self, wait_list: &[SyncPoint]) -> Result<SyncPoint> {
        self.record(&Action::Barrier, wait_list)
    }

    pub fn record_transfer(&self, transfer: impl Transfer, wait_list: &[SyncPoint]) -> Result<SyncPoint> {
        self.record(&Action::Transfer(Arc::new(transfer)), wait_list)
    }

    pub fn record_dispatch(&self, dispatch: Dispatch, wait_list: &[SyncPoint]) -> Result<SyncPoint> {
        self.record(&Action::Dispatch(Arc::new(dispatch)), wait_list)
    }

    /// The caller keeps `action`, so that no destructor callback can run under the lock.
    fn record(&self, action: &Action, wait_list: &[SyncPoint]) -> Result<SyncPoint> {
        let mut contents = self.contents.lock();
        require!(!contents.is_finalized, InvalidOperation, "command_buffer has been finalized");
        let last = contents.steps.len() as SyncPoint;
        require!(
            last < SyncPoint::MAX,
            OutOfResources,
            "command_buffer holds {last} commands, which is the most"
        );
        for point in wait_list {
            require!(
                (1..=last).contains(point),
                InvalidSyncPointWaitListKhr,
                "sync point {point} is not one that command_buffer has given out"
            );
        }
        let is_barrier = matches!(action, Action::Barrier);
        let follows = match self.queue.properties().is_out_of_order {
            true => wait_list.iter().copied().fold(contents.last_barrier, SyncPoint::max),
            false => last,
        };
        contents.steps.push(Step { action: action.clone(), follows });
        if is_barrier {
            contents.last_barrier = last + 1;
        }
        Ok(last + 1)
    }

    /// Gives the address of a handle to a recorded dispatch, which is valid for as long as the buffer is.
    pub fn expose(&self, command: MutableCommand) -> Result<usize> {
        let command = Arc::new(command);
        self.contents.lock().mutable_commands.push(command.clone());
        let address = handle::retain(command.clone());
        handle::release(command).map(|()| address)
    }

    pub fn finalize(&self) -> Result<()> {
        let was_finalized = std::mem::replace(&mut self.contents.lock().is_finalized, true);
        require!(!was_finalized, InvalidOperation, "command_buffer has been finalized already");
        Ok(())
    }

    pub fn check_finalized(&self) -> Result<()> {
        require!(
            self.contents.lock().is_finalized,
            InvalidOperation,
            "command_buffer has not been finalized"
        );
        Ok(())
    }

    /// The present form of one of this buffer's commands.
    pub fn dispatch(&self, command: &MutableCommand) -> Result<Arc<Dispatch>> {
        let contents = self.contents.lock();
        let is_own = std::ptr::eq(command.buffer.as_ptr(), self);
        match contents.steps.get(command.sync_point as usize - 1).filter(|_| is_own) {
            Some(Step { action: Action::Dispatch(dispatch), .. }) => Ok(dispatch.clone()),
            _ => Err(Code::InvalidMutableCommandKhr.because("command belongs to another command buffer")),
        }
    }

    /// Replaces dispatches all at once, for later enqueues.
    pub fn update(&self, changes: impl IntoIterator<Item = (SyncPoint, Arc<Dispatch>)>) {
        let mut contents = self.contents.lock();
        let graph = contents.graph.take();
        if let Some(graph) = &graph {
            contents.unchanged = graph.take_launches();
        }
        let mut replaced = Vec::new();
        for (sync_point, dispatch) in changes {
            let index = sync_point as usize - 1;
            contents.unchanged.get_mut(index).map(Option::take);
            replaced.push(std::mem::replace(&mut contents.steps[index].action, Action::Dispatch(dispatch)));
        }
        // Dropping the old commands may call the application's destructor callbacks.
        drop(contents);
    }

    pub fn enqueue(&self, submission: &Submission) -> Result<Option<Arc<Event>>> {
        let queue = &submission.queue;
        queue.context.check_owns(self, "command_buffer")?;
        require!(
            Arc::ptr_eq(&queue.device, &self.queue.device),
            InvalidDevice,
            "the queue is for another device than the one that command_buffer was recorded for"
        );
        let mut replay = Replay::new(self.graph()?, queue.thread_limit());
        if !submission.has_to_wait() {
            replay.take_launches();
        }
        submission.submit(replay)
    }

    fn graph(&self) -> Result<Arc<Graph>> {
        let contents = &mut *self.contents.lock();
        if let Some(graph) = &contents.graph {
            return Ok(graph.clone());
        }
        require!(contents.is_finalized, InvalidOperation, "command_buffer has not been finalized");
        if let Some(index) = contents.steps.iter().position(Step::lacks_arguments) {
            crate::refuse!(
                InvalidOperation,
                "the kernel at sync point {} has an argument that is not set",
                index + 1
            );
        }
        let graph = Graph::new(contents.steps.clone(), std::mem::take(&mut contents.unchanged));
        Ok(contents.graph.insert(Arc::new(graph)).clone())
    }
}

impl Object for CommandBuffer {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.queue.context)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for CommandBuffer {
    const NOUN: &'static str = "command buffer";
    const INVALID: Code = Code::InvalidCommandBufferKhr;
}
