use gantry_ir::interpret::{Error, Interpreter};
use gantry_ir::{EntityRef, FuncId, LaunchHeader, Space, parse, verify};

/// Runs a body that has `id`, and the address `at` of its element of `out`. A kernel gets `local` ids.
fn run(body: &str, global: u64, local: u64) -> Result<Vec<i32>, Error> {
    let text = format!(
        "variable shared local size 16 align 4\nkernel k f0(out: global)\nfunction k {{\nb0(out: ptr):
        id: i64 = globalid.0\nn: i32 = trunc id\noffset: i64 = shl id, 2:i64\nat: ptr = ptradd out, offset
        {body}\n}}"
    );
    let module = parse::module(&text).unwrap();
    verify::module(&module).unwrap();
    let mut interpreter = Interpreter::new(&module);
    let out = interpreter.memory.allocate(Space::Global, vec![0; 4 * global as usize]);
    interpreter.run_kernel(
        &module.kernels[0],
        &LaunchHeader::for_range(&[global], &[local]),
        &out.to_le_bytes(),
    )?;
    Ok(words(interpreter.memory.bytes(out, 4 * global as usize)?))
}

fn words(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
}

#[test]
fn a_barrier_in_a_callee_orders_local_memory() {
    let body = "shared: ptr = address.g0
        own: i64 = and offset, 12:i64
        mine: ptr = ptradd shared, own
        store.local mine, n
        call.f1
        other: i64 = xor own, 12:i64
        theirs: ptr = ptradd shared, other
        value: i32 = load.local theirs
        store at, value
        return
        }
        function wait {
        b0:
        barrier
        return";
    assert_eq!(run(body, 8, 4).unwrap(), [3, 2, 1, 0, 7, 6, 5, 4]);
}

#[test]
fn the_last_group_may_be_smaller() {
    let body = "size: i64 = localsize.0\nvalue: i32 = trunc size\nstore at, value\nreturn";
    assert_eq!(run(body, 5, 3).unwrap(), [3, 3, 3, 2, 2]);
}

#[test]
fn a_sub_group_reconverges_in_each_turn_of_a_loop() {
    let body = "jump head(0:i32, 0:i32)
        head(turn: i32, sum: i32):
        all: i32 = subgroup.reduce.add.16 1:i32, 0:i32
        more: i32 = add sum, all
        chosen: bool = eq turn, n
        branch chosen, alone, latch(more)
        alone:
        few: i32 = subgroup.reduce.add.16 100:i32, 0:i32
        most: i32 = add more, few
        jump latch(most)
        latch(total: i32):
        next: i32 = add turn, 1:i32
        again: bool = slt next, 2:i32
        branch again, head(next, total), done
        done:
        store at, total
        return";
    assert_eq!(run(body, 3, 3).unwrap(), [106, 106, 6]);
}

#[test]
fn stray_and_untruthful_accesses_are_errors() {
    let cause = |body| match run(body, 2, 1) {
        Err(Error::At { cause, .. }) => *cause,
        other => panic!("{other:?}"),
    };
    let outside = Error::OutOfBounds { length: 4, offset: 8, space: Space::Global, size: 8 };
    assert_eq!(cause("far: ptr = ptradd at, 4:i64\nstore far, n\nreturn"), outside);
    let untruthful = Error::WrongSpace { access: Space::Private, object: Space::Global };
    assert_eq!(cause("store.private at, n\nreturn"), untruthful);
}

#[test]
fn vectors_shuffle_and_lanes_that_are_off_touch_nothing() {
    let text = "function f {
        b0(out: ptr):
        a: i32x4 = laneindex
        b: i32x4 = add a, 10:i32x4
        zipped: i32x4 = zip.high a, b
        odd: i32x4 = unzip.odd zipped, b
        on: boolx4 = maskfrombits 7:i64
        store.masked out, odd, on
        return
        }";
    let module = parse::module(text).unwrap();
    let mut interpreter = Interpreter::new(&module);
    let out = interpreter.memory.allocate(Space::Global, vec![0; 12]);
    interpreter.call(FuncId::new(0), &[out]).unwrap();
    assert_eq!(words(interpreter.memory.bytes(out, 12).unwrap()), [12, 13, 11]);
}
