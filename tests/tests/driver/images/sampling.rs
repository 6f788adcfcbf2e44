//! Addressing and filtering, against the specification's formulas.

use super::*;

const SIZE: [usize; 3] = [5, 4, 3];
const MODES: [cl_addressing_mode; 4] =
    [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];

#[derive(Clone, Copy, Debug)]
struct Settings {
    is_normalised: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
}

impl Settings {
    fn all() -> impl Iterator<Item = Self> {
        let with = |is_normalised, addressing| {
            [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(|filter| Self { is_normalised, addressing, filter })
        };
        let normalised = MODES.into_iter().flat_map(move |mode| with(true, mode));
        normalised.chain(MODES.into_iter().take(2).flat_map(move |mode| with(false, mode)))
    }

    fn create(self, rig: &Rig) -> Owned {
        let sampler = create!(clCreateSampler(
            rig.context.raw,
            self.is_normalised.into(),
            self.addressing,
            self.filter
        ));
        Owned::new(sampler.unwrap(), api().clReleaseSampler)
    }

    /// The pixels along one axis that contribute, with their weights.
    fn taps(self, coordinate: f32, size: usize) -> Vec<(usize, f32)> {
        let position = if self.is_normalised { coordinate * size as f32 } else { coordinate };
        let (size, left) = (size as i32, (position - 0.5).floor());
        let taps = match self.filter {
            CL_FILTER_NEAREST => vec![(position.floor() as i32, 1.0)],
            _ => vec![(left as i32, left + 1.5 - position), (left as i32 + 1, position - 0.5 - left)],
        };
        let address = |index: i32| match self.addressing {
            CL_ADDRESS_CLAMP_TO_EDGE => Some(index.clamp(0, size - 1)),
            CL_ADDRESS_CLAMP => Some(index).filter(|index| (0..size).contains(index)),
            CL_ADDRESS_REPEAT => Some(index.rem_euclid(size)),
            _ => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
        };
        taps.into_iter().filter_map(|(index, weight)| Some((address(index)? as usize, weight))).collect()
    }
}

fn pixel(x: usize, y: usize, z: usize) -> f32 {
    (1 + x * x + 7 * y + 31 * z + x * y * z) as f32
}

fn test_image(rig: &Rig, kind: cl_mem_object_type, [width, height, depth]: [usize; 3]) -> Owned {
    let at = |index| pixel(index % width, index / width % height, index / width / height);
    let pixels: Vec<f32> = (0..width * height * depth).map(at).collect();
    image(rig, GREY, describe(kind, [width, height, depth]), &pixels)
}

/// `coordinate` picks a type's coordinate from x, y, and z or the layer. Axes from `filtered` on have size
/// one or are layers.
fn check_sampling(
    kind: cl_mem_object_type,
    type_name: &str,
    coordinate: &str,
    size: [usize; 3],
    filtered: usize,
) {
    let rig = Rig::new();
    let kernel = rig.kernel(&format!(
        "kernel void run(global float *out, global float4 *at, {type_name} image, sampler_t sampler) {{
            out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{coordinate}).x;
        }}"
    ));
    let image = test_image(&rig, kind, size);
    for settings in Settings::all() {
        // No point falls on the edge of a pixel, where rounding could choose either side.
        let scale = if settings.is_normalised { 1.0 / 32.0 } else { 1.0 / 8.0 };
        let spread = |index: i32, stride: i32| ((index * stride % 149 - 60) as f32 + 0.37) * scale;
        let points: Vec<_> =
            (0..149).map(|index| [1, 37, 91, 0].map(|stride| spread(index, stride))).collect();
        let out = rig.zeroed::<f32>(points.len());
        kernel.run(&[points.len()], &[&out, &rig.buffer(&points), &image, &settings.create(&rig)]);
        for (point, actual) in points.iter().zip(out.read()) {
            let [xs, ys, zs] = [0, 1, 2].map(|axis| match axis < filtered {
                true => settings.taps(point[axis], size[axis]),
                false => vec![((point[axis].round() as usize).min(size[axis] - 1), 1.0)],
            });
            let row = |y, z| xs.iter().map(|&(x, weight)| weight * pixel(x, y, z)).sum::<f32>();
            let slice = |z| ys.iter().map(|&(y, weight)| weight * row(y, z)).sum::<f32>();
            let expected: f32 = zs.iter().map(|&(z, weight)| weight * slice(z)).sum();
            assert!((actual - expected).abs() < 1e-3, "{settings:x?} at {point:?}: {actual}, not {expected}");
        }
    }
}

