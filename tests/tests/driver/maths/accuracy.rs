//! Holds each function to the specification's limit. With `--nocapture` it prints the worst errors.
//!
//! `GANTRY_TEST_SAMPLES` sets the number of seeded arguments for each function.

use super::reference::Reference;
use super::values::{Real, pairs};
use gantry_tests::Rig;
use half::f16;

const ROUNDED: f64 = 0.5;
/// Halves are computed as floats and rounded, so no limit needs to be wider than this.
const HALF_LIMIT: f64 = 0.501;

/// The arguments of a call, the limit in ULP, and the functions that share them.
const FUNCTIONS: &[(&str, f64, &str)] = &[
    ("x", 0.0, "ceil fabs floor logb rint round trunc"),
    ("x", ROUNDED, "sqrt"),
    ("x", 2.0, "cbrt degrees log1p radians rsqrt"),
    ("x", 3.0, "exp exp10 exp2 expm1 log log10 log2"),
    ("x", 4.0, "acos acosh asin asinh cos cosh cospi sin sinh sinpi"),
    ("x", 5.0, "acospi asinpi atan atanh atanpi tan tanh"),
    ("x", 6.0, "tanpi"),
    ("x", 16.0, "erf erfc lgamma tgamma"),
    ("x, y", 0.0, "copysign fmax fmin fmod maxmag minmag remainder"),
    ("x, y", ROUNDED, "fdim"),
    ("x, y", 4.0, "hypot"),
    ("x, y", 6.0, "atan2 atan2pi"),
    ("x, y", 16.0, "pow powr"),
    ("x, n", ROUNDED, "ldexp"),
    ("x, n", 16.0, "pown rootn"),
    ("x, &n", 0.0, "frexp"),
    ("x, &y", 0.0, "modf"),
];

/// Whether the specification leaves the result open.
fn is_unspecified(name: &str, x: f64, y: f64) -> bool {
    match name {
        "fmax" | "fmin" | "maxmag" | "minmag" => x == 0.0 && y == 0.0,
        // It has no limit at all, and among negative numbers it loses bits near its zeros.
        "lgamma" => x < -2.0,
        _ => false,
    }
}

struct Bench<T> {
    rig: Rig,
    xs: Vec<T>,
    ys: Vec<T>,
    options: &'static str,
}

impl<T: Real> Bench<T> {
    fn new() -> Self {
        let count = std::env::var("GANTRY_TEST_SAMPLES").map_or(4000, |count| count.parse().unwrap());
        let (xs, ys) = pairs(count);
        Self { rig: Rig::new(), xs, ys, options: "" }
    }

    /// The largest error and its arguments, among those that `counts` accepts.
    fn worst(
        &self,
        name: &str,
        arguments: &str,
        reference: &str,
        counts: impl Fn(f64, f64) -> bool,
    ) -> [f64; 3] {
        let (rig, ty) = (&self.rig, T::NAME);
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void run(global {ty} *out, global {ty} *xs, global {ty} *ys) {{
                size_t i = get_global_id(0);
                {ty} x = xs[i], y = ys[i];
                int n = convert_int_sat(y);
                out[i] = {name}({arguments});
            }}"
        );
        let kernel = rig.program(&source, self.options).only_kernel();
        let out = rig.zeroed::<T>(self.xs.len());
        kernel.run(&[self.xs.len()], &[&out, &rig.buffer(&self.xs), &rig.buffer(&self.ys)]);
        let (reference, mut worst) = (Reference::named(reference), [0.0; 3]);
        for ((x, y), actual) in self.xs.iter().zip(&self.ys).zip(out.read()) {
            let (x, y) =
                (x.widen(), if arguments == "x, n" { f64::from(y.widen() as i32) } else { y.widen() });
            let error = if counts(x, y) { reference.ulp_error(x, y, actual) } else { 0.0 };
            if error > worst[0] {
                worst = [error, x, y];
            }
        }
        worst
    }
}

