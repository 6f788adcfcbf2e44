//! Answers the front end from the table of signatures.

use crate::archive::Archive;
use crate::emitter::Emitter;
use crate::signature::{Binding, Form};
use crate::table::FAMILIES;
use gantry_clc::builtins::{Builtins, Call, Imports, Language, Number, Signature};
use gantry_ir::{Builder, Module, Value};

pub struct Catalogue<'a> {
    /// For each name, four bytes for each row that has it: the family, the row, the width that the name
    /// spells or else zero, and the type that it spells.
    pub index: Archive<'a>,
    pub link: fn(&mut Module),
}

impl Builtins for Catalogue<'_> {
    fn overloads(&self, name: &str, language: Language) -> Vec<Signature> {
        let mut overloads = Vec::new();
        if language.library || !name.starts_with("__") {
            for &entry in self.index.get(name).unwrap_or_default().as_chunks().0 {
                add_overloads(entry, language, &mut overloads);
            }
        }
        overloads
    }

    fn emit(&self, call: &Call, builder: &mut Builder, imports: &mut dyn Imports) -> Vec<Value> {
        let [family, row, element, width] = call.signature.id.to_le_bytes();
        let row = &FAMILIES[usize::from(family)][usize::from(row)];
        let element = Number::ALL[usize::from(element)];
        let (body, element) = (row.body_for(element, call.language), row.working_element(element));
        let Call { name, signature, arguments, .. } = *call;
        Emitter { builder, imports, name, signature, element, width }.call(row, body, arguments)
    }

    fn link(&self, module: &mut Module) {
        (self.link)(module);
    }
}

fn add_overloads(entry: [u8; 4], language: Language, overloads: &mut Vec<Signature>) {
    let [family, position, named_width, named] = entry;
    let row = &FAMILIES[usize::from(family)][usize::from(position)];
    if language.version < row.since {
        return;
    }
    let forms = Form::parse_all(row.signatures);
    let widths = match named_width {
        0 if forms.iter().any(Form::has_width) => row.widths,
        0 => &[1],
        _ => &[named_width],
    };
    overloads.reserve(row.elements.len() * widths.len() * forms.len());
    for &element in row.elements {
        for &width in widths {
            let id = u32::from_le_bytes([family, position, element.position() as u8, width]);
            let first = overloads.len();
            for form in forms.iter().filter(|form| form.has_width() || width == widths[0]) {
                let (result, params) =
                    form.bind(Binding { element, width, named: Number::ALL[usize::from(named)] });
                if overloads[first..].iter().all(|other| other.params != params) {
                    overloads.push(Signature { id, result, params });
                }
            }
        }
    }
}
