//! The OpenCL C front end.

#![forbid(unsafe_code)]

pub mod builtins;
