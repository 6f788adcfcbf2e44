//! What a command does, as the scheduler sees it.

use crate::Result;
use crate::error::contain_panic;
use crate::memory::{EVERYWHERE, Reach};
use std::ops::Range;

pub(crate) use gantry_schedule::HAND_OFF_NS;
pub use gantry_schedule::Plan;

/// The units that one thread has claimed, a run at a time.
pub type Claims<'a> = &'a mut dyn Iterator<Item = Range<u64>>;

/// A value of this trait owns all that its command touches.
pub trait Work: Send + Sync + 'static {
    /// For traces and error messages.
    fn name(&self) -> &str;

    fn reach(&self) -> Reach {
        vec![EVERYWHERE]
    }

    /// Called when the command's dependencies are met, unless its plan was immediate and it had none.
    /// It may change the plan.
    fn get_ready(&mut self) -> Result<()> {
        Ok(())
    }

    fn plan(&self) -> Plan;

    /// Whether one thread should run all the units, in order.
    fn is_serial(&self) -> bool {
        false
    }

    /// Runs every unit in `claims`. Each thread that takes part calls this once.
    fn run(&self, claims: Claims<'_>) -> Result<()>;

    /// Called once, after the last unit.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called after `finish`, unless the plan was immediate. With a plan, the work runs and finishes once more.
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        Ok(None)
    }
}

/// Does all of the work on this thread.
pub(crate) fn run_whole(work: &mut (impl Work + ?Sized), units: u64) -> Result<()> {
    contain_panic(|| {
        if units > 0 {
            work.run(&mut std::iter::once(0..units))?;
        }
        work.finish()
    })
}

/// A command that only takes its place in the order, and keeps a value alive until then.
pub struct Hold<T>(pub &'static str, pub T);

impl<T: Send + Sync + 'static> Work for Hold<T> {
    fn name(&self) -> &str {
        self.0
    }

    fn reach(&self) -> Reach {
        Reach::new()
    }

    fn plan(&self) -> Plan {
        Plan { units: 0, nanoseconds: 0, is_bounded: true }
    }

    fn run(&self, _: Claims<'_>) -> Result<()> {
        Ok(())
    }
}

/// A command that calls into the application once.
pub struct HostCall<F>(&'static str, Option<F>);

impl<F> HostCall<F> {
    pub fn new(name: &'static str, call: F) -> Self {
        Self(name, Some(call))
    }
}

impl<F: FnOnce() + Send + Sync + 'static> Work for HostCall<F> {
    fn name(&self) -> &str {
        self.0
    }

    fn plan(&self) -> Plan {
        Plan::UNKNOWN
    }

    fn run(&self, _: Claims<'_>) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(call) = self.1.take() {
            call();
        }
        Ok(())
    }
}
