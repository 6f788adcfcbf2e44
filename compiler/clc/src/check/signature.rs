//! The parameters of a function's declarator, in a prototype or in the old style.

use super::declarator::Declared;
use super::function_type::FunctionType;
use super::{Binding, Checker};
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{DeclId, Declaration, Declarator, Derivation};
use crate::types::{Kind, Type};
use gantry_ir::Space;
use rustc_hash::FxHashMap;

/// The type in which an argument travels where there is no prototype.
pub fn promoted(kind: Kind) -> Kind {
    match kind {
        Kind::Number(Number::Half | Number::Float) => Kind::Number(Number::Double),
        Kind::Number(number) => Kind::Number(number.max(Number::Int)),
        _ => kind,
    }
}

impl<'a> Checker<'a> {
    /// The type that callers see, and the parameters as the body sees them.
    pub(super) fn signature(&mut self, declared: &Declared<'a>) -> Result<(FunctionType, Vec<Declared<'a>>)> {
        let (declarator, result) = (declared.declarator, declared.ty.kind);
        let kinds = |params: &[Declared]| params.iter().map(|param| param.ty.kind).collect::<Vec<_>>();
        match declarator.derivations.last() {
            Some(Derivation::Function { params: written, is_variadic: false }) if !result.is_array() => {
                let params = self.parameters(written)?;
                let is_unprototyped = written.is_empty() && declarator.body.is_none();
                Ok((FunctionType { result, params: kinds(&params), is_unprototyped }, params))
            }
            Some(Derivation::OldStyle { names, declarations }) if declarator.body.is_some() => {
                let params = self.old_style_parameters(declared, names, declarations)?;
                let passed = self.passed_types(declared, kinds(&params));
                Ok((FunctionType { result, params: passed, is_unprototyped: false }, params))
            }
            _ => self.fail(declarator.pos, "OpenCL C has no such type of function"),
        }
    }

    /// The host sets a kernel's arguments as they are declared. So may an earlier prototype, as in GNU C.
    fn passed_types(&self, declared: &Declared, own: Vec<Kind>) -> Vec<Kind> {
        let prototype = match self.linked.get(&declared.name) {
            Some(&Binding::Function(id)) => &self.unit.functions[id].params[..],
            _ => &[],
        };
        let passed = |(index, kind): (usize, Kind)| {
            let is_declared =
                prototype.get(index).is_some_and(|&earlier| self.unit.types.are_alike(earlier, kind));
            if is_declared || declared.specifiers.is_kernel { kind } else { promoted(kind) }
        };
        own.into_iter().enumerate().map(passed).collect()
    }

    fn old_style_parameters(
        &mut self,
        function: &Declared<'a>,
        names: &[(Symbol, Pos)],
        declarations: &[DeclId],
    ) -> Result<Vec<Declared<'a>>> {
        let mut found: FxHashMap<Symbol, Option<Declared>> =
            names.iter().map(|&(name, _)| (name, None)).collect();
        for &id in declarations {
            let declaration = &self.tree.decls[id];
            let base = self.base_type(declaration)?;
            for declarator in &declaration.declarators {
                let param = self.parameter(declaration, declarator, base)?;
                let name = param.name;
                if found.get_mut(&name).is_none_or(|slot| slot.replace(param).is_some()) {
                    return self.fail(
                        declarator.pos,
                        format!("'{}' is not a parameter that still needs a type", self.text(name)),
                    );
                }
            }
        }
        let param = |&(name, pos): &(Symbol, Pos)| {
            found.remove(&name).flatten().unwrap_or_else(|| {
                self.reporter.warn("implicit-int", pos, "the type is missing, so it is 'int'");
                let (specifiers, declarator) = (&self.tree.blank_specifiers, function.declarator);
                Declared {
                    specifiers,
                    declarator,
                    name,
                    ty: Kind::INT.into(),
                    attributes: Default::default(),
                }
            })
        };
        Ok(names.iter().map(param).collect())
    }

    fn parameters(&mut self, written: &[DeclId]) -> Result<Vec<Declared<'a>>> {
        let mut params = Vec::with_capacity(written.len());
        for &id in written {
            let declaration = &self.tree.decls[id];
            let (base, declarator) = (self.base_type(declaration)?, &declaration.declarators[0]);
            if base.kind == Kind::Void
                && written.len() == 1
                && declarator.name.is_none()
                && declarator.derivations.is_empty()
            {
                break;
            }
            params.push(self.parameter(declaration, declarator, base)?);
        }
        Ok(params)
    }

    /// The length of an array parameter means nothing, and may name an earlier parameter.
    fn parameter(
        &mut self,
        declaration: &'a Declaration,
        declarator: &'a Declarator,
        base: Type,
    ) -> Result<Declared<'a>> {
        let pos = declarator.pos;
        let (derivations, brackets) = match &declarator.derivations[..] {
            [inner @ .., Derivation::Array(_, qualifiers)] => (inner, Some(*qualifiers)),
            all => (all, None),
        };
        let mut param = self.declared(&declaration.specifiers, declarator, base, derivations)?;
        if brackets.is_some() {
            param.ty = self.array_of(param.ty, None, pos)?;
        }
        if param.ty.kind == Kind::Void {
            return self.fail(pos, "a parameter cannot have the type 'void'");
        }
        if let Some((element, _)) = self.unit.types.array(param.ty) {
            param.ty = Type { kind: self.pointer_to(element), qualifiers: brackets.unwrap_or_default() };
        }
        if param.ty.space() != Space::Private && !matches!(param.ty.kind, Kind::Image(..) | Kind::Sampler) {
            return self.fail(pos, "a parameter cannot have an address space, though what it points to can");
        }
        Ok(param)
    }
}
