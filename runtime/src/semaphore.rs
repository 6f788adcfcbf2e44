//! Binary semaphores, as edges in the graph of events.
//!
//! The nth wait that is enqueued pairs with the nth signal, whichever of the two comes first. They meet at a *gate*:
//! a hidden event that the wait needs, and that needs the signal once there is one. So neither holds a thread.

use crate::event::{COMPLETE, Command, Edge};
use crate::handle::{Handle, Kind, Object};
use crate::queue::Events;
use crate::sync::Lock;
use crate::work::Hold;
use crate::{Code, Context, Device, Event, Queue, Result, Submission, require};
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy)]
enum Side {
    Signal,
    Wait,
}

struct Pair {
    gate: Arc<Event>,
    /// By side.
    events: [OnceLock<Arc<Event>>; 2],
}

impl Pair {
    fn is_used_up(&self) -> bool {
        self.events.iter().all(|event| event.get().is_some_and(|event| event.is_done()))
    }
}

#[derive(Default)]
struct Pairs {
    /// Oldest first, without those that are used up.
    list: VecDeque<Arc<Pair>>,
    /// By side, how many of them have it.
    taken: [usize; 2],
}

pub struct Semaphore {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the application gave them.
    pub property_list: Vec<u64>,
    pairs: Lock<Pairs>,
}

impl Semaphore {
    pub fn new(context: Arc<Context>, device: Arc<Device>, property_list: Vec<u64>) -> Result<Arc<Self>> {
        context.check_device(&device)?;
        Ok(Arc::new(Self {
            handle: Handle::default(),
            context,
            device,
            property_list,
            pairs: Lock::default(),
        }))
    }

    /// Whether a signal has completed, and its wait has not.
    pub fn is_signalled(&self) -> bool {
        self.pairs.lock().list.iter().any(|pair| {
            let [signal, wait] = pair.events.each_ref().map(OnceLock::get);
            signal.is_some_and(|signal| signal.status() == COMPLETE)
                && wait.is_none_or(|wait| !wait.is_done())
        })
    }

    fn next_pair(&self, side: Side, queue: &Arc<Queue>) -> Arc<Pair> {
        let Pairs { list, taken } = &mut *self.pairs.lock();
        while list.pop_front_if(|pair| pair.is_used_up()).is_some() {
            *taken = taken.map(|count| count - 1);
        }
        let index = taken[side as usize];
        taken[side as usize] += 1;
        if index == list.len() {
            let command =
                Command { queue: queue.clone(), kind: 0, sequence: 0, follows_all: false, is_observed: true };
            let gate = Event::pending(command, Box::new(Hold("semaphore", ())));
            list.push_back(Arc::new(Pair { gate, events: Default::default() }));
        }
        list[index].clone()
    }

    pub fn signal(semaphores: &[Arc<Self>], submission: &Submission) -> Result<Option<Arc<Event>>> {
        Self::submit(semaphores, submission, Side::Signal)
    }

    pub fn wait(semaphores: &[Arc<Self>], submission: &Submission) -> Result<Option<Arc<Event>>> {
        Self::submit(semaphores, submission, Side::Wait)
    }

    fn submit(semaphores: &[Arc<Self>], submission: &Submission, side: Side) -> Result<Option<Arc<Event>>> {
        let queue = &submission.queue;
        for semaphore in semaphores {
            require!(
                queue.device.is_within(&semaphore.device),
                InvalidCommandQueue,
                "one of sema_objects is for another device than command_queue"
            );
        }
        semaphores.iter().try_for_each(|own| queue.context.check_owns(&**own, "one of sema_objects"))?;
        submission.check_wait_list()?;
        let pairs: Vec<_> = semaphores.iter().map(|semaphore| semaphore.next_pair(side, queue)).collect();
        let (name, gates) = match side {
            Side::Signal => ("signal semaphores", Events::new()),
            Side::Wait => ("wait for semaphores", pairs.iter().map(|pair| pair.gate.clone()).collect()),
        };
        submission.submit_tracked(Hold(name, ()), gates, |event| {
            for pair in &pairs {
                pair.events[side as usize].get_or_init(|| event.clone());
                if matches!(side, Side::Signal) {
                    pair.gate.wait_for(event, Edge::Needs);
                    pair.gate.clone().submit();
                }
            }
        })
    }
}

impl Drop for Semaphore {
    /// Nobody can signal a semaphore that is gone, so its waits fail. A signal that has been enqueued still counts.
    fn drop(&mut self) {
        let Pairs { list, taken } = self.pairs.get_mut();
        for pair in list.iter().skip(taken[Side::Signal as usize]) {
            let error = Code::InvalidSemaphoreKhr
                .because("it was released with no signal while a command waits for it");
            self.context.report_later(Self::NOUN, &error);
            pair.gate.abandon(error.code() as i32);
        }
    }
}

impl Object for Semaphore {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for Semaphore {
    const NOUN: &'static str = "semaphore";
    const INVALID: Code = Code::InvalidSemaphoreKhr;
}
