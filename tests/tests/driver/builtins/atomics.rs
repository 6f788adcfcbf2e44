use super::support::{Draw, FLOATS, INTEGERS, Kind, UINT, launch};
use fastrand::Rng;

const ITEMS: usize = 600;

type Combine = fn(i128, i128) -> i128;

const OPERATIONS: [(&str, Combine); 7] = [
    ("add", |a, b| a + b),
    ("sub", |a, b| a - b),
    ("min", i128::min),
    ("max", i128::max),
    ("and", |a, b| a & b),
    ("or", |a, b| a | b),
    ("xor", |a, b| a ^ b),
];

#[test]
fn integer_updates_are_never_lost() {
    for &kind in &INTEGERS[4..] {
        let mut body = String::new();
        for (index, (name, _)) in OPERATIONS.iter().enumerate() {
            body += &format!(
                "atom_{name}(out + {index}, x);
                atomic_fetch_{name}_explicit((global atomic_{kind} *)out + 7 + {index}, x, memory_order_relaxed);"
            );
        }
        let source = format!(
            "kernel void k(global {kind} *out, global {kind} *in) {{ {kind} x = in[get_global_id(0)]; {body} }}"
        );
        let input: Vec<_> = Rng::with_seed(1).column(kind, ITEMS).iter().map(|bits| bits & !16 | 4).collect();
        let mut buffers = [kind.pack(&[77; 14]), kind.pack(&input)];
        launch(&source, &[ITEMS], &[30], &mut buffers);
        let total = |combine| kind.wrap(input.iter().map(|&bits| kind.integer(bits)).fold(77, combine));
        assert_eq!(
            kind.unpack(&buffers[0]),
            OPERATIONS.map(|(_, combine)| total(combine)).repeat(2),
            "{kind}"
        );
    }
}

/// Each body gives a work-item a ticket that no other has.
#[test]
fn counters_hand_out_each_number_once() {
    let bodies = [
        "uint ticket = atomic_inc(counter);",
        "uint ticket = -atomic_dec(counter);",
        "uint ticket = 0, seen; while ((seen = atomic_cmpxchg(counter, ticket, ticket + 1)) != ticket) ticket = seen;",
        "volatile atomic_uint *any = (global atomic_uint *)counter; uint ticket = atomic_load(any);
         while (!atomic_compare_exchange_weak(any, &ticket, ticket + 1));",
        "local uint own, first;
         if (get_local_id(0) == 0) own = 0, first = atomic_add(counter, get_local_size(0));
         barrier(CLK_LOCAL_MEM_FENCE);
         uint ticket = first + atomic_inc(&own);",
        "global atomic_flag *lock = (global atomic_flag *)counter + 1; uint ticket;
         while (atomic_flag_test_and_set(lock));
         ticket = (*counter)++;
         atomic_flag_clear(lock);",
    ];
    for body in bodies {
        let source = format!(
            "kernel void k(global uint *out, global uint *counter) {{ {body} out[get_global_id(0)] = ticket; }}"
        );
        let mut buffers = [vec![0; 4 * ITEMS], vec![0; 8]];
        launch(&source, &[ITEMS], &[50], &mut buffers);
        let mut tickets = UINT.unpack(&buffers[0]);
        tickets.sort_unstable();
        assert!(tickets.into_iter().eq(0..ITEMS as u64), "{body}");
    }
}

#[test]
fn floats_add_up_and_extremes_ignore_nan() {
    for kind in FLOATS {
        let source = format!(
            "kernel void k(global atomic_{kind} *out) {{
                size_t i = get_global_id(0);
                {kind} x = i % 5 == 0 ? NAN : i;
                atomic_fetch_add(out, ({kind})2);
                atomic_fetch_sub(out + 1, ({kind})0.5f);
                atomic_fetch_min(out + 2, x);
                atomic_fetch_max_explicit(out + 3, x, memory_order_acq_rel, memory_scope_device);
                if (i == 9) atomic_store_explicit(out + 5, atomic_exchange(out + 4, x), memory_order_relaxed);
            }}"
        );
        let encode = |numbers: [f64; 6]| numbers.map(|number| kind.encode(number));
        let mut buffers = [kind.pack(&encode([0.0, 0.0, f64::NAN, -1.0, 3.0, 0.0]))];
        launch(&source, &[ITEMS], &[20], &mut buffers);
        assert_eq!(kind.unpack(&buffers[0]), encode([1200.0, -300.0, 1.0, 599.0, 9.0, 3.0]), "{kind}");
    }
}

#[test]
fn exchanges_pass_every_value_on() {
    let (source, float) = (
        "kernel void k(global float *cells) {
            size_t i = get_global_id(0) + 1;
            cells[i] = atomic_xchg(cells, (float)i);
        }",
        Kind("float"),
    );
    let mut buffers = [vec![0; 4 * (ITEMS + 1)]];
    launch(source, &[ITEMS], &[24], &mut buffers);
    let mut seen = float.unpack(&buffers[0]);
    seen.sort_unstable();
    assert!(seen.into_iter().eq((0..=ITEMS).map(|number| float.encode(number as f64))));
}
