//! OpenCL's number types as bits, values to try, and a way to evaluate expressions on the device.

use fastrand::Rng;
use gantry_tests::{Argument, Rig};
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind(pub &'static str);

pub const INTEGERS: [Kind; 8] = [
    Kind("char"),
    Kind("uchar"),
    Kind("short"),
    Kind("ushort"),
    Kind("int"),
    Kind("uint"),
    Kind("long"),
    Kind("ulong"),
];
pub const FLOATS: [Kind; 3] = [Kind("half"), Kind("float"), Kind("double")];
pub const INT: Kind = Kind("int");
pub const UINT: Kind = Kind("uint");
pub const ULONG: Kind = Kind("ulong");

pub fn all_kinds() -> impl Iterator<Item = Kind> {
    INTEGERS.into_iter().chain(FLOATS)
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.0)
    }
}

impl Kind {
    pub fn bytes(self) -> usize {
        match self.0.trim_start_matches('u') {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            _ => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        FLOATS.contains(&self)
    }

    pub fn is_signed(self) -> bool {
        !self.0.starts_with('u')
    }

    pub fn as_integer(self, signed: bool) -> Self {
        INTEGERS[2 * self.bytes().ilog2() as usize + usize::from(!signed)]
    }

    pub fn min(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits()) - 1
    }

    pub fn wrap(self, number: i128) -> u64 {
        number.rem_euclid(1 << self.bits()) as u64
    }

    pub fn saturate(self, number: i128) -> u64 {
        self.wrap(number.clamp(self.min(), self.max()))
    }

    pub fn integer(self, bits: u64) -> i128 {
        i128::from(bits) - if i128::from(bits) > self.max() { 1 << self.bits() } else { 0 }
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.0 {
            "half" => f16::from_bits(bits as u16).to_f64(),
            "float" => f32::from_bits(bits as u32).into(),
            "double" => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The bits of a number that the type can hold, or of one near it.
    pub fn encode(self, number: f64) -> u64 {
        match self.0 {
            "half" => f16::from_f64(number).to_bits().into(),
            "float" => (number as f32).to_bits().into(),
            "double" => number.to_bits(),
            _ => self.saturate(number as i128),
        }
    }

    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || self.real(a).is_nan() && self.real(b).is_nan()
    }

    pub fn pack(self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(self.bytes())).collect()
    }

    pub fn unpack(self, bytes: &[u8]) -> Vec<u64> {
        let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks(self.bytes()).map(word).collect()
    }

