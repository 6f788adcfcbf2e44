//! Creating images, moving their pixels, and the errors of both.

use super::*;

fn counting(count: u32) -> Vec<u32> {
    (0..count).collect()
}

#[test]
fn pitches_are_honoured_and_reported() {
    let rig = Rig::new();
    let padded = cl_image_desc {
        image_row_pitch: 12,
        image_slice_pitch: 36,
        ..describe(CL_MEM_OBJECT_IMAGE3D, [2, 2, 2])
    };
    let volume = image(&rig, RGBA8, padded, &counting(18));
    assert_eq!(read::<u32>(&rig, &volume, [2, 2, 2]), [0, 1, 3, 4, 9, 10, 12, 13]);
    let keys = [CL_IMAGE_ROW_PITCH, CL_IMAGE_SLICE_PITCH, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE];
    assert_eq!(keys.map(|key| info!(usize, clGetImageInfo(volume.raw, key)).unwrap()[0]), [12, 36, 2, 0]);

    let (queue, origin, region, mut row, mut slice) = (rig.queue.raw, [1, 1, 1], [1, 1, 1], 0, 0);
    let (origin, region) = (origin.as_ptr(), region.as_ptr());
    let mapped = create!(clEnqueueMapImage(
        queue,
        volume.raw,
        CL_TRUE,
        CL_MAP_READ,
        origin,
        region,
        &mut row,
        &mut slice,
        0,
        null(),
        null_mut()
    ));
    // SAFETY: one pixel is mapped.
    assert_eq!((unsafe { *mapped.unwrap().cast::<u32>() }, row, slice), (13, 12, 36));
    ok!(clEnqueueUnmapMemObject(queue, volume.raw, mapped.unwrap(), 0, null(), null_mut()));
}

#[test]
fn the_layers_of_a_1d_array_are_its_second_coordinate() {
    let rig = Rig::new();
    let lines = image(&rig, RGBA8, describe(CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 0, 3]), &counting(9));
    fill(&rig, &lines, [99, 0, 0, 0], [1, 1, 0], [1, 2, 1]);
    assert_eq!(read::<u32>(&rig, &lines, [3, 3, 1]), [0, 1, 2, 3, 99, 5, 6, 99, 8]);
    assert_eq!(try_read::<u32>(&rig, &lines, [0, 0, 1], [1, 1, 1]), Err(CL_INVALID_VALUE));
}

#[test]
fn copies_cross_between_types_of_object() {
    let rig = Rig::new();
    let (queue, zero, slice) = (rig.queue.raw, [0; 3], [2, 2, 1]);
    let (zero, region) = (zero.as_ptr(), slice.as_ptr());
    let (source, target) = (rig.buffer(&counting(5)), rig.zeroed::<u32>(5));
    let plane = image::<u32>(&rig, RGBA8, describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 0]), &[]);
    let layers = image::<u32>(&rig, RGBA8, describe(CL_MEM_OBJECT_IMAGE2D_ARRAY, [3, 3, 2]), &[]);
    let inner = [1, 1, 1];
    ok!(clEnqueueCopyBufferToImage(
        queue,
        source.handle.raw,
        plane.raw,
        4,
        zero,
        region,
        0,
        null(),
        null_mut()
    ));
    ok!(clEnqueueCopyImage(
        queue,
        plane.raw,
        layers.raw,
        zero,
        inner.as_ptr(),
        region,
        0,
        null(),
        null_mut()
    ));
    ok!(clEnqueueCopyImageToBuffer(
        queue,
        layers.raw,
        target.handle.raw,
        inner.as_ptr(),
        region,
        0,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(target.read(), [1, 2, 3, 4, 0]);

    let grey = image::<u32>(&rig, GREY, describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 0]), &[]);
    let copy_to = |to: &Owned| {
        cl!(clEnqueueCopyImage(queue, plane.raw, to.raw, zero, zero, region, 0, null(), null_mut()))
    };
    assert_eq!(
        [&grey, &plane, &source.handle].map(copy_to),
        [CL_IMAGE_FORMAT_MISMATCH, CL_MEM_COPY_OVERLAP, CL_INVALID_MEM_OBJECT]
    );
}

