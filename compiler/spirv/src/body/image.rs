//! Reading, writing and measuring images.

use super::{Body, Class, Object, Operation, Parts};
use crate::binary::Words;
use crate::types::Type;
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir::ImageShape::{self, *};
use gantry_ir::{BinOp, Cond};
use smallvec::smallvec;
use spirv::{ImageChannelDataType, ImageOperands, Op};

/// OpenCL numbers its channel orders and types from here, and SPIR-V from zero.
const FIRST_CHANNEL_ORDER: i64 = 0x10b0;
const FIRST_CHANNEL_TYPE: i64 = 0x10d0;

fn coordinate_width(shape: ImageShape) -> usize {
    match shape {
        Image1d | Image1dBuffer => 1,
        Image1dArray | Image2d | Image2dDepth => 2,
        Image2dArray | Image2dArrayDepth | Image3d => 4,
    }
}

/// The end of the name of a function that takes or gives texels. It is open for integers of unstated sign.
fn texel_suffix(texel: &Type, operands: Option<u32>) -> Result<Option<&'static str>> {
    let operands = ImageOperands::from_bits_retain(operands.unwrap_or(0));
    Ok(match texel {
        Type::Number(Number::Float, _) => Some("f"),
        Type::Number(Number::Half, _) => Some("h"),
        Type::Number(Number::UInt, _) if operands.contains(ImageOperands::SIGN_EXTEND) => Some("i"),
        Type::Number(Number::UInt, _) => operands.contains(ImageOperands::ZERO_EXTEND).then_some("ui"),
        _ => return Err(problem!("a texel cannot be '{texel}'")),
    })
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, Operation { op, ty, x, .. }: Operation) -> Result<Option<Parts>> {
        Ok(Some(match op {
            Op::SampledImage => smallvec![
                self.plain_image(x.at(0)?)?.1.parts[0],
                self.typed(x.at(1)?, &Type::Sampler)?.parts[0]
            ],
            Op::Image => self.sampled_image(x.at(0)?)?.1.swap_remove(0).parts,
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                let (shape, mut arguments) = match op {
                    Op::ImageSampleExplicitLod => self.sampled_image(x.at(0)?)?,
                    _ => self.plain_image(x.at(0)?).map(|(shape, image)| (shape, vec![image]))?,
                };
                arguments.push(self.fitted(x.at(1)?, coordinate_width(shape))?);
                // Reads extend integers as the image's format says.
                let name = format!("read_image{}", texel_suffix(ty, x.get(2))?.unwrap_or("ui"));
                let texel = self.builtin(&name, false, &arguments)?;
                self.resized(texel, ty.carriers().len())
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let ((shape, image), (number, width)) =
                    (self.plain_image(x.at(0)?)?, Class::Integer.check(ty)?);
                let names: &[&str] = match shape {
                    Image1d | Image1dBuffer => &["width"],
                    Image1dArray => &["width", "array_size"],
                    Image2d | Image2dDepth => &["width", "height"],
                    Image2dArray | Image2dArrayDepth => &["width", "height", "array_size"],
                    Image3d => &["width", "height", "depth"],
                };
                let mut sizes = Parts::new();
                for name in names {
                    let size = self.image_property(name, &image)?;
                    sizes.push(self.b.resize(size, number.scalar(), false));
                }
                self.resized(sizes, width.into())
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (name, first) = match op {
                    Op::ImageQueryFormat => ("channel_data_type", FIRST_CHANNEL_TYPE),
                    _ => ("channel_order", FIRST_CHANNEL_ORDER),
                };
                let image = self.plain_image(x.at(0)?)?.1;
                let code = self.image_property(name, &image)?;
                smallvec![self.b.binary_imm(BinOp::Sub, code, first)]
            }
            _ => return Ok(None),
        }))
    }

    fn image_property(&mut self, name: &str, image: &Object) -> Result<gantry_ir::Value> {
        Ok(self.builtin(&format!("get_image_{name}"), false, std::slice::from_ref(image))?[0])
    }

    fn plain_image(&mut self, id: Id) -> Result<(ImageShape, Object)> {
        let image = self.object(id)?;
        if let Type::Image(shape, _) = image.ty {
            Ok((shape, image))
        } else {
            Err(problem!("%{id} is not an image"))
        }
    }

    /// The image and the sampler.
    fn sampled_image(&mut self, id: Id) -> Result<(ImageShape, Vec<Object>)> {
        let both = self.object(id)?;
        let Type::SampledImage(shape, access) = both.ty else {
            return Err(problem!("%{id} is not a sampled image"));
        };
        let parts = [Type::Image(shape, access), Type::Sampler].into_iter().zip(both.parts);
        Ok((shape, parts.map(|(ty, part)| Object::new(ty, smallvec![part])).collect()))
    }

    /// Drops components, or adds zeros.
    fn resized(&mut self, mut parts: Parts, width: usize) -> Parts {
        let zero = self.b.constant(self.b.ty(parts[0]), 0);
        parts.resize(width, zero);
        parts
    }

    /// An operand with the width that the library takes. SPIR-V leaves the width open.
    fn fitted(&mut self, id: Id, width: usize) -> Result<Object> {
        let operand = self.object(id)?;
        let Type::Number(number, _) = operand.ty else {
            return Err(problem!("%{id} is not a number or a vector"));
        };
        Ok(Object::new(Type::Number(number, width as u8), self.resized(operand.parts, width)))
    }

    pub(super) fn write_image(&mut self, x: Words) -> Result<()> {
        let (shape, image) = self.plain_image(x.at(0)?)?;
        let channels = if matches!(shape, Image2dDepth | Image2dArrayDepth) { 1 } else { 4 };
        let arguments =
            [image, self.fitted(x.at(1)?, coordinate_width(shape))?, self.fitted(x.at(2)?, channels)?];
        let write = |body: &mut Self, suffix| {
            body.builtin(&format!("write_image{suffix}"), false, &arguments).map(drop)
        };
        if let Some(suffix) = texel_suffix(&arguments[2].ty, x.get(3))? {
            return write(self, suffix);
        }
        // The two functions saturate differently, so the image's format chooses.
        let code = self.image_property("channel_data_type", &arguments[0])?;
        let is_signed = self.b.compare_imm(
            Cond::ULt,
            code,
            FIRST_CHANNEL_TYPE + ImageChannelDataType::UnsignedInt8 as i64,
        );
        self.either(is_signed, |body, is_signed| write(body, if is_signed { "i" } else { "ui" }))
    }
}
