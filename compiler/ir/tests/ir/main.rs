//! Tests of the text form, the analyses of control flow, the verifier and the interpreter.

mod flow;
mod interpret;
mod text;
mod verify;
