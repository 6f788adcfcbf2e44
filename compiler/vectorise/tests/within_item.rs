//! Vectors within one work-item: that they appear, and that they change nothing however the arrays overlap.

use gantry_ir::interpret::Interpreter;
use gantry_ir::{EntityRef, FuncId, Module, Space, parse, verify};

const BYTES: usize = 8192;

fn run(module: &Module, distance: u64, start: u64, count: u64) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module);
    // No float made of these bytes is NaN.
    let bytes = (0..BYTES).map(|index| (index * 37 % 61) as u8).collect();
    let a = interpreter.memory.allocate(Space::Generic, bytes) + 2048;
    interpreter
        .call(FuncId::new(0), &[a, a.wrapping_add(distance), start, (start + count) & 0xffff_ffff])
        .unwrap();
    interpreter.memory.bytes(a - 2048, BYTES).unwrap().to_vec()
}

/// Packs a loop over `i` with the places `from` and `to`, checks it against the original, and gives its text.
fn packed(carried: &[(&str, &str)], stride: u32, body: &str, after: &str) -> String {
    let list = |item: &dyn Fn(&str, &str) -> String| {
        carried.iter().map(|(name, ty)| item(name, ty)).collect::<String>()
    };
    let text = format!(
        "export function \"k\" {{
        entry(a: ptr, b: ptr, start: i32, end: i32):
            jump head(start{})
        head(i: i32{}):
            more: bool = ne i, end
            branch more, body, done
        body:
            step: i32 = sub i, start
            wide: i64 = sext step
            offset: i64 = mul wide, {stride}:i64
            from: ptr = ptradd a, offset
            to: ptr = ptradd b, offset
            {body}
            next: i32 = add i, 1:i32
            jump head(next{})
        done:
            {after}
            return
        }}",
        list(&|_, ty| format!(", 3:{ty}")),
        list(&|name, ty| format!(", {name}: {ty}")),
        list(&|name, _| format!(", new_{name}")),
    );
    let original = parse::module(&text).unwrap();
    let mut module = original.clone();
    for function in module.functions.values_mut() {
        gantry_opt::tidy(function);
        gantry_vectorise::vectorise_within_items(function, 32);
    }
    verify::module(&module).unwrap();
    for distance in [0_i64, 1, 4, -4, 60, -60, 64, -64, 2048] {
        for (start, count) in [(0, 0), (0, 15), (5, 16), (0, 70), (0x7fff_fff0, 40), (0xffff_fff0, 40)] {
            let [wanted, actual] =
                [&original, &module].map(|module| run(module, distance as u64, start, count));
            assert!(wanted == actual, "{distance} bytes apart, {count} from {start}:\n{module}");
        }
    }
    module.to_string()
}

/// Repeats `lines` for each lane, with `#` as its number, `~` as its mirror image's and `@` as its offset.
fn for_lanes(lanes: u32, lines: &str) -> String {
    (0..lanes)
        .map(|lane| {
            lines
                .replace('#', &lane.to_string())
                .replace('~', &(lanes - 1 - lane).to_string())
                .replace('@', &format!("{}:i64", 4 * lane))
                + "\n"
        })
        .collect()
}

#[test]
fn a_streaming_loop_runs_in_vectors() {
    let body = "x: i32 = load.global.align4 from
        first: i32 = load.global.align4 a
        y: i32 = mul x, i
        z: i32 = add y, first
        store.global.align4 to, z";
    assert!(packed(&[], 4, body, "").contains("i32x16 = mul"));
}

#[test]
fn integer_reductions_run_in_vectors() {
    let body = "x: i32 = load.global.align4 from
        new_most: i32 = smax most, x
        large: bool = slt 500000000:i32, x
        raised: i32 = add count, 1:i32
        new_count: i32 = select large, raised, count";
    let after = "both: i32 = xor most, count\n store.global.align4 b, both";
    assert!(packed(&[("most", "i32"), ("count", "i32")], 4, body, after).contains("i32x16 = smax"));
}

#[test]
fn float_sums_and_prefix_sums_keep_their_order() {
    let sum =
        |ty, op, store| format!("x: {ty} = load.global.align4 from\n new_sum: {ty} = {op} sum, x\n {store}");
    let store = "store.global.align4 to, new_sum";
    assert!(
        !packed(&[("sum", "f32")], 4, &sum("f32", "fadd", ""), "store.global.align4 b, sum").contains("x16")
    );
    assert!(!packed(&[("sum", "i32")], 4, &sum("i32", "add", store), "").contains("x16"));
}

