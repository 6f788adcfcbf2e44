use super::support::{Case, FLOATS, INTEGERS, Kind, all_kinds, case, check};
use std::cmp::Ordering;

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// Rounds by choosing between the two values of the type that enclose the number.
pub fn to_float(from: Kind, bits: u64, to: Kind, mode: &str) -> u64 {
    let near = from.real(bits);
    let integer = (!from.is_float()).then(|| from.integer(bits).abs());
    let compare_with = |real: f64| match integer {
        None => near.abs().total_cmp(&real),
        Some(integer) => integer.cmp(&(real as i128)).then(0f64.total_cmp(&real.fract())),
    };
    if !near.is_finite() {
        return to.encode(near);
    }
    let guess = to.encode(near.abs());
    let low = guess - u64::from(compare_with(to.real(guess)).is_lt());
    let high = low + 1;
    assert!(compare_with(to.real(low)).is_ge() && compare_with(to.real(high)).is_lt());
    let is_negative = near.is_sign_negative();
    let goes_up = match mode {
        _ if compare_with(to.real(low)).is_eq() => false,
        "_rtz" => false,
        "_rtp" => !is_negative,
        "_rtn" => is_negative,
        _ if to.bytes() == 8 => return near.to_bits(),
        _ => {
            let gap = if to.real(high).is_finite() { high } else { low };
            let halfway = to.real(low) + (to.real(gap) - to.real(gap - 1)) / 2.0;
            compare_with(halfway).then(if low % 2 == 1 { Ordering::Greater } else { Ordering::Less }).is_gt()
        }
    };
    (low + u64::from(goes_up)) | u64::from(is_negative) << (to.bits() - 1)
}

fn to_integer(from: Kind, bits: u64, mode: &str) -> i128 {
    let real = from.real(bits);
    match mode {
        _ if !from.is_float() => from.integer(bits),
        "_rte" => real.round_ties_even() as i128,
        "_rtp" => real.ceil() as i128,
        "_rtn" => real.floor() as i128,
        _ => real as i128,
    }
}

#[test]
fn conversions_to_floats_round_as_asked() {
    for from in all_kinds() {
        let each_mode = |to: Kind| {
            MODES.map(|mode| {
                case(&format!("convert_{to}#{mode}(a)"), to, move |x| to_float(from, x[0], to, mode))
            })
        };
        check(&[from], 1, &FLOATS.into_iter().flat_map(each_mode).collect::<Vec<_>>());
    }
}

#[test]
fn conversions_to_integers_round_wrap_and_saturate() {
    for from in all_kinds() {
        let mut cases = Vec::new();
        for to in INTEGERS {
            for &mode in if from.is_float() { &MODES[..] } else { &MODES[..1] } {
                let exact = move |x: &[u64]| to_integer(from, x[0], mode);
                cases.push(case(&format!("convert_{to}#_sat{mode}(a)"), to, move |x| to.saturate(exact(x))));
                let fits =
                    move |x: &[u64]| !from.real(x[0]).is_nan() && (to.min()..=to.max()).contains(&exact(x));
                cases.push(Case {
                    expression: format!("convert_{to}#{mode}(a)"),
                    result: to,
                    reference: Box::new(move |x| (!from.is_float() || fits(x)).then(|| to.wrap(exact(x)))),
                });
            }
        }
        check(&[from], 1, &cases);
    }
}

#[test]
fn every_width_converts() {
    let (from, to) = (Kind("float"), Kind("uchar"));
    for width in [2, 3, 4, 8, 16] {
        let rounded = case("convert_uchar#_sat_rte(a)", to, |x| to.saturate(to_integer(from, x[0], "_rte")));
        check(&[from], width, &[rounded]);
    }
}

#[test]
fn a_nan_keeps_the_top_of_its_payload_as_a_half() {
    let call = "as_ushort(convert_half(as_float(a | 0x7fc00000)))";
    let narrowed = case(call, Kind("ushort"), |x| x[0] >> 16 & 0x8000 | 0x7e00 | x[0] >> 13 & 0x3ff);
    check(&[Kind("uint")], 1, &[narrowed]);
}
