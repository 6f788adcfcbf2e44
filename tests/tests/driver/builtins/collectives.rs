use super::support::{FLOATS, INT, INTEGERS, Kind, UINT, all_kinds, launch};
use fastrand::Rng;

/// Two full sub-groups and a partial one.
const GROUP: usize = 42;

/// The values of the work-items in a sub-group or group, which are None for those that take no part.
type Team<'a> = &'a [Option<f64>];
type Expectation = (String, Box<dyn Fn(Team, usize) -> Option<f64>>);

fn expect(call: &str, reference: impl Fn(Team, usize) -> Option<f64> + 'static) -> Expectation {
    (call.to_owned(), Box::new(reference))
}

/// Evaluates each call of `x` on the work-items whose `x` is not `absent`.
fn check(kind: Kind, team_size: usize, absent: f64, expectations: &[Expectation]) {
    check_in("", GROUP, kind, team_size, absent, expectations);
}

fn check_in(
    attribute: &str,
    group: usize,
    kind: Kind,
    team_size: usize,
    absent: f64,
    expectations: &[Expectation],
) {
    let (items, mut random) = (2 * group, Rng::with_seed(8));
    let lowest = if kind.is_signed() { -2.0 } else { 0.0 };
    let input: Vec<_> = (0..items).map(|_| lowest + random.usize(..5) as f64).collect();
    let stores: String =
        expectations.iter().map(|(call, _)| format!("*out = {call}, out += {items};\n")).collect();
    let source = format!(
        "{attribute} kernel void k(global {kind} *out, global {kind} *in) {{
            {kind} x = in[get_global_id(0)];
            uint lane = get_sub_group_local_id();
            out += get_global_id(0);
            if (x != {absent}) {{ {stores} }}
        }}"
    );
    let encoded: Vec<_> = input.iter().map(|&number| kind.encode(number)).collect();
    let mut buffers = [vec![0; kind.bytes() * items * expectations.len()], kind.pack(&encoded)];
    launch(&source, &[items], &[group], &mut buffers);

    let values: Vec<_> = input.iter().map(|&number| (number != absent).then_some(number)).collect();
    for ((call, reference), output) in expectations.iter().zip(kind.unpack(&buffers[0]).chunks(items)) {
        let teams = values.chunks(group).flat_map(|group| group.chunks(team_size));
        let members = teams.flat_map(|team| (0..team.len()).map(move |own| (team, own)));
        for ((team, own), &found) in members.zip(output) {
            if let Some(expected) = team[own].and_then(|_| reference(team, own)) {
                let wraps = !kind.is_float() && expected.is_finite();
                let expected = if wraps { kind.wrap(expected as i128) } else { kind.encode(expected) };
                assert_eq!(kind.real(found), kind.real(expected), "{call} on {kind} at {own} of {team:?}");
            }
        }
    }
}

fn fold(operation: &str, team: Team) -> Option<f64> {
    let values = team.iter().flatten().copied();
    let integers = values.clone().map(|value| value as i64);
    Some(match operation {
        "add" => values.sum(),
        "mul" => values.product(),
        "min" => values.fold(f64::INFINITY, f64::min),
        "max" => values.fold(f64::NEG_INFINITY, f64::max),
        "and" => integers.fold(-1, |a, b| a & b) as f64,
        "or" => integers.fold(0, |a, b| a | b) as f64,
        "xor" => integers.fold(0, |a, b| a ^ b) as f64,
        "logical_and" => f64::from(integers.filter(|&value| value == 0).count() == 0),
        "logical_or" => f64::from(integers.filter(|&value| value != 0).count() > 0),
        _ => (integers.filter(|&value| value != 0).count() % 2) as f64,
    })
}

fn reductions(prefix: &str, operations: &[&'static str]) -> Vec<Expectation> {
    let forms = |&op: &&'static str| {
        [
            expect(&format!("{prefix}_reduce_{op}(x)"), move |team, _| fold(op, team)),
            expect(&format!("{prefix}_scan_inclusive_{op}(x)"), move |team, own| fold(op, &team[..=own])),
            expect(&format!("{prefix}_scan_exclusive_{op}(x)"), move |team, own| fold(op, &team[..own])),
        ]
    };
    operations.iter().flat_map(forms).collect()
}

#[test]
fn sub_groups_reduce_and_scan_their_active_work_items() {
    for kind in all_kinds() {
        let mut expectations = reductions("sub_group_non_uniform", &["add", "min", "max"]);
        expectations.push(expect("sub_group_clustered_reduce_mul(x, 4)", |team, own| {
            fold("mul", team.chunks(4).nth(own / 4)?)
        }));
        check(kind, 16, 1.0, &expectations);
    }
    let operations = ["mul", "and", "or", "xor", "logical_and", "logical_or", "logical_xor"];
    check(INT, 16, 1.0, &reductions("sub_group_non_uniform", &operations));
}

