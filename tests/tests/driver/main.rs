//! Every test that goes through the loader.

mod api;
mod builtins;
mod maths;
mod stress;
