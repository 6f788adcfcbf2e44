//! Reading, writing and querying images. The bodies take three coordinates and a word that says which count.

use super::prelude::*;
use gantry_clc::builtins::Element;
use gantry_ir::ImageShape;

/// The signatures `result (image, rest)` for each of the listed accesses and shapes.
macro_rules! signatures {
    ($result:literal, $accesses:tt, $first:tt $(, $other:tt)*) => {
        concat!(signatures!(@shape $result, $accesses, $first) $(, ";", signatures!(@shape $result, $accesses, $other))*)
    };
    (@shape $result:literal, [$first:literal $($other:literal)*], ($shape:literal $rest:expr)) => {
        concat!($result, " (", $first, "_image", $shape, "_t", $rest, ")"
            $(, ";", $result, " (", $other, "_image", $shape, "_t", $rest, ")")*)
    };
}

/// For the colour images, with `before` and `after` around a coordinate of type `number`.
macro_rules! colour {
    ($result:literal, $accesses:tt, $before:literal, $number:literal, $after:literal $(, $more:tt)?) => {
        signatures!(
            $result,
            $accesses,
            ("1d" concat!($before, $number, $after)),
            ("1d_array" concat!($before, $number, "2", $after)),
            ("2d" concat!($before, $number, "2", $after)),
            ("2d_array" concat!($before, $number, "4", $after)),
            ("3d" concat!($before, $number, "4", $after))
            $(, $more)?
        )
    };
}

macro_rules! depth {
    ($result:literal, $accesses:tt, $before:literal, $number:literal, $after:literal) => {
        signatures!(
            $result,
            $accesses,
            ("2d_depth" concat!($before, $number, "2", $after)),
            ("2d_array_depth" concat!($before, $number, "4", $after))
        )
    };
}

macro_rules! queries {
    ($result:literal, $($shape:literal)*) => {
        signatures!($result, ["ro" "wo" "rw"] $(, ($shape ""))*)
    };
}

const READS: &str = concat!(
    colour!("T4", ["ro"], ", sampler_t, ", "int", ""),
    ";",
    colour!("T4", ["ro"], ", sampler_t, ", "float", ""),
    ";",
    colour!("T4", ["ro" "rw"], ", ", "int", "", ("1d_buffer" ", int")),
);
const DEPTH_READS: &str = concat!(
    depth!("T", ["ro"], ", sampler_t, ", "int", ""),
    ";",
    depth!("T", ["ro"], ", sampler_t, ", "float", ""),
    ";",
    depth!("T", ["ro" "rw"], ", ", "int", ""),
);
const WRITES: &str = colour!("void", ["wo" "rw"], ", ", "int", ", T4", ("1d_buffer" ", int, T4"));
const DEPTH_WRITES: &str = depth!("void", ["wo" "rw"], ", ", "int", ", T");
const OF_ANY: &str =
    queries!("int", "1d" "1d_array" "1d_buffer" "2d" "2d_array" "2d_depth" "2d_array_depth" "3d");
const OF_TALL: &str = queries!("int", "2d" "2d_array" "2d_depth" "2d_array_depth" "3d");
const DIMENSIONS: &str =
    concat!(queries!("int2", "2d" "2d_array" "2d_depth" "2d_array_depth"), ";", queries!("int4", "3d"));

pub const ROWS: &[Row] = &[
    row("read_imagef", READS, &[Float], Emit(read)),
    row("read_imageh", READS, &[Half], Emit(read)),
    row("read_imagei", READS, &[Int], Emit(read)),
    row("read_imageui", READS, &[UInt], Emit(read)),
    row("read_imagef", DEPTH_READS, &[Float], Emit(read)),
    row("write_imagef", WRITES, &[Float], Emit(write)),
    row("write_imageh", WRITES, &[Half], Emit(write)),
    row("write_imagei", WRITES, &[Int], Emit(write)),
    row("write_imageui", WRITES, &[UInt], Emit(write)),
    row("write_imagef", DEPTH_WRITES, &[Float], Emit(write)),
    row("get_image_{width,channel_data_type,channel_order}", OF_ANY, FIXED, Whole("__{name}")),
    row("get_image_height", OF_TALL, FIXED, Whole("__{name}")),
    row("get_image_depth", queries!("int", "3d"), FIXED, Whole("__{name}")),
    row(
        "get_image_array_size",
        queries!("size_t", "1d_array" "2d_array" "2d_array_depth"),
        FIXED,
        Whole("__{name}"),
    ),
    row("get_image_dim", DIMENSIONS, FIXED, Emit(dimensions)),
];

/// As `LAYERED` in `cl/image/descriptor.h`.
const LAYERED: i64 = 4;

/// The shape word, and then x, y, and z or the layer.
fn position(e: &mut Emitter, coordinate: &[Value]) -> [Value; 4] {
    use ImageShape::*;
    let zero = e.int_like(coordinate[0], 0);
    let (shape, y, z) = match e.signature.params[0].element {
        Element::Image(Image1dArray, _) => (1 | LAYERED, zero, coordinate[1]),
        Element::Image(Image2d | Image2dDepth, _) => (2, coordinate[1], zero),
        Element::Image(Image2dArray | Image2dArrayDepth, _) => (2 | LAYERED, coordinate[1], coordinate[2]),
        Element::Image(Image3d, _) => (3, coordinate[1], coordinate[2]),
        _ => (1, zero, zero),
    };
    [e.int(Type::I32, shape), coordinate[0], y, z]
}

fn read(e: &mut Emitter, arguments: &[&[Value]]) -> Vec<Value> {
    let (sampler, coordinate) = match *arguments {
        [_, sampler, coordinate] => (sampler[0], coordinate),
        _ => (e.int(Type::I32, 0), arguments[1]),
    };
    let position = position(e, coordinate);
    let name = match (e.element == Float, e.ty(coordinate[0]) == Type::F32) {
        (true, true) => match e.function.as_const(position[0]).map(|shape| shape as i64 & !LAYERED) {
            Some(1) => "__sample_image_float_1",
            Some(2) => "__sample_image_float_2",
            _ => "__sample_image_float_3",
        },
        (true, false) => "__read_image_float",
        (false, true) => "__sample_image_integer",
        (false, false) => "__read_image_integer",
    };
    let operands = [&[arguments[0][0], sampler][..], &position].concat();
    let mut colour = e.library(name, &operands, &[e.element.scalar().into(); 4]);
    colour.truncate(e.signature.result.value_count());
    colour
}

fn write(e: &mut Emitter, arguments: &[&[Value]]) -> Vec<Value> {
    let mut operands = [arguments[0], &position(e, arguments[1])].concat();
    operands.extend(arguments[2].iter().cycle().take(4));
    e.library(&format!("__write_image_{}", e.element.name()), &operands, &[])
}

fn dimensions(e: &mut Emitter, arguments: &[&[Value]]) -> Vec<Value> {
    let mut sizes = e.library("__get_image_dim", arguments[0], &[Type::I32; 4]);
    sizes.truncate(e.signature.result.value_count());
    sizes
}
