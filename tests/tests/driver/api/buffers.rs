use super::*;

fn numbered(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

fn sub_buffer(parent: &Owned, flags: cl_mem_flags, origin: usize, size: usize) -> Result<cl_mem, cl_int> {
    let region = cl_buffer_region { origin, size };
    create!(clCreateSubBuffer(parent.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast()))
}

fn fill(rig: &Rig, buffer: &Owned, pattern: &[u8], offset: usize, size: usize) -> cl_int {
    let (bytes, period) = (pattern.as_ptr().cast(), pattern.len());
    cl!(clEnqueueFillBuffer(rig.queue.raw, buffer.raw, bytes, period, offset, size, 0, null(), null_mut()))
}

fn copy(rig: &Rig, source: (&Owned, usize), target: (&Owned, usize), size: usize) -> cl_int {
    let ((source, from), (target, to)) = (source, target);
    cl!(clEnqueueCopyBuffer(rig.queue.raw, source.raw, target.raw, from, to, size, 0, null(), null_mut()))
}

#[test]
fn copies_of_every_size_touch_only_their_range() {
    let rig = Rig::new();
    // Done on the spot, shared among threads, and streamed past the cache.
    for size in [1, 100_003, 3_000_001, 70_000_001] {
        let contents = numbered(251).repeat(size / 251 + 2);
        let (source, target) = (rig.buffer(&contents), rig.zeroed::<u8>(size + 10));
        assert_eq!(copy(&rig, (&source.handle, 3), (&target.handle, 5), size), CL_SUCCESS);
        assert!(target.read() == [&[0; 5], &contents[3..][..size], &[0; 5]].concat(), "{size} bytes");
    }
}

#[test]
fn fills_repeat_every_size_of_pattern() {
    let rig = Rig::new();
    let small = (0..8).flat_map(|power| [(1 << power, 1), (1 << power, 9001)]);
    for (period, repeats) in small.chain([(1, 70_000_001), (32, 2_200_001)]) {
        let (pattern, size) = (&numbered(period + 1)[1..], period * repeats);
        let buffer = rig.zeroed::<u8>(size + 2 * period);
        assert_eq!(fill(&rig, &buffer.handle, pattern, period, size), CL_SUCCESS);
        let edge = vec![0; period];
        assert!(
            buffer.read() == [&edge[..], &pattern.repeat(repeats), &edge].concat(),
            "{repeats} of {period}"
        );
    }
}

#[test]
fn a_fill_needs_whole_patterns_of_a_type_s_size() {
    let rig = Rig::new();
    let buffer = rig.zeroed::<u8>(1024);
    for (period, offset, size) in [(3, 0, 6), (256, 0, 256), (4, 2, 8), (4, 0, 6)] {
        assert_eq!(fill(&rig, &buffer.handle, &vec![1; period], offset, size), CL_INVALID_VALUE);
    }
}

#[test]
fn rectangles_follow_both_sets_of_pitches() {
    let rig = Rig::new();
    for region @ [width, height, depth] in [[5, 3, 2], [700, 90, 6]] {
        let (row, slice) = (width + 9, (width + 9) * (height + 2));
        let contents = numbered(slice * (depth + 1));
        let buffer = rig.buffer(&contents);
        let mut host = vec![0u8; width * height * depth];
        let (origin, zero, place) = ([2, 1, 1], [0; 3], host.as_mut_ptr().cast());
        ok!(clEnqueueReadBufferRect(
            rig.queue.raw,
            buffer.handle.raw,
            CL_TRUE,
            origin.as_ptr(),
            zero.as_ptr(),
            region.as_ptr(),
            row,
            slice,
            0,
            0,
            place,
            0,
            null(),
            null_mut(),
        ));
        let starts = (1..=depth).flat_map(|z| (1..=height).map(move |y| z * slice + y * row + 2));
        assert!(starts.flat_map(|start| &contents[start..][..width]).eq(&host));
    }
}

#[test]
fn overlap_is_found_through_sub_buffers() {
    let rig = Rig::new();
    let parent = rig.buffer(&numbered(512));
    let part = rig.adopt_buffer::<u8>(sub_buffer(&parent.handle, 0, 128, 256).unwrap());
    assert_eq!(copy(&rig, (&parent.handle, 0), (&part.handle, 0), 129), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(&rig, (&parent.handle, 0), (&part.handle, 0), 128), CL_SUCCESS);
    assert_eq!(part.read()[..128], numbered(128));
}

#[test]
fn a_sub_buffer_inherits_flags_and_cannot_widen_them() {
    let rig = Rig::new();
    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_ALLOC_HOST_PTR;
    let parent =
        rig.adopt_buffer::<u8>(create!(clCreateBuffer(rig.context.raw, flags, 256, null_mut())).unwrap());
    let part = rig.adopt_buffer::<u8>(sub_buffer(&parent.handle, 0, 128, 64).unwrap());
    assert_eq!(info!(u64, clGetMemObjectInfo(part.handle.raw, CL_MEM_FLAGS)), Ok(vec![flags]));
    for wider in [CL_MEM_READ_WRITE, CL_MEM_HOST_WRITE_ONLY, CL_MEM_USE_HOST_PTR] {
        assert_eq!(sub_buffer(&parent.handle, wider, 0, 64), Err(CL_INVALID_VALUE));
    }
    assert_eq!(sub_buffer(&parent.handle, 0, 64, 64), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(&part.handle, 0, 0, 8), Err(CL_INVALID_MEM_OBJECT));
    let byte = [0u8].as_ptr().cast();
    let write =
        cl!(clEnqueueWriteBuffer(rig.queue.raw, part.handle.raw, CL_TRUE, 0, 1, byte, 0, null(), null_mut()));
    assert_eq!(write, CL_INVALID_OPERATION);
}

#[test]
fn creation_checks_flags_size_and_host_pointer() {
    let rig = Rig::new();
    let mut bytes = [0u8; 8];
    let host = bytes.as_mut_ptr().cast();
    for (flags, size, host, code) in [
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, null_mut(), CL_INVALID_VALUE),
        (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, host, CL_INVALID_VALUE),
        (1 << 40, 8, null_mut(), CL_INVALID_VALUE),
        (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, 8, host, CL_INVALID_HOST_PTR),
        (CL_MEM_USE_HOST_PTR, 8, null_mut(), CL_INVALID_HOST_PTR),
    ] {
        assert_eq!(
            create!(clCreateBuffer(rig.context.raw, flags, size, host)),
            Err(code),
            "flags {flags:#x}"
        );
    }
}

#[test]
fn a_map_of_host_memory_is_that_memory() {
    let rig = Rig::new();
    let mut host = numbered(100);
    let start = host.as_mut_ptr();
    let buffer = create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, 100, start.cast())).unwrap();
    let _owner = rig.adopt_buffer::<u8>(buffer);
    let queue = rig.queue.raw;
    let mapped =
        create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 7, 9, 0, null(), null_mut()))
            .unwrap();
    assert_eq!(mapped, start.wrapping_add(7).cast());
    assert_eq!(info!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), Ok(vec![1]));
    let unmap = || cl!(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, null(), null_mut()));
    assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
}
