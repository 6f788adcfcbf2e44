//! The scalar passes: the shapes that they must produce, and their agreement with the interpreter.

mod division;
mod files;
mod shapes;