    /// Values at the limits of this type and of others, on either side of zero, with their neighbours.
    pub fn edges(self) -> Vec<u64> {
        let powers = [0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64].map(|exponent| 2f64.powi(exponent));
        let fractions = [0.0, 0.5, 1.5, 2.5, 254.5, 255.5, 2049.0, 65504.0, 65520.0, f64::INFINITY, f64::NAN];
        let small = [-14, -24, -25, -126, -149, -150, -1022].map(|exponent| 2f64.powi(exponent));
        let numbers = powers.into_iter().chain(fractions).chain(small).chain([f32::MAX.into()]);
        let centres = numbers.flat_map(|number| [self.encode(number), self.encode(-number)]);
        let mut edges: Vec<_> =
            centres.flat_map(|bits| [-1, 0, 1].map(|step| self.wrap(i128::from(bits) + step))).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}

pub trait Draw {
    fn column(&mut self, kind: Kind, count: usize) -> Vec<u64>;
}

impl Draw for Rng {
    /// Every edge once, then a mixture of edges, arbitrary bits and numbers of every size.
    fn column(&mut self, kind: Kind, count: usize) -> Vec<u64> {
        let edges = kind.edges();
        let mut draw = |index: usize| match self.usize(..3) {
            _ if index < edges.len() => edges[index],
            0 => edges[self.usize(..edges.len())],
            1 => kind.wrap(self.u64(..).into()),
            _ => kind.encode((self.u64(..) as i64 >> self.u32(..64)) as f64 / 8.0),
        };
        (0..count).map(&mut draw).collect()
    }
}

/// Runs the kernel `k` of `source` on a buffer for each byte vector, and reads all of them back.
pub fn launch(source: &str, global: &[usize], local: &[usize], buffers: &mut [Vec<u8>]) {
    launch_at(source, &vec![0; global.len()], global, local, buffers);
}

pub fn launch_at(source: &str, offset: &[usize], global: &[usize], local: &[usize], buffers: &mut [Vec<u8>]) {
    let rig = Rig::new();
    let kernel = rig.program(source, "-cl-std=CL3.0").only_kernel();
    let on_device: Vec<_> = buffers.iter().map(|bytes| rig.buffer(bytes)).collect();
    kernel.set_all(&on_device.iter().map(|buffer| buffer as &dyn Argument).collect::<Vec<_>>());
    assert_eq!(kernel.try_run(offset, global, local), 0, "{source}");
    buffers.iter_mut().zip(&on_device).for_each(|(bytes, buffer)| *bytes = buffer.read());
}

pub fn suffix(width: usize) -> String {
    if width == 1 { String::new() } else { width.to_string() }
}

/// An expression of `a`, `b`, `c` and `d`, in which `#` stands for the width, and its value for one
/// component of each. None is a result that the specification leaves open.
pub struct Case<'a> {
    pub expression: String,
    pub result: Kind,
    pub reference: Box<Reference<'a>>,
}

type Reference<'a> = dyn Fn(&[u64]) -> Option<u64> + 'a;

pub fn case<'a>(expression: &str, result: Kind, reference: impl Fn(&[u64]) -> u64 + 'a) -> Case<'a> {
    Case { expression: expression.to_owned(), result, reference: Box::new(move |x| Some(reference(x))) }
}

/// Evaluates all cases in one kernel, on edge and seeded values of the argument types.
pub fn check(arguments: &[Kind], width: usize, cases: &[Case]) {
    const COUNT: usize = 48 * 25;
    let mut random = Rng::with_seed(width as u64);
    let columns: Vec<_> = arguments.iter().map(|&kind| random.column(kind, COUNT)).collect();

    let n = suffix(width);
    let (mut params, mut body) = (String::new(), String::new());
    for (kind, name) in arguments.iter().zip('a'..) {
        params += &format!(", global {kind} *{name}s");
        let load = if width == 1 { format!("{name}s[i]") } else { format!("vload{n}(i, {name}s)") };
        body += &format!("{kind}{n} {name} = {load};\n");
    }
    for (index, Case { expression, result, .. }) in cases.iter().enumerate() {
        let (value, to) =
            (expression.replace('#', &n), format!("(global {result} *)(out + {})", index * COUNT));
        body += &if width == 1 {
            format!("({to})[i] = {value};\n")
        } else {
            format!("vstore{n}({value}, i, {to});\n")
        };
    }
    let source =
        format!("kernel void k(global ulong *out{params}) {{ size_t i = get_global_id(0);\n{body}}}");
    let mut buffers = vec![vec![0; 8 * COUNT * cases.len()]];
    buffers.extend(arguments.iter().zip(&columns).map(|(kind, column)| kind.pack(column)));
    launch(&source, &[COUNT / width], &[25], &mut buffers);

    for (case, output) in cases.iter().zip(buffers[0].chunks(8 * COUNT)) {
        for (index, &found) in case.result.unpack(output)[..COUNT].iter().enumerate() {
            let inputs: Vec<_> = columns.iter().map(|column| column[index]).collect();
            let expected = (case.reference)(&inputs).unwrap_or(found);
            assert!(
                case.result.same(found, expected),
                "{} of {arguments:?} {inputs:#x?} at width {width} is {found:#x}, not {expected:#x}",
                case.expression
            );
        }
    }
}
