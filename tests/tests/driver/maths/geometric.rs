//! The geometric functions.

use super::values::{Draw, Real};
use fastrand::Rng;
use gantry_tests::Rig;

/// Evaluates a `T4` expression of `p` and of `q`, the vector after it.
fn evaluate<T: Real>(expression: &str, vectors: &[[f64; 4]]) -> Vec<[f64; 4]> {
    let (rig, ty) = (Rig::new(), T::NAME);
    let kernel = rig.kernel(&format!(
        "kernel void run(global {ty}4 *out, global {ty}4 *in) {{
            size_t i = get_global_id(0);
            {ty}4 p = in[i], q = in[(i + 1) % get_global_size(0)];
            out[i] = ({ty}4)({expression});
        }}"
    ));
    let narrowed: Vec<_> = vectors.iter().map(|vector| vector.map(T::narrow)).collect();
    let out = rig.zeroed::<[T; 4]>(vectors.len());
    kernel.run(&[vectors.len()], &[&out, &rig.buffer(&narrowed)]);
    out.read().into_iter().map(|vector| vector.map(T::widen)).collect()
}

fn check_norms<T: Real>() {
    let (mut random, tolerance) = (Rng::with_seed(2), libm::ldexp(8.0, -T::BITS));
    let exponents = 4 - T::MAX_EXPONENT..T::MAX_EXPONENT - 2;
    let at_scale = |exponent| {
        [(); 4].map(|()| T::narrow(libm::ldexp(random.signed_unit().mul_add(0.25, 0.75), exponent)).widen())
    };
    let vectors: Vec<_> = exponents.map(at_scale).collect();
    let lengths = evaluate::<T>("length(p.x), length(p.xy), distance(p.xyz, 0 * p.xyz), length(p)", &vectors);
    let units = evaluate::<T>("normalize(p)", &vectors);
    for ((vector, lengths), unit) in vectors.iter().zip(lengths).zip(units) {
        let length_of =
            |width: usize| vector[..width].iter().fold(0.0, |length, &next| libm::hypot(length, next));
        for axis in 0..4 {
            assert!((lengths[axis] / length_of(axis + 1) - 1.0).abs() < tolerance, "length of {vector:?}");
            assert!((unit[axis] - vector[axis] / length_of(4)).abs() < tolerance, "normalize of {vector:?}");
        }
    }
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    check_norms::<f32>();
    check_norms::<f64>();
}

#[test]
fn normalize_handles_zero_infinity_and_nan() {
    let vectors =
        [[0.0; 4], [5.0, f64::NEG_INFINITY, 0.0, 1e30], [0.0, 1e-45, 0.0, 0.0], [1.0, f64::NAN, 0.0, 0.0]];
    let units = evaluate::<f32>("normalize(p)", &vectors);
    assert_eq!(units[..3], [[0.0; 4], [0.0, -1.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]]);
    assert!(units[3].iter().all(|component| component.is_nan()));
    let lopsided = [libm::ldexp(1.0, 80), libm::ldexp(1.0, -60), 0.0, 0.0];
    assert_eq!(evaluate::<f32>("normalize(p)", &[lopsided]), [[1.0, libm::ldexp(1.0, -140), 0.0, 0.0]]);
    assert_eq!(evaluate::<f32>("fast_normalize(p)", &[[0.0; 4], [2.0; 4]]), [[0.0; 4], [0.5; 4]]);
}

#[test]
fn products_of_small_integers_are_exact() {
    let vectors = [[1.0, 2.0, 3.0, 4.0], [5.0, -6.0, 7.0, 8.0]];
    assert_eq!(evaluate::<f32>("cross(p, q)", &vectors)[0], [32.0, 8.0, -16.0, 0.0]);
    let dots = "dot(p.x, q.x), dot(p.xy, q.xy), dot(p.xyz, q.xyz), dot(p, q)";
    assert_eq!(evaluate::<f64>(dots, &vectors)[0], [5.0, -7.0, 14.0, 46.0]);
}
