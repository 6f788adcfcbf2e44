//! Every test that goes through the loader.

mod api;
mod builtins;
mod images;
mod maths;
mod sanitizer;
mod stress;
