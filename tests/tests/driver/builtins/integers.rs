use super::support::{Case, INT, INTEGERS, Kind, UINT, case, check};

fn on_numbers<'a>(kind: Kind, expression: &str, reference: fn(Kind, i128, i128, i128) -> u64) -> Case<'a> {
    case(expression, kind, move |x| {
        reference(kind, kind.integer(x[0]), kind.integer(x[1]), kind.integer(x[2]))
    })
}

fn high_half(kind: Kind, a: i128, b: i128) -> i128 {
    // The product of two ulongs may pass the range of i128, but its upper 64 bits are still right.
    a.wrapping_mul(b) >> kind.bits()
}

fn bits_of(kind: Kind, number: i128) -> impl DoubleEndedIterator<Item = i128> {
    (0..kind.bits()).map(move |position| number >> position & 1)
}

#[test]
fn arithmetic_is_exact() {
    for (kind, width) in INTEGERS.into_iter().zip([3, 1, 1, 2, 1, 2, 1, 1]) {
        let unsigned = kind.as_integer(false);
        let cases = [
            Case { result: unsigned, ..on_numbers(kind, "abs(a)", |t, a, _, _| t.wrap(a.abs())) },
            Case {
                result: unsigned,
                ..on_numbers(kind, "abs_diff(a, b)", |t, a, b, _| t.wrap((a - b).abs()))
            },
            on_numbers(kind, "add_sat(a, b)", |t, a, b, _| t.saturate(a + b)),
            on_numbers(kind, "sub_sat(a, b)", |t, a, b, _| t.saturate(a - b)),
            on_numbers(kind, "hadd(a, b)", |t, a, b, _| t.wrap((a + b) >> 1)),
            on_numbers(kind, "rhadd(a, b)", |t, a, b, _| t.wrap((a + b + 1) >> 1)),
            on_numbers(kind, "min(a, b)", |t, a, b, _| t.wrap(a.min(b))),
            on_numbers(kind, &format!("max(a, ({kind})9)"), |t, a, _, _| t.wrap(a.max(9))),
            on_numbers(kind, "clamp(a, min(b, c), max(b, c))", |t, a, b, c| {
                t.wrap(a.clamp(b.min(c), b.max(c)))
            }),
            on_numbers(kind, "mul_hi(a, b)", |t, a, b, _| t.wrap(high_half(t, a, b))),
            on_numbers(kind, "mad_hi(a, b, c)", |t, a, b, c| t.wrap(high_half(t, a, b) + c)),
            on_numbers(kind, "mad_sat(a, b, c)", |t, a, b, c| {
                t.saturate(a.saturating_mul(b).saturating_add(c))
            }),
        ];
        check(&[kind; 3], width, &cases);
    }
}

#[test]
fn bits_are_counted_and_moved() {
    for (kind, width) in INTEGERS.into_iter().zip([1, 2, 3, 1, 2, 1, 1, 1]) {
        let cases = [
            on_numbers(kind, "clz(a)", |t, a, _, _| {
                bits_of(t, a).rev().take_while(|&bit| bit == 0).count() as u64
            }),
            on_numbers(kind, "ctz(a)", |t, a, _, _| bits_of(t, a).take_while(|&bit| bit == 0).count() as u64),
            on_numbers(kind, "popcount(a)", |t, a, _, _| t.wrap(bits_of(t, a).sum())),
            on_numbers(kind, "bit_reverse(a)", |t, a, _, _| {
                t.wrap(bits_of(t, a).fold(0, |all, bit| 2 * all + bit))
            }),
            on_numbers(kind, "rotate(a, b)", |t, a, b, _| {
                let shifted = u128::from(t.wrap(a)) << b.rem_euclid(t.bits().into());
                t.wrap((shifted | shifted >> t.bits()) as i128)
            }),
        ];
        check(&[kind; 3], width, &cases);
    }
}

#[test]
fn bit_fields_may_be_empty_or_full() {
    for kind in INTEGERS {
        let sizes = kind.bits() + 1;
        let place = format!("c % {sizes}, d % ({sizes} - c % {sizes})");
        let field = |x: &[u64]| {
            let offset = x[2] as u32 % sizes;
            (offset, 1i128 << (x[3] as u32 % (sizes - offset)))
        };
        let extract = |x: &[u64]| (i128::from(x[0]) >> field(x).0) % field(x).1;
        let cases = [
            case(&format!("bitfield_extract_unsigned(a, {place})"), kind, |x| kind.wrap(extract(x))),
            case(&format!("bitfield_extract_signed(a, {place})"), kind, |x| {
                kind.wrap(extract(x) - if 2 * extract(x) >= field(x).1 { field(x).1 } else { 0 })
            }),
            case(&format!("bitfield_insert(a, b, {place})"), kind, |x| {
                kind.wrap(i128::from(x[0]) + ((i128::from(x[1]) % field(x).1 - extract(x)) << field(x).0))
            }),
        ];
        check(&[kind, kind, UINT, UINT], 1, &cases);
    }
}

#[test]
fn upsample_joins_halves() {
    for (&high, &wide) in INTEGERS.iter().zip(&INTEGERS[2..]) {
        let joined = case("upsample(a, b)", wide, |x| x[0] << high.bits() | x[1]);
        check(&[high, high.as_integer(false)], 2, &[joined]);
    }
}

#[test]
fn products_of_24_bits() {
    for kind in [INT, UINT] {
        let cases = [
            on_numbers(kind, "mul24(a >> 8, b >> 8)", |t, a, b, _| t.wrap((a >> 8) * (b >> 8))),
            on_numbers(kind, "mad24(a >> 8, b >> 8, c)", |t, a, b, c| t.wrap((a >> 8) * (b >> 8) + c)),
        ];
        check(&[kind; 3], 4, &cases);
    }
}

#[test]
fn dot_products_of_bytes() {
    let (signed, unsigned) = (Kind("char"), Kind("uchar"));
    let pairs = [
        ("uu", unsigned, unsigned),
        ("ss", signed, signed),
        ("us", unsigned, signed),
        ("su", signed, unsigned),
    ];
    let mut cases = Vec::new();
    for (signs, left, right) in pairs {
        let result = if signs == "uu" { UINT } else { INT };
        let dot = move |x: &[u64]| -> i128 {
            (0..4)
                .map(|at| left.integer(x[0] >> (8 * at) & 255) * right.integer(x[1] >> (8 * at) & 255))
                .sum()
        };
        let vectors = format!("(as_{left}4(a), as_{right}4(b)");
        for call in [vectors, format!("_4x8packed_{signs}_{result}(a, b")] {
            cases.push(case(&format!("dot{call})"), result, move |x| result.wrap(dot(x))));
            cases.push(case(&format!("dot_acc_sat{call}, as_{result}(c))"), result, move |x| {
                result.saturate(dot(x) + result.integer(x[2]))
            }));
        }
    }
    check(&[UINT; 3], 1, &cases);
}
