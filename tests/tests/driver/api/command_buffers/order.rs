//! Commands that run side by side, or tile by tile, give what they would one after another.

use super::*;
use fastrand::Rng;

const WIDTH: usize = 320;
const HEIGHT: usize = 192;
const ITEMS: usize = WIDTH * HEIGHT;
/// Room for offsets, and for elements of two words.
const LENGTH: usize = 2 * ITEMS + 4096;

/// Each is free of races in every range below, if `a` and `b` are apart. The first five keep to their own elements.
const BODIES: &[&str] = &[
    "b[I] = a[I] * 3 + n;",
    "b[I] += a[I] ^ I;",
    "size_t i = get_global_linear_id(); b[i] -= a[i];",
    "int i = G(1) * get_global_size(0) + get_group_id(0) * get_local_size(0) + get_local_id(0); b[i] += a[i] + 1;",
    "((global uint2 *)b)[I] += (uint2)(a[2 * I + 1], a[2 * I]);",
    "b[I] += a[I + 1];",
    "b[I + n] += a[I];",
    "b[I] += a[ITEMS + 31 - I];",
    "b[I] += a[n];",
    "b[I] += a[G(0)];",
    "b[I] += a[(ushort)(I + 40000)];",
    "b[I] += a[a[I] % ITEMS];",
    "b[G(0) * get_global_size(1) + G(1)] += a[I];",
    "((global uchar *)b)[I] += a[I];",
    "b[I] += (I & 1 ? a + 7 : b)[I];",
    "for (int k = 0; k < n % 4; k++) b[I] += a[I + k];",
    "atomic_add(b + (I & 63), a[I]);",
    "local uint t[8192]; int l = get_local_linear_id(); t[l] = a[I]; barrier(CLK_LOCAL_MEM_FENCE); b[I] += t[0];",
];

fn kernels(rig: &Rig) -> Vec<Kernel<'_>> {
    let mut source = format!(
        "#define ITEMS {ITEMS}\n#define G get_global_id\n#define I (int)(G(1) * (int)get_global_size(0) + G(0))\n"
    );
    for (index, body) in BODIES.iter().enumerate() {
        source +=
            &format!("kernel void k{index}(global const uint *a, global uint *b, int n) {{ {body} }}\n");
    }
    let program = rig.program(&source, "-cl-std=CL3.0");
    (0..BODIES.len()).map(|index| program.kernel(&format!("k{index}"))).collect()
}

/// Four buffers, and a view of the first that starts a little way in.
fn buffers(rig: &Rig, seed: u64) -> Vec<Buffer<'_, i32>> {
    let mut random = Rng::with_seed(seed);
    let contents: Vec<i32> = (0..LENGTH).map(|_| random.i32(..)).collect();
    let mut buffers: Vec<_> = (0..4).map(|_| rig.buffer(&contents)).collect();
    let (parent, region) = (buffers[0].handle.raw, [128, 4 * LENGTH - 128]);
    let view = create!(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
    buffers.push(rig.adopt_buffer(view.unwrap()));
    buffers
}

