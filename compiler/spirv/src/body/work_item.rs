//! Built-in variables, which say where a work-item stands.

use super::{Body, Class, Object, Parts};
use crate::Result;
use crate::types::Type;
use gantry_clc::builtins::Number;
use gantry_ir as ir;
use smallvec::smallvec;
use spirv::BuiltIn;

/// The function of OpenCL C that reads a variable, and whether it takes a dimension.
fn reader(variable: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match variable {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn built_in(&mut self, variable: BuiltIn, ty: &Type) -> Result<Parts> {
        let (name, by_dimension) =
            reader(variable).ok_or_else(|| problem!("OpenCL has no built-in variable {variable:?}"))?;
        let (number, width) = Class::Integer.check(ty)?;
        let mut parts = if by_dimension { Parts::new() } else { self.builtin(name, false, &[])? };
        for dimension in (0..width).filter(|_| by_dimension) {
            let dimension = Object::scalar(Number::UInt, self.b.constant(ir::Type::I32, dimension.into()));
            parts.extend(self.builtin(name, false, &[dimension])?);
        }
        if parts.len() != usize::from(width) {
            return Err(problem!("the built-in variable {variable:?} cannot be '{ty}'"));
        }
        Ok(self.map(&parts, |b, part| b.resize(part, number.scalar(), false)))
    }

    /// The address of a private copy, for uses other than a load of the whole variable.
    pub(super) fn copy_of_built_in(&mut self, variable: BuiltIn, pointer: Type) -> Result<Object> {
        let (ir::Space::Private, ty) = self.unit.pointee(&pointer)? else {
            return Err(problem!("the built-in variable {variable:?} must have the Input storage class"));
        };
        let (parts, copy) = (self.built_in(variable, &ty)?, self.temporary(&ty));
        self.store(copy, &Object::new(ty, parts));
        Ok(Object::new(pointer, smallvec![copy.address]))
    }
}
