//! Typedefs of functions. With no function pointers, all that they can do is declare functions.

use super::declarator::Declared;
use super::{Binding, Checker};
use crate::report::Result;
use crate::syntax::{BaseType, Declarator, ExprKind, Operand, Specifiers};
use crate::token::Storage;
use crate::types::Kind;

pub const NO_POINTERS: &str =
    "OpenCL C has no function pointers, so a function's type can only declare functions";

#[derive(Clone)]
pub struct FunctionType {
    pub result: Kind,
    pub params: Vec<Kind>,
    pub is_unprototyped: bool,
}

impl<'a> Checker<'a> {
    /// The type that specifiers name, if it is a function's.
    pub(super) fn function_type(&mut self, specifiers: &Specifiers) -> Option<FunctionType> {
        let name = match *specifiers.base.as_ref()? {
            BaseType::Named(name) => name,
            BaseType::Typeof(Operand::Expr(id)) => {
                let ExprKind::Name(name) = self.tree.without_parens(id).kind else { return None };
                name
            }
            _ => return None,
        };
        match self.names.get(name)? {
            Binding::FunctionType(index) => Some(self.function_types[index].clone()),
            Binding::Function(id) if matches!(specifiers.base, Some(BaseType::Typeof(_))) => {
                let function = &self.unit.functions[id];
                Some(FunctionType {
                    result: function.result,
                    params: function.params.clone(),
                    is_unprototyped: function.is_unprototyped,
                })
            }
            _ => None,
        }
    }

    /// `type name;`, where the type is a function's.
    pub(super) fn declare_through(
        &mut self,
        ty: FunctionType,
        specifiers: &'a Specifiers,
        declarator: &'a Declarator,
    ) -> Result<()> {
        if !declarator.derivations.is_empty() || declarator.initialiser.is_some() {
            return self.fail(declarator.pos, NO_POINTERS);
        }
        let declared = self.declared(specifiers, declarator, ty.result.into(), &[])?;
        if specifiers.storage == Some(Storage::Typedef) {
            return self.function_typedef(&declared, ty);
        }
        let id = self.declare_function(&declared, ty)?;
        if specifiers.is_kernel { self.kernel(id, &declared, &[]) } else { Ok(()) }
    }

    pub(super) fn function_typedef(&mut self, declared: &Declared, ty: FunctionType) -> Result<()> {
        if let Some(Binding::FunctionType(index)) = self.names.get_innermost(declared.name)
            && self.unit.types.are_alike(self.function_types[index].result, ty.result)
            && self.unit.types.are_all_alike(&self.function_types[index].params, &ty.params)
        {
            return Ok(());
        }
        self.function_types.push(ty);
        self.bind_new(
            declared.name,
            Binding::FunctionType(self.function_types.len() - 1),
            declared.declarator.pos,
        )
    }
}
