//! Writes a random case.
//!
//! Each case draws a few [`Feature`]s and a few types, and uses those heavily (swarm testing), so that one shape is
//! not drowned by all the others. Nearly all cases are valid by construction, and the oracle discards the rest.

/// One of several format strings.
macro_rules! any_of {
    ($generator:expr; $($text:literal),+ $(,)?) => { $generator.dice.pick(&[$(format!($text)),+]) };
}

mod accesses;
mod addresses;
mod arguments;
mod choices;
mod control;
mod cooperation;
mod expressions;
mod functions;
mod idioms;
mod images;
mod range;
mod statements;
mod variables;
mod walks;

use crate::case::{Argument, Buffer, Case, Image};
use crate::dice::Dice;
use crate::number::{INTEGERS, Number, Scalar};
use crate::types::Type;
use addresses::Array;
use functions::{Helper, Scope};
use range::Range;
use std::cell::Cell;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Aliases,
    Atomics,
    Branches,
    ByValue,
    Collectives,
    Columns,
    Cooperation,
    Floats,
    Gotos,
    Halves,
    Helpers,
    HugeBuffers,
    Idioms,
    Images,
    LargeBases,
    Loops,
    Misalignment,
    MixedIndices,
    NarrowIntegers,
    Pointers,
    Punning,
    Records,
    RowLoops,
    Rows,
    Svm,
    Switches,
    Tables,
    Variables,
    VectorAccesses,
    Vectors,
}

use Feature::*;

/// With how often each is drawn, relative to the others.
#[rustfmt::skip]
const FEATURES: [(Feature, u64); 30] = [
    (Aliases, 2), (Atomics, 1), (Branches, 3), (ByValue, 1), (Collectives, 1), (Columns, 3), (Cooperation, 2),
    (Floats, 2), (Gotos, 1), (Halves, 1), (Helpers, 1), (HugeBuffers, 1), (Idioms, 2), (Images, 1), (LargeBases, 2),
    (Loops, 2), (Misalignment, 1), (MixedIndices, 4), (NarrowIntegers, 2), (Pointers, 1), (Punning, 2),
    (Records, 2), (RowLoops, 2), (Rows, 4), (Svm, 1), (Switches, 1), (Tables, 2), (Variables, 3), (VectorAccesses, 1),
    (Vectors, 2),
];

struct Parameter {
    name: String,
    declaration: String,
    /// One for each launch.
    arguments: Vec<Argument>,
}

struct Generator {
    dice: Dice,
    features: Vec<Feature>,
    modern: bool,
    range: Range,
    scalars: Vec<Scalar>,
    widths: Vec<usize>,
    records: Vec<Type>,
    /// A 64-bit number that indices are built on, and that cancels out.
    base: i64,
    names: Cell<u32>,
    /// The text before the kernel.
    definitions: String,
    parameters: Vec<Parameter>,
    buffers: BTreeMap<String, Buffer>,
    arrays: Vec<Array>,
    /// The kernel's arguments that are variables like any other.
    by_value: Vec<(String, Type)>,
    /// The name and format of each, and whether it is written.
    images: Vec<(String, Image, bool)>,
    helpers: Vec<Helper>,
    scope: Scope,
}

pub fn case(seed: u64) -> Case {
    let mut generator = Generator::new(Dice::new(seed));
    generator.define_records();
    generator.define_arguments();
    let source = generator.program();
    let launches = (0..generator.range.launches()).map(|launch| {
        let argument = |parameter: &Parameter| (parameter.name.clone(), parameter.arguments[launch].clone());
        generator.range.launch(launch, generator.parameters.iter().map(argument).collect())
    });
    Case {
        source: indent(&source),
        modern: generator.modern,
        relaxed: generator.has(Idioms)
            && ![Floats, Halves, Images].into_iter().any(|feature| generator.has(feature)),
        launches: launches.collect(),
        buffers: generator.buffers,
    }
}

/// Indents lines by their braces, and drops the empty ones.
pub fn indent(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for line in source.lines().map(str::trim).filter(|line| !line.is_empty()) {
        text += &format!("{}{line}\n", "    ".repeat(depth.saturating_sub(line.starts_with('}').into())));
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
    }
    text
}

impl Generator {
    fn new(dice: Dice) -> Self {
        let density = dice.pick(&[6, 10, 10, 14, 14, 25]);
        let drawn = FEATURES.into_iter().filter(|(_, weight)| dice.percent(weight * density));
        let features: Vec<Feature> = drawn.map(|(feature, _)| feature).collect();
        let has = |feature| features.contains(&feature);
        let modern = has(Svm) || has(Collectives) || dice.percent(25);
        let mut scalars = vec![Scalar::Int, Scalar::Uint, dice.pick(&INTEGERS), dice.pick(&INTEGERS)];
        let float = dice.pick(&[Scalar::Float, Scalar::Float, Scalar::Double]);
        for (feature, scalar) in
            [(NarrowIntegers, dice.pick(&INTEGERS[..4])), (Floats, float), (Halves, Scalar::Half)]
        {
            scalars.extend(vec![scalar; if has(feature) { 4 } else { 0 }]);
        }
        let width = if has(Vectors) { dice.pick(&[2, 2, 3, 4, 4, 4, 8, 16]) } else { 1 };
        let base = dice.pick(&[
            1 << 31,
            1 << 31,
            1 << 32,
            1 << 32,
            3 << 30,
            10_000_000_000,
            1_700_000_000_000,
            1 << 40,
        ]);
        Self {
            range: Range::new(&dice, modern, has(Cooperation) || has(Collectives), has(LargeBases)),
            base: (base + dice.pick(&[0, 0, 5, -9, -20, -100])) * dice.pick(&[1, 1, 1, -1])
                / dice.pick(&[1, 1, 1, 1, 2, 4]),
            widths: vec![1, width],
            dice,
            features,
            modern,
            scalars,
            records: Vec::new(),
            names: Cell::new(0),
            definitions: String::new(),
            parameters: Vec::new(),
            buffers: BTreeMap::new(),
            arrays: Vec::new(),
            by_value: Vec::new(),
            images: Vec::new(),
            helpers: Vec::new(),
            scope: Scope::default(),
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn sometimes(&self, feature: Feature, percent: u64) -> bool {
        self.has(feature) && self.dice.percent(percent)
    }

    /// One of the counts, or none without the feature.
    fn count(&self, feature: Feature, counts: &[u32]) -> u32 {
        if self.has(feature) { self.dice.pick(counts) } else { 0 }
    }

    fn fresh(&self, prefix: &str) -> String {
        self.names.set(self.names.get() + 1);
        format!("{prefix}{}", self.names.get())
    }

    fn number(&self) -> Number {
        self.dice.pick(&self.scalars).times(self.dice.pick(&self.widths))
    }
}

fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}