#[test]
fn the_components_of_an_accumulator_are_rejoined() {
    let names: Vec<String> = (0..8).map(|lane| format!("sum{lane}")).collect();
    let carried: Vec<_> = names.iter().map(|name| (name.as_str(), "f32")).collect();
    let body = for_lanes(8, "at#: ptr = ptradd from, @\n x#: f32 = load.global.align4 at#")
        + &for_lanes(8, "new_sum#: f32 = fma x#, x#, sum#");
    let after =
        "total: f32 = fadd sum0, sum5\n other: f32 = fsub sum1, sum2\n all: f32 = fma total, other, sum3
        rest: f32 = fma sum4, sum6, sum7\n result: f32 = fadd all, rest\n store.global.align4 b, result";
    let text = packed(&carried, 32, &body, after);
    assert!(text.contains("f32x8 = fma") && !text.contains("f32 = load"), "{text}");
}

#[test]
fn adjacent_stores_are_rejoined_unless_loads_come_between() {
    let load = "at#: ptr = ptradd from, @\n x#: i32 = load.global.align4 at#\n y#: i32 = mul x#, i\n";
    let store = "into#: ptr = ptradd to, @\n store.global.align4 into#, y#";
    assert!(packed(&[], 16, &(for_lanes(4, load) + &for_lanes(4, store)), "").contains("i32x4 = mul"));
    assert!(!packed(&[], 16, &for_lanes(4, &format!("{load}{store}")), "").contains("x4"));
}

#[test]
fn swizzles_become_permutations() {
    for order in [[1, 2, 3, 0], [3, 2, 1, 0], [1, 0, 3, 2]] {
        let steps = ["at#: ptr = ptradd from, @\n x#: i32 = load.global.align4 at#", "y#: i32 = mul x#, i"];
        let mut body: String = steps.iter().map(|step| for_lanes(4, step)).collect();
        for (name, other) in [("z", "y"), ("w", "x")] {
            let line = |(lane, from)| format!("{name}{lane}: i32 = sub y{lane}, {other}{from}\n");
            body.extend(order.into_iter().enumerate().map(line));
        }
        body += &for_lanes(4, "u#: i32 = mul z#, w#\n r#: i32 = rotl u#, i");
        body += &for_lanes(4, "into#: ptr = ptradd to, @\n store.global.align4 into#, r#");
        let text = packed(&[], 32, &body, "");
        assert!(text.contains("permute") && !text.contains("i32 = load"), "{text}");
    }
}

/// Chains that are mostly alike, but in which a lane may differ, read its neighbour, or run ahead of the others.
#[test]
fn nearly_parallel_chains_keep_their_meaning() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut below = |limit: u32| random.u32(..limit);
    let mut packed_count = 0;
    for _ in 0..24 {
        let lanes = [1, 4, 4, 8][below(4) as usize];
        let mut steps = vec!["at#: ptr = ptradd from, @\n x0_#: i32 = load.global.align4 at#".to_owned()];
        for step in 1..5 {
            let other = ["i", "7:i32", "x0_#", "x0_#", "x0_0", "x0_~"][below(6) as usize];
            let op = ["add", "sub", "mul", "xor", "smin", "lshr"][below(6) as usize];
            steps.push(format!("x{step}_#: i32 = {op} x{}_#, {other}", step - 1));
        }
        steps.push(
            "low#: bool = ult x2_#, x3_#\n y#: i32 = select low#, x4_#, x1_#\n new_sum#: i32 = add sum#, y#"
                .into(),
        );
        steps.push("into#: ptr = ptradd to, @\n store.global.align4 into#, y#".into());
        let (together, apart) = steps.split_at(below(10).clamp(1, 7) as usize);
        let body: String = together.iter().map(|step| for_lanes(lanes, step)).collect();
        let body =
            (body + &for_lanes(lanes, &apart.join("\n"))).replacen("x3_2: i32 = add", "x3_2: i32 = or", 1);
        let names: Vec<String> = (0..lanes).map(|lane| format!("sum{lane}")).collect();
        let carried: Vec<_> = names.iter().map(|name| (name.as_str(), "i32")).collect();
        let after = for_lanes(lanes, "out#: ptr = ptradd a, @\n store.global.align4 out#, sum#");
        packed_count += u32::from(packed(&carried, 4 * lanes, &body, &after).contains("i32x"));
    }
    assert!(packed_count >= 12, "only {packed_count} were packed");
}
