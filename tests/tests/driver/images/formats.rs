//! Every supported format: what a kernel writes, what a fill stores, and what a kernel reads back.

use super::*;

/// A colour, the suffix of the functions that take it, and how close a read must come to `stored`.
struct Case {
    suffix: &'static str,
    written: [u32; 4],
    stored: [f64; 4],
    tolerance: f64,
}

fn case_for([order, channel]: [cl_uint; 2]) -> Case {
    const FLOATS: [f32; 4] = [0.3, -0.6, 7.5, 1.0];
    const INTEGERS: [i32; 4] = [100, -70_000, 40_000, 200];
    let floats = |low: f64, high: f64, tolerance| {
        let stored = FLOATS.map(|value| f64::from(value).clamp(low, high));
        Case { suffix: "f", written: FLOATS.map(f32::to_bits), stored, tolerance }
    };
    let signed = |high: i32| {
        let stored = INTEGERS.map(|value| value.clamp(!high, high).into());
        Case { suffix: "i", written: INTEGERS.map(i32::cast_unsigned), stored, tolerance: 0.0 }
    };
    let unsigned = |high: u32| {
        let written = INTEGERS.map(i32::cast_unsigned);
        Case { suffix: "ui", written, stored: written.map(|value| value.min(high).into()), tolerance: 0.0 }
    };
    match channel {
        _ if is_srgb(order) => floats(0.0, 1.0, 0.8 / 255.0),
        CL_SNORM_INT8 => floats(-1.0, 1.0, 0.51 / 127.0),
        CL_SNORM_INT16 => floats(-1.0, 1.0, 0.51 / 32767.0),
        CL_UNORM_INT8 => floats(0.0, 1.0, 0.51 / 255.0),
        CL_UNORM_INT16 => floats(0.0, 1.0, 0.51 / 65535.0),
        CL_HALF_FLOAT => floats(f64::MIN, f64::MAX, 1.0 / 4096.0),
        CL_FLOAT => floats(f64::MIN, f64::MAX, 0.0),
        CL_SIGNED_INT8 => signed(i8::MAX.into()),
        CL_SIGNED_INT16 => signed(i16::MAX.into()),
        CL_SIGNED_INT32 => signed(i32::MAX),
        CL_UNSIGNED_INT8 => unsigned(u8::MAX.into()),
        CL_UNSIGNED_INT16 => unsigned(u16::MAX.into()),
        _ => unsigned(u32::MAX),
    }
}

fn is_srgb(order: cl_uint) -> bool {
    order == CL_sRGBA || order == CL_sBGRA
}

fn as_read(order: cl_uint, [r, g, b, a]: [f64; 4]) -> [f64; 4] {
    match order {
        CL_R | CL_DEPTH => [r, 0.0, 0.0, 1.0],
        CL_A => [0.0, 0.0, 0.0, a],
        CL_RG => [r, g, 0.0, 1.0],
        CL_INTENSITY => [r; 4],
        CL_LUMINANCE => [r, r, r, 1.0],
        _ => [r, g, b, a],
    }
}

fn supported(rig: &Rig, flags: cl_mem_flags) -> Vec<[cl_uint; 2]> {
    let (mut formats, mut count) = (vec![[0; 2]; 256], 0);
    ok!(clGetSupportedImageFormats(
        rig.context.raw,
        flags,
        CL_MEM_OBJECT_IMAGE2D,
        256,
        formats.as_mut_ptr().cast(),
        &mut count
    ));
    formats.truncate(count as usize);
    formats
}

const SOURCE: &str = "
    #define KERNELS(suffix, type) \\
        kernel void write_##suffix(write_only image2d_t image, type colour) { \\
            write_image##suffix(image, (int2)(get_global_id(0), 1), colour); \\
        } \\
        kernel void read_##suffix(global double4 *out, image2d_t image) { \\
            int x = get_global_id(0); \\
            out[x] = convert_double4(read_image##suffix(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(x, 1))); \\
        }
    KERNELS(f, float4) KERNELS(i, int4) KERNELS(ui, uint4)";

#[test]
fn colours_survive_in_every_format() {
    let rig = Rig::new();
    let (program, writable) = (rig.program(SOURCE, ""), supported(&rig, CL_MEM_WRITE_ONLY));
    let readable = supported(&rig, CL_MEM_READ_ONLY);
    assert_eq!((readable.len(), writable.len()), (72, 70));
    for format in readable {
        let case = case_for(format);
        let blank = || image(&rig, format, describe(CL_MEM_OBJECT_IMAGE2D, [3, 2, 0]), &[0u8; 96]);
        let (filled, written, out) = (blank(), blank(), rig.zeroed::<[f64; 4]>(4));
        fill(&rig, &filled, case.written, [0, 1, 0], [3, 1, 1]);
        if writable.contains(&format) {
            program.kernel(&format!("write_{}", case.suffix)).run(&[4], &[&written, &case.written]);
            assert_eq!(
                read::<u8>(&rig, &written, [3, 2, 1]),
                read::<u8>(&rig, &filled, [3, 2, 1]),
                "{format:x?}"
            );
        }
        program.kernel(&format!("read_{}", case.suffix)).run(&[4], &[&out, &filled]);
        let (colours, expected) = (out.read(), as_read(format[0], case.stored));
        let is_close =
            (0..4).all(|channel| (colours[2][channel] - expected[channel]).abs() <= case.tolerance);
        assert!(is_close, "{format:x?} reads {:?}, not {expected:?}", colours[2]);
        assert_eq!(colours[3], as_read(format[0], [0.0; 4]), "the border of {format:x?}");
    }
}

#[test]
fn channels_are_stored_in_the_order_of_their_name() {
    let rig = Rig::new();
    for (order, bytes) in [(CL_RGBA, [1, 2, 3, 4]), (CL_BGRA, [3, 2, 1, 4]), (CL_ARGB, [4, 1, 2, 3])] {
        let pixel =
            image::<u8>(&rig, [order, CL_UNSIGNED_INT8], describe(CL_MEM_OBJECT_IMAGE1D, [1; 3]), &[]);
        fill(&rig, &pixel, [1, 2, 3, 4], [0; 3], [1; 3]);
        assert_eq!(read::<u8>(&rig, &pixel, [1; 3]), bytes);
    }
}
