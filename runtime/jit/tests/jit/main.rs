//! Tests of the choice of code. They count work, and tell the layer how long each launch took.

mod cache;
mod choice;
mod queue;
mod tuning;
