//! Tests of the text form, the verifier and the interpreter.

mod interpret;
mod text;
mod verify;