#[test]
fn an_image_shares_the_bytes_of_its_buffer() {
    let rig = Rig::new();
    let buffer = rig.buffer(&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let over = |size| cl_image_desc {
        image_row_pitch: 12,
        buffer: buffer.handle.raw,
        ..describe(CL_MEM_OBJECT_IMAGE2D, size)
    };
    let plane = image::<f32>(&rig, GREY, over([2, 2, 0]), &[]);
    let source = "kernel void twice(read_write image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(image, at, 2 * read_imagef(image, at));
    }";
    // The range exceeds the image, whose padding must stay as it is.
    rig.program(source, "-cl-std=CL3.0").only_kernel().run(&[40, 3], &[&plane]);
    assert_eq!(buffer.read(), [2.0, 4.0, 3.0, 8.0, 10.0, 6.0]);
    assert_eq!(try_image::<f32>(&rig, 0, GREY, over([2, 3, 0]), &[]).err(), Some(CL_INVALID_IMAGE_SIZE));
}

#[test]
fn bad_descriptions_are_refused() {
    let rig = Rig::new();
    let plane = |size| describe(CL_MEM_OBJECT_IMAGE2D, size);
    let small = || plane([4, 4, 0]);
    let cases = [
        ([CL_RGB, CL_FLOAT], small(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ([CL_RGB, CL_UNORM_SHORT_565], small(), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        ([CL_DEPTH, CL_FLOAT], describe(CL_MEM_OBJECT_IMAGE3D, [4; 3]), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (RGBA8, plane([0, 4, 0]), CL_INVALID_IMAGE_SIZE),
        (RGBA8, plane([usize::MAX, usize::MAX, 0]), CL_INVALID_IMAGE_SIZE),
        (RGBA8, describe(CL_MEM_OBJECT_IMAGE3D, [2048; 3]), CL_MEM_OBJECT_ALLOCATION_FAILURE),
        (RGBA8, describe(CL_MEM_OBJECT_BUFFER, [4; 3]), CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, [4; 3]), CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { image_row_pitch: 32, ..small() }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { num_mip_levels: 2, ..small() }, CL_INVALID_IMAGE_DESCRIPTOR),
    ];
    for (index, (format, description, code)) in cases.into_iter().enumerate() {
        assert_eq!(try_image::<u8>(&rig, 0, format, description, &[]).err(), Some(code), "case {index}");
    }
}

#[test]
fn arguments_must_suit_their_parameters() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void run(write_only image2d_t out, sampler_t sampler, global int *p) {}");
    let make = |flags, kind| try_image::<u8>(&rig, flags, RGBA8, describe(kind, [4; 3]), &[]).unwrap();
    let plane = make(0, CL_MEM_OBJECT_IMAGE2D);
    assert_eq!(kernel.set(0, &plane), CL_SUCCESS);
    assert_eq!(kernel.set(0, &make(CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D)), CL_INVALID_ARG_VALUE);
    assert_eq!(kernel.set(0, &make(0, CL_MEM_OBJECT_IMAGE3D)), CL_INVALID_MEM_OBJECT);
    assert_eq!(kernel.set(0, &rig.zeroed::<u8>(4)), CL_INVALID_MEM_OBJECT);
    assert_eq!(kernel.set(1, &plane), CL_INVALID_SAMPLER);
    assert_eq!(kernel.set(2, &plane), CL_INVALID_MEM_OBJECT);
}

#[test]
fn a_sampler_reports_its_settings() {
    let rig = Rig::new();
    let with =
        |properties: &[u64]| create!(clCreateSamplerWithProperties(rig.context.raw, properties.as_ptr()));
    let linear = [CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0].map(u64::from);
    let sampler = Owned::new(with(&linear).unwrap(), api().clReleaseSampler);
    let keys = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let answers = keys.map(|key| info!(cl_uint, clGetSamplerInfo(sampler.raw, key)).unwrap()[0]);
    assert_eq!(answers, [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]);
    assert_eq!(info!(u64, clGetSamplerInfo(sampler.raw, CL_SAMPLER_PROPERTIES)).unwrap(), linear);
    assert_eq!(with(&[CL_SAMPLER_FILTER_MODE.into(), 7, 0]), Err(CL_INVALID_VALUE));
}

#[test]
fn kernels_see_sizes_and_format() {
    let rig = Rig::new();
    let layers = image::<u8>(&rig, GREY, describe(CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 6, 7]), &[]);
    let out = rig.zeroed::<u32>(8);
    rig.kernel(
        "kernel void run(global int8 *out, image2d_array_t in) {
            *out = (int8)(get_image_width(in), get_image_height(in), get_image_dim(in), get_image_array_size(in),
                          get_image_channel_order(in), get_image_channel_data_type(in), 0);
        }",
    )
    .run(&[1], &[&out, &layers]);
    assert_eq!(out.read(), [5, 6, 5, 6, 7, CL_R, CL_FLOAT, 0]);
}
