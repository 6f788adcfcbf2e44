//! Reads and writes pixels, in the formats whose conversions are exact.

use super::machine::Machine;
use super::memory::{Value, split};
use super::tree::Expr;
use super::{Checked, arithmetic, require};
use crate::case::{Addressing, Image, Storage};
use crate::number::Scalar;

impl Machine<'_> {
    /// The image's format, and the pixel's address unless it is in the border.
    fn pixel(&mut self, image: &Expr, coordinates: &Expr, addressing: u64) -> Checked<(Image, Option<u64>)> {
        let start = self.scalar(image)?;
        let Some(Storage::Image(image)) =
            self.case.buffers.values().nth(split(start).0).map(|buffer| buffer.storage)
        else {
            return Err("expected an image".into());
        };
        require(
            coordinates.ty == Scalar::Int.times(image.dimensions.next_power_of_two()).into(),
            "no such overload",
        )?;
        let (coordinates, mut index) = (self.evaluate(coordinates)?, 0);
        for axis in (0..image.dimensions).rev() {
            let wanted = Scalar::Int.integer(coordinates[axis]);
            let nearest = wanted.clamp(0, i128::from(image.extent[axis]) - 1);
            if nearest != wanted && addressing != Addressing::Edge as u64 {
                return require(addressing == Addressing::Border as u64, "a pixel is outside its image")
                    .map(|()| (image, None));
            }
            index = index * image.extent[axis] + nearest as u64;
        }
        Ok((image, Some(start + index * image.channels * image.channel.size())))
    }

    pub fn read_image(
        &mut self,
        [image, sampler, coordinates]: &[Expr; 3],
        colour: Scalar,
    ) -> Checked<Value> {
        let addressing = self.scalar(sampler)?;
        let (image, address) = self.pixel(image, coordinates, addressing)?;
        let mut value = match address {
            Some(address) => {
                self.memory.load_components(address, image.channel.times(image.channels as usize))?
            }
            None => Value::from_elem(0, image.channels as usize),
        };
        for bits in &mut value {
            *bits = arithmetic::convert(image.channel, colour, *bits, false)?;
        }
        if image.channels < 4 {
            value.resize(3, 0);
            value.push(arithmetic::convert(Scalar::Int, colour, 1, false)?);
        }
        Ok(value)
    }

    pub fn write_image(&mut self, [image, coordinates, colour]: &[Expr; 3]) -> Checked<()> {
        let (image, address) = self.pixel(image, coordinates, Addressing::Undefined as u64)?;
        let (from, colour) = (colour.number()?.scalar, self.evaluate(colour)?);
        let channels = colour[..image.channels as usize]
            .iter()
            .map(|&bits| arithmetic::convert(from, image.channel, bits, true));
        let channels: Value = channels.collect::<Checked<_>>()?;
        self.memory.store_components(address.ok_or("no pixel")?, image.channel, &channels)
    }
}