#[test]
fn lines_are_sampled() {
    check_sampling(CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [SIZE[0], 1, 1], 1);
    check_sampling(CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xz", [SIZE[0], 1, SIZE[2]], 1);
}

#[test]
fn planes_are_sampled() {
    check_sampling(CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", [SIZE[0], SIZE[1], 1], 2);
    check_sampling(CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", SIZE, 2);
}

#[test]
fn volumes_are_sampled() {
    check_sampling(CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", SIZE, 3);
}

#[test]
fn formats_and_samplers_need_not_be_constant() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "__attribute__((noinline)) float look(image2d_t image, sampler_t sampler, float x) {
            return read_imagef(image, sampler, (float2)(x, 0.5f)).x;
        }
        kernel void run(global float *out, image2d_t a, image2d_t b, sampler_t s, sampler_t t) {
            int i = get_global_id(0);
            out[i] = look(a, s, i) + 100 * look(b, t, i);
        }",
    );
    let floats = test_image(&rig, CL_MEM_OBJECT_IMAGE2D, [3, 1, 1]);
    let bytes = image(&rig, [CL_R, CL_UNORM_INT8], describe(CL_MEM_OBJECT_IMAGE2D, [2, 1, 1]), &[0u8, 255]);
    let sampler = |addressing, filter| Settings { is_normalised: false, addressing, filter }.create(&rig);
    let (linear, nearest) =
        (sampler(CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR), sampler(CL_ADDRESS_CLAMP, CL_FILTER_NEAREST));
    let out = rig.zeroed::<f32>(4);
    kernel.run(&[4], &[&out, &floats, &bytes, &linear, &nearest]);
    assert_eq!(out.read(), [1.0, 101.5, 3.5, 5.0]);
}

#[test]
fn wild_coordinates_stay_within_the_image() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void run(global float2 *out, global float *at, image3d_t image, sampler_t sampler) {
            float4 wild = at[get_global_id(0)];
            out[get_global_id(0)] =
                (float2)(read_imagef(image, sampler, wild).x, read_imagef(image, convert_int4_sat(wild)).x);
        }",
    );
    let (volume, wild) =
        (test_image(&rig, CL_MEM_OBJECT_IMAGE3D, SIZE), [f32::NAN, f32::INFINITY, f32::MIN, 3e9, -1e7]);
    let unaddressed =
        Settings { is_normalised: false, addressing: CL_ADDRESS_NONE, filter: CL_FILTER_LINEAR };
    for settings in Settings::all().chain([unaddressed]) {
        let out = rig.zeroed::<f32>(2 * wild.len());
        kernel.run(&[wild.len()], &[&out, &rig.buffer(&wild), &volume, &settings.create(&rig)]);
        assert!(out.read().iter().all(|value| (0.0..=pixel(4, 3, 2)).contains(value)), "{settings:x?}");
    }
}

#[test]
fn volumes_and_depth_layers_are_written() {
    let rig = Rig::new();
    let source = "kernel void run(write_only image3d_t volume, read_write image2d_array_depth_t layers) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imagef(volume, at, read_imagef(layers, at));
        write_imagef(layers, at, (float)at.z);
    }";
    let counting: Vec<f32> = (0..8u8).map(f32::from).collect();
    let layers = image(&rig, [CL_DEPTH, CL_FLOAT], describe(CL_MEM_OBJECT_IMAGE2D_ARRAY, [2; 3]), &counting);
    let volume = image::<f32>(&rig, GREY, describe(CL_MEM_OBJECT_IMAGE3D, [2; 3]), &[]);
    rig.program(source, "-cl-std=CL3.0").only_kernel().run(&[2; 3], &[&volume, &layers]);
    assert_eq!(read::<f32>(&rig, &volume, [2; 3]), counting);
    assert_eq!(read::<f32>(&rig, &layers, [2; 3]), [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
}
