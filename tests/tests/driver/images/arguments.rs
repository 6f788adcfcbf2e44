//! Which images a parameter takes, and which SVM allocations can hold one.

use super::*;

const DEPTH: [cl_uint; 2] = [CL_DEPTH, CL_FLOAT];

#[test]
fn a_parameter_takes_only_images_of_its_type() {
    let types = [
        ("image1d_t", CL_MEM_OBJECT_IMAGE1D, GREY),
        ("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, GREY),
        ("image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER, GREY),
        ("image2d_t", CL_MEM_OBJECT_IMAGE2D, GREY),
        ("image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, GREY),
        ("image2d_depth_t", CL_MEM_OBJECT_IMAGE2D, DEPTH),
        ("image2d_array_depth_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, DEPTH),
        ("image3d_t", CL_MEM_OBJECT_IMAGE3D, GREY),
    ];
    let rig = Rig::new();
    let pixels = rig.zeroed::<f32>(4);
    for (parameter, wanted_type, wanted_format) in types {
        let kernel =
            rig.program(&format!("kernel void k({parameter} image) {{}}"), "-cl-std=CL3.0").only_kernel();
        for (argument, image_type, format) in types {
            let buffer =
                if image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER { pixels.handle.raw } else { null_mut() };
            let image =
                image::<u8>(&rig, format, cl_image_desc { buffer, ..describe(image_type, [4; 3]) }, &[]);
            let suits = image_type == wanted_type && (wanted_format != DEPTH || format == DEPTH);
            let code = if suits { CL_SUCCESS } else { CL_INVALID_MEM_OBJECT };
            assert_eq!(kernel.set(0, &image), code, "{argument} for {parameter}");
        }
        assert_eq!([kernel.set(0, &pixels), kernel.set(0, &0usize)], [CL_INVALID_MEM_OBJECT; 2]);
    }
}

#[test]
fn an_image_must_allow_its_parameter_s_access() {
    let rig = Rig::new();
    let source = "kernel void k(read_only image2d_t a, write_only image2d_t b, read_write image2d_t c) {}";
    let kernel = rig.program(source, "-cl-std=CL3.0").only_kernel();
    for (flags, format, codes) in [
        (CL_MEM_READ_WRITE, RGBA8, [CL_SUCCESS; 3]),
        (CL_MEM_READ_ONLY, RGBA8, [CL_SUCCESS, CL_INVALID_ARG_VALUE, CL_INVALID_ARG_VALUE]),
        (CL_MEM_WRITE_ONLY, RGBA8, [CL_INVALID_ARG_VALUE, CL_SUCCESS, CL_INVALID_ARG_VALUE]),
        (
            CL_MEM_READ_WRITE,
            [CL_sRGBA, CL_UNORM_INT8],
            [CL_SUCCESS, CL_INVALID_MEM_OBJECT, CL_INVALID_MEM_OBJECT],
        ),
    ] {
        let image =
            try_image::<u8>(&rig, flags, format, describe(CL_MEM_OBJECT_IMAGE2D, [4; 3]), &[]).unwrap();
        assert_eq!([0, 1, 2].map(|index| kernel.set(index, &image)), codes, "{flags:#x}, {format:x?}");
    }
}

#[test]
fn an_image_made_from_an_svm_allocation_must_fit_in_it() {
    let rig = Rig::new();
    let shared = cl!(clSVMAlloc(rig.context.raw, 0, 256, 0));
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    for flags in [CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR] {
        let refusal = |(offset, rows)| {
            let (plane, host) =
                (describe(CL_MEM_OBJECT_IMAGE2D, [8, rows, 1]), shared.wrapping_byte_add(offset));
            let image = create!(clCreateImage(rig.context.raw, flags, &format, &plane, host));
            image.map(|image| Owned::new(image, api().clReleaseMemObject)).err()
        };
        assert_eq!([(0, 8), (128, 4)].map(refusal), [None; 2]);
        assert_eq!([(0, 9), (128, 5)].map(refusal), [Some(CL_INVALID_IMAGE_SIZE); 2]);
    }
}
