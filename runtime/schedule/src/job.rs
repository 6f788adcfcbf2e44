//! A task that is ready to run, and the hold that threads have on it.
//!
//! Whoever lets go of the last hold ends the task. So a hold is never just dropped unless its dropper has another.

use crate::sync::{Arc, Weak};
use crate::{Claims, Crew, Plan, Stripes};

pub trait Task: Send + Sync + Sized + 'static {
    /// Called by each thread that takes part. `is_first` is true for the first of them, and for a few others.
    fn run(&self, claims: Claims<'_>, is_first: bool);

    /// Called once, by the last thread to leave.
    fn end(self);
}

/// Who may run a task, and how soon.
#[derive(Clone)]
pub struct Terms {
    /// `None` stands for all threads.
    pub crew: Option<std::sync::Arc<Crew>>,
    pub thread_limit: usize,
    /// Higher ones go first.
    pub priority: u8,
}

#[repr(C)]
pub(crate) struct Job<T> {
    /// Keeps the count of holds off the lines that every thread reads.
    padding: [u64; 8],
    pub task: T,
    pub stripes: Stripes,
}

impl<T> Job<T> {
    pub fn new(task: T, plan: Plan, thread_limit: usize) -> Self {
        Self { padding: [0; 8], task, stripes: Stripes::new(plan, thread_limit) }
    }
}

pub(crate) enum Hold<T> {
    Direct(Arc<Job<T>>),
    ThroughTeam(Arc<TeamHold<T>>),
}

/// An invited team has one hold, which its threads count among themselves.
pub(crate) struct TeamHold<T>(pub Arc<Job<T>>);

impl<T> Clone for Hold<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Direct(job) => Self::Direct(job.clone()),
            Self::ThroughTeam(shared) => Self::ThroughTeam(shared.clone()),
        }
    }
}

impl<T: Task> Hold<T> {
    pub fn job(&self) -> &Job<T> {
        match self {
            Self::Direct(job) => job,
            Self::ThroughTeam(shared) => &shared.0,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Direct(one), Self::Direct(other)) => Arc::ptr_eq(one, other),
            (Self::ThroughTeam(one), Self::ThroughTeam(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }

    pub fn release(self) {
        let job = match self {
            Self::Direct(job) => Some(job),
            Self::ThroughTeam(shared) => Arc::into_inner(shared).map(|shared| shared.0),
        };
        if let Some(job) = job.and_then(Arc::into_inner) {
            job.task.end();
        }
    }
}

/// All that is needed to bring a team to a job. It has no hold, so a busy team delays nothing.
pub(crate) struct Invitation<T> {
    pub job: Weak<Job<T>>,
    pub terms: Terms,
    /// How many of the crew's threads to wake, and how many can take part.
    pub wanted_threads: usize,
    pub max_threads: usize,
}

impl<T> Invitation<T> {
    pub fn is_stale(&self) -> bool {
        self.job.strong_count() == 0
    }
}

impl<T> Clone for Invitation<T> {
    fn clone(&self) -> Self {
        Self { job: self.job.clone(), terms: self.terms.clone(), ..*self }
    }
}