#[test]
fn sub_groups_shuffle() {
    for kind in [Kind("char"), Kind("ulong"), Kind("half"), Kind("float")] {
        let from =
            |call, source: fn(usize) -> usize| expect(call, move |team, own| *team.get(source(own))?);
        let expectations = [
            from("sub_group_broadcast(x, 3)", |_| 3),
            from("sub_group_shuffle(x, lane * 5 % 16)", |own| own * 5 % 16),
            from("sub_group_shuffle_xor(x, 6)", |own| own ^ 6),
            from("sub_group_shuffle_up(x, 2)", |own| own.wrapping_sub(2)),
            from("sub_group_shuffle_down(x, 3)", |own| own + 3),
            from("sub_group_rotate(x, -3)", |own| (own + 13) % 16),
            from("sub_group_clustered_rotate(x, 3, 4)", |own| own / 4 * 4 + (own + 3) % 4),
        ];
        check(kind, 16, 99.0, &expectations);
    }
}

#[test]
fn sub_groups_vote() {
    fn lanes(team: Team) -> impl Iterator<Item = usize> {
        (0..team.len()).filter(|&lane| team[lane].is_some_and(|value| value > 2.0))
    }
    let of_ballot = |call: &str, reference: fn(Team, usize) -> Option<usize>| {
        let call = call.replace('@', "sub_group_ballot(x > 2)");
        expect(&call, move |team, own| Some(reference(team, own)? as f64))
    };
    let expectations = [
        of_ballot("@.x + @.w", |team, _| Some(lanes(team).map(|lane| 1 << lane).sum())),
        of_ballot("sub_group_ballot_bit_count(@)", |team, _| Some(lanes(team).count())),
        of_ballot("sub_group_ballot_find_lsb(@)", |team, _| lanes(team).next()),
        of_ballot("sub_group_ballot_find_msb(@)", |team, _| lanes(team).last()),
        of_ballot("sub_group_ballot_inclusive_scan(@)", |team, own| Some(lanes(&team[..=own]).count())),
        of_ballot("sub_group_ballot_exclusive_scan(@)", |team, own| Some(lanes(&team[..own]).count())),
        of_ballot("sub_group_inverse_ballot(@)", |team, own| Some(lanes(&team[own..=own]).count())),
        of_ballot("sub_group_ballot_bit_extract(@, 5)", |team, _| Some(lanes(&team[5..6]).count())),
        of_ballot("get_sub_group_eq_mask().x", |_, own| Some(1 << own)),
        of_ballot("get_sub_group_gt_mask().x", |_, own| Some((1 << 16) - (2 << own))),
        of_ballot("get_sub_group_ge_mask().x", |_, own| Some((1 << 16) - (1 << own))),
        of_ballot("sub_group_elect()", |team, own| Some(team[..own].iter().all(Option::is_none).into())),
        of_ballot(
            "sub_group_non_uniform_all_equal(x > 0) + 2 * sub_group_non_uniform_all_equal(lane)",
            |_, _| Some(1),
        ),
        of_ballot("sub_group_non_uniform_all(x) + 2 * sub_group_non_uniform_all(lane < 2)", |_, _| Some(1)),
        of_ballot("sub_group_non_uniform_any(lane == 4)", |team, _| Some(team[4].is_some().into())),
        expect("sub_group_broadcast_first(x)", |team, _| team.iter().find_map(|&value| value)),
    ];
    check(UINT, 16, 0.0, &expectations);
}

#[test]
fn work_groups_reduce_scan_and_broadcast() {
    for kind in [INTEGERS[4], INTEGERS[7], FLOATS[0], FLOATS[2]] {
        let mut expectations = reductions("work_group", &["add", "min"]);
        expectations.push(expect("work_group_broadcast(x, 37)", |team, _| team[37]));
        expectations.push(expect("work_group_all(x < 5) + 2 * work_group_any(x > 5)", |_, _| Some(1.0)));
        check(kind, GROUP, 99.0, &expectations);
    }
    check(INT, GROUP, 99.0, &reductions("work_group", &["max", "xor", "logical_and"]));
}

fn requiring(size: usize) -> String {
    format!("__attribute__((intel_reqd_sub_group_size({size})))")
}

