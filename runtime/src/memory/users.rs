//! The unfinished commands of a context, and the addresses that each may use.
//!
//! A command owns the allocations that it names, but a kernel may also follow stored pointers, and a transfer
//! takes any pointer for the host's. So freeing unified memory asks here who might still need it.

use crate::Event;
use crate::queue::unfinished;
use crate::sync::Lock;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

/// Addresses that a command may use. Those in the driver's own buffers may be left out.
pub type Reach = Vec<Range<usize>>;

pub const EVERYWHERE: Range<usize> = 0..usize::MAX;

#[derive(Default)]
pub(crate) struct Users {
    /// A context that never has unified memory keeps no list.
    is_listing: AtomicBool,
    /// Oldest first.
    commands: Lock<Vec<(Weak<Event>, Reach)>>,
}

impl Users {
    pub fn start_listing(&self) {
        self.is_listing.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_listing(&self) -> bool {
        self.is_listing.load(Ordering::Relaxed)
    }

    pub fn add(&self, event: &Arc<Event>, reach: Reach) {
        if reach.is_empty() {
            return;
        }
        let commands = &mut *self.commands.lock();
        if commands.len() == commands.capacity() {
            // Leaving as much room again keeps the cost of pruning constant for each command.
            commands.retain(|(event, _)| unfinished(event).is_some());
            commands.reserve(commands.len());
        }
        commands.push((Arc::downgrade(event), reach));
    }

    /// Once these events are done, no command that has been enqueued so far can use `addresses`.
    pub fn last_of(&self, addresses: Range<usize>) -> Vec<Arc<Event>> {
        let overlaps = |used: &Range<usize>| used.start < addresses.end && addresses.start < used.end;
        let mut last: Vec<Arc<Event>> = Vec::new();
        // For each queue, a user that follows all the commands before it.
        let mut followers: Vec<Arc<Event>> = Vec::new();
        let commands = &mut *self.commands.lock();
        commands.retain(|(event, _)| unfinished(event).is_some());
        let users = commands.iter().rev().filter(|(_, reach)| reach.iter().any(overlaps));
        for event in users.filter_map(|(event, _)| event.upgrade()) {
            let Some(command) = event.command() else { continue };
            let is_covered = followers.iter().filter_map(|follower| follower.command()).any(|follower| {
                Arc::ptr_eq(&follower.queue, &command.queue) && follower.sequence > command.sequence
            });
            if !is_covered {
                followers.extend(command.follows_all.then(|| event.clone()));
                last.push(event);
            }
        }
        last
    }
}
