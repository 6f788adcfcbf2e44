use super::support::{FLOATS, INT, INTEGERS, Kind, all_kinds, case, check, launch};
use fastrand::Rng;

type Predicate = fn(f64, f64) -> bool;

#[test]
fn comparisons_give_one_for_scalars_and_all_ones_for_vectors() {
    let predicates: [(&str, Predicate); 13] = [
        ("isequal(a, b)", |a, b| a == b),
        ("isnotequal(a, b)", |a, b| a != b),
        ("isless(a, b)", |a, b| a < b),
        ("islessequal(a, b)", |a, b| a <= b),
        ("isgreater(a, b)", |a, b| a > b),
        ("isgreaterequal(a, b)", |a, b| a >= b),
        ("islessgreater(a, b)", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
        ("isordered(a, b)", |a, b| a.partial_cmp(&b).is_some()),
        ("isunordered(a, b)", |a, b| a.partial_cmp(&b).is_none()),
        ("isnan(a)", |a, _| a.is_nan()),
        ("isinf(a)", |a, _| a.is_infinite()),
        ("isfinite(a)", |a, _| a.is_finite()),
        ("signbit(a)", |a, _| a.is_sign_negative()),
    ];
    for (kind, least_exponent) in FLOATS.into_iter().zip([-14, -126, -1022]) {
        for (width, result, yes) in [(1, INT, 1), (2, kind.as_integer(true), -1)] {
            let truth = move |holds: bool| result.wrap(if holds { yes } else { 0 });
            let mut cases = Vec::from(predicates.map(|(call, holds)| {
                case(call, result, move |x| truth(holds(kind.real(x[0]), kind.real(x[1]))))
            }));
            let normal = 2f64.powi(least_exponent)..f64::INFINITY;
            cases.push(case("isnormal(a)", result, move |x| truth(normal.contains(&kind.real(x[0]).abs()))));
            check(&[kind; 2], width, &cases);
        }
    }
}

#[test]
fn select_tests_a_whole_scalar_but_the_top_bit_of_a_component() {
    for kind in all_kinds() {
        let mask = kind.as_integer(!kind.is_signed());
        for (width, ignored_bits) in [(1, 0), (3, kind.bits() - 1)] {
            let cases = [
                case("select(a, b, c)", kind, |x| if x[2] >> ignored_bits != 0 { x[1] } else { x[0] }),
                case(&format!("bitselect(a, b, as_{kind}#(c))"), kind, |x| x[0] & !x[2] | x[1] & x[2]),
            ];
            check(&[kind, kind, mask], width, &cases);
        }
    }
}

#[test]
fn any_and_all_read_top_bits() {
    for kind in INTEGERS.into_iter().filter(|kind| kind.is_signed()) {
        let negatives = |x: &[u64]| x.iter().filter(|&&bits| kind.integer(bits) < 0).count();
        let cases = [
            case("any(a)", INT, |x| negatives(&x[..1]) as u64),
            case(&format!("any(({kind}3)(a, b, c))"), INT, |x| (negatives(x) > 0).into()),
            case(&format!("all(({kind}3)(a, b, c))"), INT, |x| (negatives(x) == 3).into()),
            case(&format!("all(({kind}2)(a, b) == ({kind}2)(c))"), INT, |x| {
                (x[0] == x[2] && x[1] == x[2]).into()
            }),
        ];
        check(&[kind; 3], 1, &cases);
    }
}

#[test]
fn shuffles_ignore_the_upper_bits_of_an_index() {
    for (kind, from, to) in
        [(Kind("char"), 16, 4), (Kind("half"), 2, 8), (Kind("float"), 4, 4), (Kind("ulong"), 8, 2)]
    {
        let (index_kind, items, mut random) = (kind.as_integer(false), 20, Rng::with_seed(5));
        let source = format!(
            "kernel void k(global {kind}{to} *out, global {kind}{from} *in, global {index_kind}{to} *mask) {{
                size_t i = get_global_id(0);
                out[2 * i] = shuffle(in[2 * i], mask[i]);
                out[2 * i + 1] = shuffle2(in[2 * i], in[2 * i + 1], mask[i]);
            }}"
        );
        let input: Vec<_> = (0..2 * from * items).map(|_| kind.encode(random.usize(..120) as f64)).collect();
        let masks: Vec<_> = (0..to * items).map(|_| index_kind.wrap(random.u64(..).into())).collect();
        let mut buffers = [kind.pack(&vec![0; 2 * to * items]), kind.pack(&input), index_kind.pack(&masks)];
        launch(&source, &[items], &[items], &mut buffers);

        let mut expected = Vec::new();
        for (candidates, mask) in input.chunks(2 * from).zip(masks.chunks(to)) {
            for count in [from, 2 * from] {
                expected.extend(mask.iter().map(|&index| candidates[index as usize % count]));
            }
        }
        assert_eq!(kind.unpack(&buffers[0]), expected, "{kind}{from} to width {to}");
    }
}
