//! Results that are not a matter of ULP: second results, integers, neighbours, and the common functions.

use super::values::{Real, pairs};
use gantry_tests::Rig;
use half::f16;

/// Runs `body`, which sets `result` from `x` and `y`, and compares it with `expected`, zeros' signs included.
fn check<T: Real>(body: &str, expected: impl Fn(f64, f64) -> f64) {
    let (rig, ty, (xs, ys)) = (Rig::new(), T::NAME, pairs::<T>(2000));
    let kernel = rig.kernel(&format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void run(global double *out, global {ty} *xs, global {ty} *ys) {{
            size_t i = get_global_id(0);
            {ty} x = xs[i], y = ys[i], other;
            int n;
            out[i] = ({body});
        }}"
    ));
    let out = rig.zeroed::<f64>(xs.len());
    kernel.run(&[xs.len()], &[&out, &rig.buffer(&xs), &rig.buffer(&ys)]);
    for ((x, y), actual) in xs.iter().zip(&ys).zip(out.read()) {
        let (x, y) = (x.widen(), y.widen());
        let expected = expected(x, y);
        let agrees = actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan());
        assert!(agrees, "{ty}: {body} is {actual:e}, not {expected:e}, for x = {x:e} and y = {y:e}");
    }
}

fn check_second_results<T: Real>() {
    let rounded = |value: f64| T::narrow(value).widen();
    let below_one = 1.0 - libm::ldexp(1.0, -T::BITS);
    check::<T>("frexp(x, &n), n", |x, _| if x.is_finite() { libm::frexp(x).1.into() } else { 0.0 });
    check::<T>("ilogb(x)", |x, _| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into());
    check::<T>("modf(x, &other), other", |x, _| x.trunc());
    check::<T>("fract(x, &other), other", |x, _| x.floor());
    check::<T>("fract(x, &other)", |x, _| match x == 0.0 || x.is_infinite() {
        true => 0f64.copysign(x),
        false => rounded(x - x.floor()).clamp(0.0, below_one),
    });
    check::<T>("remquo(x, y, &n), n", |x, y| match libm::remquo(x, y) {
        (remainder, _) if remainder.is_nan() => 0.0,
        (_, quotient) => (quotient % 128).into(),
    });
    check::<T>("lgamma_r(x, &n), n", |x, _| match x.is_nan() || (x <= 0.0 && x == x.floor()) {
        true => 0.0,
        false => libm::lgamma_r(x).1.into(),
    });
    check::<T>("!isfinite(x) | (sincos(x, &other) == sin(x) && other == cos(x))", |_, _| 1.0);
}

#[test]
fn second_results_are_exact() {
    check_second_results::<f16>();
    check_second_results::<f32>();
    check_second_results::<f64>();
}

#[test]
fn nextafter_takes_one_step() {
    check::<f64>("nextafter(x, y)", libm::nextafter);
    check::<f32>("nextafter(x, y)", |x, y| libm::nextafterf(x as f32, y as f32).into());
    check::<f16>("nextafter(x, y)", |x, y| match libm::nextafter(x, y) {
        next if x == y || next.is_nan() => next,
        next if x == 0.0 => f16::from_bits(1).to_f64().copysign(next),
        next if next.abs() > x.abs() => f16::from_bits(f16::from_f64(x).to_bits() + 1).into(),
        _ => f16::from_bits(f16::from_f64(x).to_bits() - 1).into(),
    });
}

#[test]
fn fma_rounds_once() {
    check::<f64>("fma(x, y, -(x * y))", |x, y| libm::fma(x, y, -(x * y)));
    check::<f32>("fma(x, y, x)", |x, y| libm::fmaf(x as f32, y as f32, x as f32).into());
    // The product lies halfway between two halves, and the addend is far too small for a float to keep.
    check::<f16>("fma((half)1.5, (half)683, as_half((ushort)1))", |_, _| 1025.0);
}

#[test]
fn nan_is_quiet_whatever_its_code() {
    check::<f32>("as_uint(nan(as_uint(x))) >> 22", |_, _| 511.0);
    check::<f64>("as_ulong(nan(as_ulong(x))) >> 51", |_, _| 4095.0);
    check::<f16>("as_ushort(nan(as_ushort(x))) >> 9", |_, _| 63.0);
}

#[test]
fn common_functions_follow_their_definitions() {
    check::<f64>("clamp(x, -1.0, 2.0)", |x, _| if x.is_nan() { -1.0 } else { x.clamp(-1.0, 2.0) });
    check::<f64>("max(x, y)", |x, y| if x < y { y } else { x });
    check::<f64>("min(x, y)", |x, y| if y < x { y } else { x });
    check::<f32>("step(y, x)", |x, y| if x < y { 0.0 } else { 1.0 });
    check::<f32>("sign(x)", |x, _| match x {
        0.0 => x,
        _ if x.is_nan() => 0.0,
        _ => x.signum(),
    });
    check::<f32>("mix(2.0f, 6.0f, step(y, x) / 4)", |x, y| if x < y { 2.0 } else { 3.0 });
    check::<f32>("smoothstep(1.0f, 5.0f, 7 - 5 * step(y, x))", |x, y| if x < y { 1.0 } else { 0.15625 });
}

#[test]
fn familiar_values_come_out_exactly() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void run(global float *out, float one) {
            float values[] = {
                cos(one - 1), sin(M_PI_2_F * one), exp(one - 1), exp2(10 * one), exp10(3 * one), log2(8 * one),
                pow(2, 20 * one), pow(10, 3 * one), pown(-3, 3 * (int)one), cbrt(27 * one), tgamma(6 * one),
                atan2pi(one, -one),
            };
            out[get_global_id(0)] = values[get_global_id(0)];
        }",
    );
    let out = rig.zeroed::<f32>(12);
    kernel.run(&[12], &[&out, &1f32]);
    assert_eq!(out.read(), [1.0, 1.0, 1.0, 1024.0, 1000.0, 3.0, 1048576.0, 1000.0, -27.0, 3.0, 120.0, 0.75]);
}
