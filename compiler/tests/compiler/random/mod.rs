//! Random kernels must give the same results in the interpreter, unoptimised, and as native code.
//!
//! `GANTRY_SEEDS=FIRST..END` runs other seeds. Each kernel is saved under `target/tmp` while it runs, and stays
//! there if it fails. `GANTRY_REPLAY=FILE` runs such a file, perhaps after cutting it down.

mod expressions;
mod program;
mod statements;

use crate::execute::{Run, succeed};
use gantry_codegen::Cpu;
use gantry_compiler::launch::{self, Overrides, Tier};
use gantry_compiler::{Input, build};
use gantry_ir::Inline;
use std::fmt::Write;
use std::path::Path;

pub struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (self.0 ^ self.0 >> 29).wrapping_mul(0x9fb2_1c65_1e98_df25) >> 32
    }

    fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// A list of words, small and large by turns.
fn words(random: &mut Random, count: usize) -> String {
    let word = |_| (random.next() as i32 >> random.pick(&[0, 0, 16, 26, 29])).to_string();
    format!("[{}]", (0..count).map(word).collect::<Vec<_>>().join(","))
}

fn overrides(line: &str) -> Overrides {
    let [lanes, tier, specialise, mask] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}?") };
    Overrides {
        lanes: lanes.parse().ok(),
        tier: Some(if tier == "wide" { Tier::Wide } else { Tier::Cranelift }),
        specialise: Some(specialise == "specialised"),
        cpu: Some(Cpu::host().without(mask)),
        ..Overrides::default()
    }
}

/// Runs a source in each way that its `// try:` lines name. Functions named `outlined...` stay calls.
fn check(source: &str) {
    let lines = |prefix: &'static str| source.lines().filter_map(move |line| line.strip_prefix(prefix));
    let program = succeed(build(Input::Source(source.as_bytes()), &String::from_iter(lines("// options: "))));
    let mut module = program.kernels()[0].module().clone();
    for function in module.functions.values_mut().filter(|function| function.name.contains("outlined")) {
        function.inline = Inline::Cold;
    }
    let code = launch::kernels(module).unwrap().remove(0);
    let mut launch = String::from_iter(lines("// run: "));
    let mut random = Random(1);
    write!(launch, " in={} table={}", words(&mut random, program::INPUT_WORDS), words(&mut random, 64))
        .unwrap();
    let run = Run::new(&code, &launch);
    let expected = run.interpreted(code.module(), code.info());
    for way in lines("// try: ") {
        println!("trying {way}");
        for ((name, got), (_, expected)) in run.natively(overrides(way)).iter().zip(&expected) {
            let mut pairs = got.split(' ').zip(expected.split(' ')).enumerate();
            if let Some((index, (got, expected))) = pairs.find(|(_, (got, expected))| got != expected) {
                panic!("wrong result with {way}: {name}[{index}] is {got} and not {expected}");
            }
        }
    }
}

/// Every lane count once. The back ends take turns, so that a few seeds cover all pairs.
fn ways(seed: u64, random: &mut Random) -> String {
    let back_ends = [("wide", "none"), ("cranelift", "none"), ("wide", "avx512")];
    let way = |(lanes, turn): (u8, u64)| {
        let (tier, mask) = back_ends[((seed + turn) % 3) as usize];
        format!("// try: {lanes} {tier} {} {mask}\n", random.pick(&["general", "specialised"]))
    };
    [1, 4, 8, 16, 32, 64].into_iter().zip(0..).map(way).collect()
}

#[test]
fn native_code_agrees_with_the_interpreter() {
    if let Some(path) = std::env::var_os("GANTRY_REPLAY") {
        return check(&std::fs::read_to_string(path).unwrap());
    }
    let range = std::env::var("GANTRY_SEEDS").unwrap_or("0..9".into());
    let (first, end) = range.split_once("..").expect("GANTRY_SEEDS is FIRST..END");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = Random(seed);
        let source = ways(seed, &mut random) + &program::generate(random);
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.cl"));
        std::fs::write(&path, &source).unwrap();
        println!("running {}", path.display());
        check(&source);
        std::fs::remove_file(path).unwrap();
    }
}
