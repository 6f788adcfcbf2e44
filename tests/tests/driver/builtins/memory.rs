use super::conversions::to_float;
use super::support::{Draw, Kind, UINT, launch, suffix};
use fastrand::Rng;

const HALF: Kind = Kind("half");

fn counting(kind: Kind, count: usize) -> Vec<u64> {
    (0..count).map(|index| kind.encode((index % 101) as f64)).collect()
}

#[test]
fn vectors_pass_unaligned_through_every_space() {
    for (kind, n) in
        [(Kind("uchar"), 16), (HALF, 2), (Kind("float"), 3), (Kind("int"), 8), (Kind("double"), 4)]
    {
        let source = format!(
            "kernel void k(global {kind} *out, constant {kind} *in) {{
                size_t i = get_global_id(0);
                local {kind} shared[20 * {n} + 1];
                {kind} own[2 * {n} + 1];
                vstore{n}(vload{n}(i, in + 1), i, shared + 1);
                vstore{n}(vload{n}(i, shared + 1), i & 1, own + 1);
                vstore{n}(vload{n}(i & 1, own + 1), i, out + 1);
            }}"
        );
        let mut input = counting(kind, 20 * n + 2);
        let mut buffers = [kind.pack(&vec![0; input.len()]), kind.pack(&input)];
        launch(&source, &[20], &[20], &mut buffers);
        (input[0], input[20 * n + 1]) = (0, 0);
        assert_eq!(kind.unpack(&buffers[0]), input, "{kind}{n}");
    }
}

#[test]
fn every_half_loads() {
    let source = "kernel void k(global float *out, global half *in) {
        size_t i = get_global_id(0);
        vstore3(vloada_half3(i, in), 0, out + 4 * i);
        out[4 * i + 3] = vload_half(4 * i + 3, in);
    }";
    let (float, halves) = (Kind("float"), (0..1 << 16).collect::<Vec<_>>());
    let mut buffers = [float.pack(&halves), HALF.pack(&halves)];
    launch(source, &[1 << 14], &[64], &mut buffers);
    for (found, bits) in float.unpack(&buffers[0]).into_iter().zip(halves) {
        assert!(float.same(found, float.encode(HALF.real(bits))), "{bits:#x} gave {found:#x}");
    }
}

#[test]
fn halves_are_stored_rounded_once() {
    let forms = [("", 1, "_rtp"), ("", 3, "_rtn"), ("a", 3, "_rtz"), ("a", 2, "_rte"), ("", 4, "")];
    for kind in [Kind("float"), Kind("double")] {
        for (aligned, width, mode) in forms {
            let (n, items) = (suffix(width), 400);
            let value = if width == 1 { "in[i]".to_owned() } else { format!("vload{n}(i, in)") };
            let source = format!(
                "kernel void k(global half *out, global {kind} *in) {{
                    size_t i = get_global_id(0);
                    vstore{aligned}_half{n}{mode}({value}, i, out);
                }}"
            );
            let input = Rng::with_seed(3).column(kind, items * width);
            let stride = if aligned.is_empty() { width } else { width.next_power_of_two() };
            let mut buffers = [HALF.pack(&vec![7; items * stride]), kind.pack(&input)];
            launch(&source, &[items], &[40], &mut buffers);
            for (stored, vector) in HALF.unpack(&buffers[0]).chunks(stride).zip(input.chunks(width)) {
                for (component, &found) in stored.iter().enumerate() {
                    let expected = vector.get(component).map_or(7, |&bits| to_float(kind, bits, HALF, mode));
                    assert!(HALF.same(found, expected), "{source} of {vector:x?} gave {stored:x?}");
                }
            }
        }
    }
}

#[test]
fn asynchronous_copies_move_whole_elements() {
    let source = "kernel void k(global uint3 *out, global uint3 *in) {
        local uint3 tile[2 * 37];
        prefetch(in, 37);
        event_t event = async_work_group_copy(tile, in, 37, 0);
        event = async_work_group_strided_copy(tile + 37, in, 37, 3, event);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out, tile, 2 * 37, 2, 0);
        wait_group_events(1, &event);
    }";
    for group in [[1, 1], [5, 3], [64, 2]] {
        let input: Vec<u64> = (1..=4 * 111).collect();
        let mut buffers = [vec![0; 16 * 148], UINT.pack(&input)];
        launch(source, &group, &group, &mut buffers);
        let elements = input.chunks(4).take(37).chain(input.chunks(4).step_by(3));
        let expected: Vec<_> = elements.flat_map(|element| [element, &[0; 4]].concat()).collect();
        assert_eq!(UINT.unpack(&buffers[0]), expected, "{group:?}");
    }
}

#[test]
fn blocks_are_copied_with_their_strides() {
    let source = "kernel void k(global uint *out, global uint *in) {
        local uint tile[1 + 2 * 3 * 5];
        event_t event = async_work_group_copy_3D3D(tile, 1, in, 2, 4, 5, 3, 2, 7, 30, 5, 15, 0);
        async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
        event = async_work_group_copy_2D2D(out, 3, tile, 1, 4, 5, 6, 5, 8, event);
        wait_group_events(1, &event);
    }";
    let mut buffers = [vec![0; 4 * 51], UINT.pack(&(0..60).collect::<Vec<_>>())];
    launch(source, &[6], &[6], &mut buffers);
    let mut expected = vec![0; 51];
    for (line, column) in (0..30).map(|index| (index / 5, index % 5)) {
        expected[3 + 8 * line + column] = (2 + 30 * (line / 3) + 7 * (line % 3) + column) as u64;
    }
    assert_eq!(UINT.unpack(&buffers[0]), expected);
}
