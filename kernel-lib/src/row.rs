//! One row of the table of signatures.

use crate::emitter::Emitter;
use gantry_clc::builtins::{Language, Number};
use gantry_ir::{BinOp, UnOp, Value};

/// What a call becomes.
#[derive(Clone, Copy)]
pub enum Body {
    /// A call of a library function for each component.
    Each(&'static str),
    Unary(UnOp),
    Binary(BinOp),
    /// Code for each component.
    Map(fn(&mut Emitter, &[Value]) -> Value),
    /// One call of a library function.
    Whole(&'static str),
    /// Code for the whole call, given the components of each argument.
    Emit(fn(&mut Emitter, &[&[Value]]) -> Vec<Value>),
}

pub struct Row {
    /// Only the build script reads them.
    #[allow(dead_code)]
    pub names: &'static str,
    pub signatures: &'static str,
    pub elements: &'static [Number],
    pub widths: &'static [u8],
    pub body: Body,
    /// The body for `float` under `-cl-unsafe-math-optimizations`.
    pub relaxed: Option<Body>,
    /// The body under `-cl-finite-math-only`.
    pub finite: Option<Body>,
    /// The first version of OpenCL C that has it.
    pub since: u32,
    pub raw_half: bool,
}

pub const fn row(
    names: &'static str,
    signatures: &'static str,
    elements: &'static [Number],
    body: Body,
) -> Row {
    Row {
        names,
        signatures,
        elements,
        widths: &[1, 2, 3, 4, 8, 16],
        body,
        relaxed: None,
        finite: None,
        since: 0,
        raw_half: false,
    }
}

impl Row {
    pub const fn widths(self, widths: &'static [u8]) -> Self {
        Self { widths, ..self }
    }

    pub const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    pub const fn relaxed(self, body: Body) -> Self {
        Self { relaxed: Some(body), ..self }
    }

    pub const fn finite(self, body: Body) -> Self {
        Self { finite: Some(body), ..self }
    }

    /// The cheapest body that the options allow for this element.
    pub fn body_for(&self, element: Number, language: Language) -> Body {
        let relaxed = self.relaxed.filter(|_| language.relaxed_math && element == Number::Float);
        relaxed.or(self.finite.filter(|_| language.finite_math)).unwrap_or(self.body)
    }

    /// Gives the body halves as their bits, and not as floats.
    pub const fn raw_half(self) -> Self {
        Self { raw_half: true, ..self }
    }

    /// The element that the body works on.
    pub fn working_element(&self, element: Number) -> Number {
        if element == Number::Half && !self.raw_half { Number::Float } else { element }
    }
}

/// How a width is written after a type's or a function's name.
pub fn width_suffix(width: u8) -> &'static str {
    match width {
        2 => "2",
        3 => "3",
        4 => "4",
        8 => "8",
        16 => "16",
        _ => "",
    }
}

/// Fills in the name of a library function.
pub fn library_name(template: &str, name: &str, element: Number, width: u8) -> String {
    template.replace("{name}", name).replace("{T}", element.name()).replace("{n}", width_suffix(width))
}
