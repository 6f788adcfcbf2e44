//! What the passes know about a function: its loops, its memory, and how its values step.

#![forbid(unsafe_code)]

pub mod affine;
pub mod alias;
pub mod alignment;
pub mod block_order;
pub mod buffer_use;
pub mod call_order;
pub mod constant;
pub mod dataflow;
pub mod dependence;
pub mod digits;
pub mod divergence;
pub mod linear;
pub mod loop_info;
pub mod provenance;
pub mod ranges;
pub mod shape;
