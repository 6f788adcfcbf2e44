use super::support::{ULONG, launch_at};

#[test]
fn work_items_know_their_place_in_any_dimension() {
    let source = "kernel void k(global ulong *out) {
        out += 37 * get_global_linear_id();
        for (uint d = 0; d < 3 + get_work_dim() / 2; d++) {
            *out++ = get_global_id(d), *out++ = get_local_id(d), *out++ = get_group_id(d);
            *out++ = get_global_size(d), *out++ = get_local_size(d), *out++ = get_num_groups(d);
            *out++ = get_global_offset(d);
        }
        *out++ = get_global_id(7), *out++ = get_local_size(-1), *out++ = get_local_linear_id();
        *out++ = get_sub_group_id(), *out++ = get_sub_group_local_id(), *out++ = get_sub_group_size();
        *out++ = get_num_sub_groups(), *out++ = get_enqueued_num_sub_groups(), *out = get_max_sub_group_size();
    }";
    let (offset, global, local) = ([9, 0, 4, 0], [10, 6, 4, 1], [5, 2, 2, 1]);
    let mut buffers = [vec![0; 8 * 37 * 240]];
    launch_at(source, &offset[..3], &global[..3], &local[..3], &mut buffers);

    for (linear, found) in ULONG.unpack(&buffers[0]).chunks(37).enumerate() {
        let id = [linear % 10, linear / 10 % 6, linear / 60, 0];
        let mut expected = Vec::new();
        for d in 0..4 {
            expected.extend([id[d] + offset[d], id[d] % local[d], id[d] / local[d]]);
            expected.extend([global[d], local[d], global[d] / local[d], offset[d]]);
        }
        let own = id[0] % 5 + 5 * (id[1] % 2) + 10 * (id[2] % 2);
        expected.extend([0, 1, own, own / 16, own % 16, if own < 16 { 16 } else { 4 }, 2, 2, 16]);
        assert_eq!(found, expected.iter().map(|&number| number as u64).collect::<Vec<_>>(), "{id:?}");
    }
}
