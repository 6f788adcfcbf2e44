//! The scalar passes: the shapes that they must produce, and agreement with the interpreter on random IR.

mod generator;
mod packing;
mod random;
mod shapes;
