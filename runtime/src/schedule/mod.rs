//! Runs ready commands on rayon's workers and on the threads that wait for them, as `gantry_schedule` directs.

mod command;
mod tally;
mod threads;

pub(crate) use command::post;
pub(crate) use gantry_schedule::{Stripes, Urgency};
pub(crate) use tally::Tally;
pub(crate) use threads::{is_in_home_team, scheduler, watch};
