//! Images that are read anywhere, and images in which each work-item writes its own pixel.

use super::Feature::*;
use super::Generator;
use super::expressions::{digest, vector};
use crate::case::{Address, Argument, Image, Storage};
use crate::number::{INTEGERS, Scalar};
use crate::prelude::SAMPLERS;

impl Generator {
    pub fn define_images(&mut self) {
        for _ in 0..self.count(Images, &[1, 2]) {
            let (name, is_written) = (self.fresh("image"), self.dice.percent(40));
            let float =
                if is_written { Scalar::Float } else { self.dice.pick(&[Scalar::Float, Scalar::Half]) };
            let channel = if self.dice.percent(35) { float } else { self.dice.pick(&INTEGERS[..6]) };
            let dimensions = self.dice.pick(if is_written { &[1, 2, 2] } else { &[1, 2, 2, 2, 3][..] });
            let mut extent = [0, 1, 2]
                .map(|axis| if axis < dimensions { self.dice.pick(&[2, 3, 8, 16, 17, 33]) } else { 1 });
            if is_written {
                extent[0] = if dimensions == 1 {
                    self.range.items()
                } else {
                    self.dice.pick(&[extent[0], self.range.extent(0)])
                };
                extent[1] = self.range.items().div_ceil(extent[0]);
            }
            let image = Image { dimensions, extent, channels: self.dice.pick(&[1, 2, 4, 4]), channel };
            self.buffer(&name, Storage::Image(image), &channel.times(image.channels as usize).into());
            let ty = format!("{} image{dimensions}d_t ", if is_written { "write_only" } else { "read_only" });
            self.parameter(&ty, &name, Argument::Memory(Address(name.clone(), 0)));
            self.images.push((name, image, is_written));
        }
        if self.has(Images) {
            self.parameter("sampler_t ", "sampler", Argument::Sampler(self.dice.pick(&SAMPLERS[1..]).1));
        }
    }

    pub fn image_access(&self) -> Option<String> {
        let (name, image, is_written) = self.dice.choose(&self.images)?;
        let (suffix, colour) = match image.channel {
            channel if channel.is_float() => ("f", Scalar::Float.times(4)),
            channel if channel.is_signed() => ("i", Scalar::Int.times(4)),
            _ => ("ui", Scalar::Uint.times(4)),
        };
        let (coordinates, width) = (Scalar::Int.times(image.dimensions.next_power_of_two()), image.extent[0]);
        if *is_written {
            let own = vector(coordinates, |axis| format!("gid {} {width}", ["%", "/"][axis]));
            return Some(format!("write_image{suffix}({name}, {own}, {});\n", self.expression(colour, 1)));
        }
        let sampler =
            self.dice.pick(&["", "plain_sampler, ", "edge_sampler, ", "border_sampler, ", "sampler, "]);
        let stays_inside = matches!(sampler, "" | "plain_sampler, ");
        let pixel = vector(coordinates, |axis| {
            let (inside, any) = (self.index(*image.extent.get(axis).unwrap_or(&1), 0), self.stepping());
            match stays_inside || axis == 3 {
                true => format!("(int){inside}"),
                false => {
                    any_of!(self; "(int){inside} - 1", "(int){inside} + 1", "(int){any} - 2", "gid / {width}")
                }
            }
        });
        Some(digest(&format!("read_image{suffix}({name}, {sampler}{pixel})"), colour))
    }
}