#[test]
fn a_kernel_gets_the_sub_group_size_that_it_requires() {
    for size in [4, 8, 32, 64] {
        let (attribute, group) = (requiring(size), 2 * size + 3);
        let count = |team: Team| team.iter().flatten().count() as f64;
        let mut expectations = reductions("sub_group_non_uniform", &["add"]);
        expectations.extend([
            expect("get_max_sub_group_size() + 100 * get_num_sub_groups()", move |_, _| {
                Some(size as f64 + 300.0)
            }),
            expect("get_sub_group_size() + 100 * lane", |team, own| Some((team.len() + 100 * own) as f64)),
            expect("sub_group_shuffle(x, lane * 5 % get_max_sub_group_size())", move |team, own| {
                *team.get(own * 5 % size)?
            }),
            expect("sub_group_clustered_reduce_max(x, 4)", |team, own| {
                fold("max", team.chunks(4).nth(own / 4)?)
            }),
            expect("sub_group_ballot_bit_count(sub_group_ballot(1))", move |team, _| Some(count(team))),
            expect("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", move |team, own| {
                Some(count(&team[..own]))
            }),
            expect("sub_group_ballot_find_msb(get_sub_group_le_mask())", |_, own| Some(own as f64)),
            expect("sub_group_ballot_bit_count(get_sub_group_ge_mask())", move |_, own| {
                Some((size - own) as f64)
            }),
            expect("sub_group_inverse_ballot(sub_group_ballot(x > 0))", |team, own| {
                Some(f64::from(team[own]? > 0.0))
            }),
        ]);
        for kind in [INT, Kind("double")] {
            check_in(&attribute, group, kind, size, 1.0, &expectations);
        }
    }
}

#[test]
fn the_largest_group_has_room_to_scan_the_smallest_sub_groups() {
    let source = format!(
        "{} kernel void k(global int *out) {{ out[get_global_id(0)] = work_group_scan_exclusive_add(1); }}",
        requiring(4)
    );
    let mut buffers = [vec![0; 4 * 8192]];
    launch(&source, &[8192], &[8192], &mut buffers);
    assert!(INT.unpack(&buffers[0]).into_iter().eq(0..8192));
}

#[test]
fn intel_s_shuffles_reach_into_a_second_value() {
    for (kind, size) in [(Kind("char"), 8), (Kind("float"), 32), (Kind("long"), 16)] {
        let shifted = move |team: Team, source: usize| {
            team[source % size].map(|value| value + if source / size == 1 { 0.0 } else { 10.0 })
        };
        let mut expectations = vec![
            expect("intel_sub_group_shuffle_xor(x, 5)", |team, own| team[own ^ 5]),
            expect("intel_sub_group_shuffle(x, lane / 2)", |team, own| team[own / 2]),
            expect(
                &format!("intel_sub_group_shuffle_down(x, ({kind})(x + 10), lane % 7)"),
                move |team, own| shifted(team, size + own + own % 7),
            ),
            expect(&format!("intel_sub_group_shuffle_up(({kind})(x + 10), x, 3)"), move |team, own| {
                shifted(team, size + own - 3)
            }),
        ];
        if kind.bytes() == 1 {
            expectations.extend(reductions("intel_sub_group", &["add", "max"]));
        }
        check_in(&requiring(size), 2 * size, kind, size, 99.0, &expectations);
    }
}

#[test]
fn blocks_in_memory_are_strided_by_the_sub_group_size() {
    for (kind, suffix, size) in
        [("uchar", "_uc", 32), ("ushort", "_us", 4), ("uint", "", 8), ("ulong", "_ul", 16)]
    {
        let source = format!(
            "{} kernel void k(global {kind} *read, global {kind} *written, const global {kind} *in) {{
                size_t block = get_sub_group_id() * 4 * {size};
                vstore4(intel_sub_group_block_read{suffix}4(in + block), get_global_id(0), read);
                intel_sub_group_block_write{suffix}4(written + block, vload4(get_global_id(0), read));
            }}",
            requiring(size)
        );
        let (kind, numbers) = (Kind(kind), Vec::from_iter(0..8 * size as u64));
        let mut buffers =
            [vec![0; 8 * size * kind.bytes()], vec![0; 8 * size * kind.bytes()], kind.pack(&numbers)];
        launch(&source, &[2 * size], &[2 * size], &mut buffers);
        let expected =
            (0..8 * size).map(|at| (at / (4 * size) * 4 * size + at % 4 * size + at / 4 % size) as u64);
        assert_eq!(kind.unpack(&buffers[0]), Vec::from_iter(expected), "{kind}");
        assert_eq!(kind.unpack(&buffers[1]), numbers, "{kind}");
    }
}