fn check_all<T: Real>(widest_limit: f64) {
    let (bench, mut failures) = (Bench::<T>::new(), Vec::new());
    for &(arguments, limit, names) in FUNCTIONS {
        for name in names.split(' ') {
            let [error, x, y] = bench.worst(name, arguments, name, |x, y| !is_unspecified(name, x, y));
            println!("{} {name} {error:.2} of {limit}", T::NAME);
            // The reference has rounding errors of its own.
            if error > limit.min(widest_limit) * 1.002 {
                failures.push(format!("{name}({x:e}, {y:e}) is off by {error} ULP"));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn floats_are_within_the_limits() {
    check_all::<f32>(f64::MAX);
}

#[test]
fn doubles_are_within_the_limits() {
    check_all::<f64>(f64::MAX);
}

#[test]
fn halves_are_all_but_correctly_rounded() {
    check_all::<f16>(HALF_LIMIT);
}

#[test]
fn fast_forms_are_close_for_ordinary_arguments() {
    let bench = Bench::<f32>::new();
    let is_ordinary = |x: f64, y: f64| (0.01..30.0).contains(&x) && (0.01..4.0).contains(&y.abs());
    for name in "sin cos tan exp exp2 exp10 log log2 log10 sqrt rsqrt recip powr divide".split(' ') {
        let arguments = if matches!(name, "powr" | "divide") { "x, y" } else { "x" };
        for prefix in ["native", "half"] {
            let [error, x, y] = bench.worst(&format!("{prefix}_{name}"), arguments, name, is_ordinary);
            println!("float {prefix}_{name} {error:.2}");
            assert!(error < 128.0, "{prefix}_{name}({x}, {y}) is off by {error} ULP");
        }
    }
}

/// Whether the arguments and the result are normal floats with room to spare, as the relaxed limits suppose.
fn is_moderate(name: &str, x: f64, y: f64) -> bool {
    let result = match name {
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "exp10" => 10f64.powf(x),
        "pow" | "powr" => x.powf(y),
        "divide" => x / y,
        _ => x / 65536.0 + 1.0,
    };
    let is_angle = matches!(name, "sin" | "cos" | "tan");
    [x, y, result].iter().all(|value| (1e-37..1e37).contains(&value.abs()))
        && (!is_angle || x.abs() <= 65536.0)
}

#[test]
fn relaxed_and_half_forms_are_within_their_limits() {
    let plain = Bench::<f32>::new();
    let relaxed = Bench::<f32> { options: "-cl-fast-relaxed-math", ..Bench::new() };
    let limits = [
        ("sin", 4.0),
        ("cos", 4.0),
        ("tan", 5.0),
        ("exp2", 3.0),
        ("exp", 180.0),
        ("exp10", 180.0),
        ("powr", 512.0),
    ];
    let halves = limits.map(|(name, limit)| (&plain, format!("half_{name}"), name, limit));
    let others =
        limits.into_iter().chain([("pow", 512.0)]).map(|(name, limit)| (&relaxed, name.into(), name, limit));
    // With no name, the parentheses of the call hold the whole expression.
    for (bench, call, name, limit) in others.chain(halves).chain([(&relaxed, String::new(), "divide", 2.5)]) {
        let arguments = match name {
            "pow" | "powr" => "x, y",
            "divide" => "x / y",
            _ => "x",
        };
        let [error, x, y] = bench.worst(&call, arguments, name, |x, y| is_moderate(name, x, y));
        println!("float {call}({arguments}) {} {error:.2}", bench.options);
        assert!(error <= limit, "{call}({arguments}) is off by {error} ULP at {x:e}, {y:e}");
    }
}

#[test]
fn relaxed_maths_leaves_doubles_exact_and_bounds_nan() {
    let bench = Bench::<f64> { options: "-cl-fast-relaxed-math", ..Bench::new() };
    assert!(bench.worst("", "x / y", "divide", |_, _| true)[0] <= ROUNDED * 1.002);
    for name in ["fmin", "fmax"] {
        assert_eq!(bench.worst(name, "x, y", name, |x, y| (x * y).abs() > 0.0)[0], 0.0, "{name}");
    }
    let source = "kernel void run(global float *x) {
        x[0] = fmax(x[0], 1.0f), x[1] = fmax(2.0f, x[1]), x[2] = fmin(3.0f, x[2]), x[3] = clamp(x[3], 4.0f, 5.0f);
    }";
    let values = bench.rig.buffer(&[f32::NAN; 4]);
    bench.rig.program(source, bench.options).only_kernel().run(&[1], &[&values]);
    assert_eq!(values.read(), [1.0, 2.0, 3.0, 4.0]);
}
