//! Small modules, translated and then run by the IR's interpreter.

mod assemble;
mod harness;
mod refusals;
mod samples;
