//! The built-in functions other than maths and images, each against a reference written in Rust.

mod atomics;
mod collectives;
mod conversions;
mod integers;
mod memory;
mod relational;
mod support;
mod work_items;
