//! The shuffles and the block reads and writes of `SPV_INTEL_subgroups`.

use super::convert::width_suffix;
use super::{Body, Class, Operation, Parts};
use crate::Result;
use crate::binary::Words;
use crate::types::Type;
use gantry_clc::builtins::Number;
use spirv::Op;

/// The function that reads or writes blocks of a type.
fn block_function(verb: &str, ty: &Type) -> Result<String> {
    let (number, width) = Class::Integer.check(ty)?;
    let element = match number.bytes() {
        1 => "uc",
        2 => "us",
        4 => "ui",
        _ => "ul",
    };
    Ok(format!("intel_sub_group_block_{verb}_{element}{}", width_suffix(width.into())))
}

impl Body<'_, '_> {
    pub(super) fn intel_sub_group(
        &mut self,
        Operation { op, ty, x, .. }: Operation,
    ) -> Result<Option<Parts>> {
        let (name, sources) = match op {
            Op::SubgroupShuffleINTEL => ("intel_sub_group_shuffle", 1),
            Op::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor", 1),
            Op::SubgroupShuffleDownINTEL => ("intel_sub_group_shuffle_down", 2),
            Op::SubgroupShuffleUpINTEL => ("intel_sub_group_shuffle_up", 2),
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
                let place = self.objects(x.0)?;
                return self.builtin(&block_function("read", ty)?, false, &place).map(Some);
            }
            _ => return Ok(None),
        };
        let index = self.integer(x.at(sources)?, Number::UInt)?;
        let mut arguments = self.objects(&x.0[..sources])?;
        arguments.push(index);
        self.builtin(name, false, &arguments).map(Some)
    }

    /// The operands are a pointer, or an image and a position; and then the data.
    pub(super) fn write_block(&mut self, x: Words) -> Result<()> {
        let data = self.object(x.at(x.0.len().max(2) - 1)?)?;
        let arguments = self.objects(x.0)?;
        self.builtin(&block_function("write", &data.ty)?, false, &arguments).map(drop)
    }
}