#[test]
fn random_sequences_give_what_separate_launches_do() {
    let ranges = [
        over(&[ITEMS]),
        Launch { local: &[64], ..over(&[ITEMS]) },
        Launch { local: &[96], offset: &[32], ..over(&[ITEMS]) },
        over(&[WIDTH, HEIGHT]),
        Launch { local: &[16, 5], ..over(&[WIDTH, HEIGHT]) },
    ];
    in_own_process(&[("GANTRY_THREADS", "3")], || {
        let rig = Rig::new();
        let (kernels, unordered) = (kernels(&rig), rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
        let seeds = std::env::var("GANTRY_TEST_SAMPLES").map_or(40, |count| count.parse().unwrap());
        for seed in 0..seeds {
            let (mut random, replayed, wanted) =
                (Rng::with_seed(seed), buffers(&rig, seed), buffers(&rig, seed));
            let recorder =
                Recorder::on(&rig, if seed % 4 == 0 { &unordered } else { &rig.queue }, &[]).unwrap();
            let (usual, mut steps, mut last) = (random.usize(..4), Vec::new(), Vec::new());
            for _ in 0..8 {
                let body = if random.bool() { random.usize(..5) } else { random.usize(..BODIES.len()) };
                let (range, n) =
                    (ranges[usual + usize::from(random.u8(..4) == 0)], [0, 3, 32][random.usize(..3)]);
                let (a, b) = (random.usize(..5), random.usize(..5));
                let b = if a % 4 == b % 4 { (a + 1) % 4 } else { b };
                kernels[body].set_all(&[&replayed[a], &replayed[b], &n]);
                if random.bool() {
                    assert_eq!(recorder.barrier(), CL_SUCCESS);
                    last.clear();
                }
                last = vec![recorder.launch(&kernels[body], Launch { after: &last, ..range }).unwrap().0];
                steps.push((body, range, a, b, n));
            }
            assert_eq!(recorder.finalize(), CL_SUCCESS);
            for _ in 0..2 {
                assert_eq!(recorder.run(), CL_COMPLETE);
                for &(body, range, a, b, n) in &steps {
                    kernels[body].set_all(&[&wanted[a], &wanted[b], &n]);
                    assert_eq!(kernels[body].try_run(range.offset, range.global, range.local), CL_COMPLETE);
                }
            }
            assert!(
                replayed.iter().zip(&wanted).all(|(a, b)| a.read() == b.read()),
                "seed {seed}: {steps:?}"
            );
        }
    });
}

#[test]
fn only_kernels_that_keep_to_their_own_elements_run_tile_by_tile() {
    let path = format!("{}/tiles.json", env!("CARGO_TARGET_TMPDIR"));
    in_own_process(&[("GANTRY_TRACE", &path)], || {
        let rig = Rig::new();
        let (kernels, buffers) = (kernels(&rig), buffers(&rig, 0));
        for kernel in &kernels {
            let recorder = Recorder::new(&rig);
            for index in 0..16 {
                kernel.set_all(&[&buffers[index % 2], &buffers[1 - index % 2], &3]);
                recorder.launch(kernel, Launch { local: &[16, 8], ..over(&[WIDTH, HEIGHT]) }).unwrap();
            }
            assert_eq!([recorder.finalize(), recorder.run()], [CL_SUCCESS; 2]);
        }
    });
    let trace = std::fs::read_to_string(path).unwrap();
    let is_tiled = |index: &usize| trace.contains(&format!(r#""cat":"tiles","name":"k{index}""#));
    assert_eq!((0..BODIES.len()).filter(is_tiled).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 17]);
}

#[test]
fn commands_that_are_not_ordered_run_side_by_side() {
    in_own_process(&[("GANTRY_THREADS", "2")], || {
        let rig = Rig::new();
        let queue = rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let (recorder, flags) = (Recorder::on(&rig, &queue, &[]).unwrap(), rig.zeroed::<i32>(2));
        let meet =
            rig.kernel("kernel void meet(volatile global int *p, int n) { p[n] = 1; while (!p[1 - n]) {} }");
        for side in [0, 1] {
            meet.set_all(&[&flags, &side]);
            recorder.launch(&meet, over(&[1])).unwrap();
        }
        assert_eq!(recorder.finalize(), CL_SUCCESS);
        let done = recorder.enqueue(&[]);
        eventually("the two kernels met", || status(&done) == CL_COMPLETE);
    });
}

#[test]
fn large_chains_are_right_whether_or_not_they_reuse_their_buffers() {
    const LARGE: usize = (3 << 20) + 77;
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void step(global uint *a, global uint *b) { int i = get_global_id(0); b[i] = 3 * a[i] + i; }",
    );
    for order in [[0, 1, 0, 1], [0, 1, 2, 3]] {
        let (recorder, buffers) = (Recorder::new(&rig), [0; 4].map(|_| rig.zeroed::<u32>(LARGE)));
        for pair in order.windows(2) {
            kernel.set_all(&[&buffers[pair[0]], &buffers[pair[1]]]);
            recorder.launch(&kernel, over(&[LARGE])).unwrap();
        }
        assert_eq!([recorder.finalize(), recorder.run()], [CL_SUCCESS; 2]);
        assert!(
            buffers[order[3]].read().into_iter().eq((0..LARGE as u32).map(|index| 13 * index)),
            "{order:?}"
        );
    }
}
