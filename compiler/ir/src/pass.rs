//! What surrounds every pass: its time is taken, and a debug build verifies what it leaves.

use crate::timing::time;
use crate::{Function, verify};

/// Runs a pass that changes one function, or replaces it.
pub fn run<T>(name: &str, function: &mut Function, pass: impl FnOnce(&mut Function) -> T) -> T {
    let result = time(name, || pass(function));
    if cfg!(debug_assertions)
        && let Err(problem) = verify::function(function)
    {
        panic!("the pass \"{name}\" left invalid IR: {problem}");
    }
    result
}
