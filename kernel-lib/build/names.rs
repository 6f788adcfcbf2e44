//! Spells out the names of the table's rows.

use crate::row::{Row, width_suffix};
use crate::signature::Form;
use crate::table::FAMILIES;
use gantry_clc::builtins::Number;
use std::collections::BTreeMap;

pub struct Name {
    pub text: String,
    /// What `<n>` stands for, or zero.
    width: u8,
    /// What `<D>` stands for.
    named: Number,
}

/// The entries of `Catalogue::index`.
pub fn index() -> BTreeMap<String, Vec<u8>> {
    let byte = |index: usize| u8::try_from(index).expect("a family has at most 256 rows");
    let mut index = BTreeMap::<_, Vec<u8>>::new();
    for (family, rows) in FAMILIES.iter().enumerate() {
        for (position, row) in rows.iter().enumerate() {
            // A faulty signature stops the build here, and so never reaches a program.
            Form::parse_all(row.signatures);
            for Name { text, width, named } in of(row) {
                index.entry(text).or_default().extend([
                    byte(family),
                    byte(position),
                    width,
                    byte(named.position()),
                ]);
            }
        }
    }
    index
}

pub fn of(row: &Row) -> Vec<Name> {
    let mut names = Vec::new();
    for pattern in row.names.split_whitespace().flat_map(alternatives) {
        let widths = if pattern.contains("<n>") { row.widths } else { &[0] };
        let types = if pattern.contains("<D>") { &Number::ALL[1..] } else { &Number::ALL[..1] };
        for &width in widths {
            for &named in types {
                let text = pattern.replace("<n>", width_suffix(width)).replace("<D>", named.name());
                names.push(Name { text, width, named });
            }
        }
    }
    names
}

fn alternatives(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("a brace in a name is closed");
    choices.split(',').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}
