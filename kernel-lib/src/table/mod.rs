//! The table of signatures, a file for each family of functions.

mod async_copy;
mod atomic;
mod ballot;
mod bytes;
mod clock;
mod common;
pub mod convert;
mod geometric;
mod image;
mod integer;
mod intel_sub_group;
mod intrinsics;
mod maths;
mod relational;
mod shuffle;
mod sub_group;
mod synchronisation;
mod vector_data;
pub mod work_group;
mod work_item;

pub const FAMILIES: &[&[prelude::Row]] = &[
    async_copy::ROWS,
    atomic::ROWS,
    ballot::ROWS,
    bytes::ROWS,
    clock::ROWS,
    common::ROWS,
    convert::ROWS,
    geometric::ROWS,
    image::ROWS,
    integer::ROWS,
    intel_sub_group::ROWS,
    intrinsics::ROWS,
    maths::ROWS,
    relational::ROWS,
    shuffle::ROWS,
    sub_group::ROWS,
    synchronisation::ROWS,
    vector_data::ROWS,
    work_group::ROWS,
    work_item::ROWS,
];

/// What every family uses.
mod prelude {
    pub use crate::emitter::{Emitter, number_of};
    pub use crate::row::{Body::*, Row, row};
    pub use gantry_clc::builtins::Number::{self, *};
    pub use gantry_ir::{Access, BinOp, CastOp, Cond, Op, Scalar, Space, Type, UnOp, Value};

    pub const NUMBERS: &[Number] = &[Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
    pub const INTEGERS: &[Number] = NUMBERS.split_at(8).0;
    pub const FLOATS: &[Number] = NUMBERS.split_at(8).1;
    /// For signatures without `T`.
    pub const FIXED: &[Number] = &[Int];
}
