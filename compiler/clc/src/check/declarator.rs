//! From specifiers and declarators to types, and from declarations to bindings.

use super::attribute::{Attributes, VectorSize};
use super::function_type::NO_POINTERS;
use super::{Binding, Checker};
use crate::builtins::Number;
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{BaseType, DeclId, Declaration, Declarator, Derivation, Operand, Specifiers};
use crate::token::Storage;
use crate::typed::StmtId;
use crate::types::{self, Kind, Type};
use gantry_ir::Space;

/// One declarator with what its specifiers say.
pub struct Declared<'a> {
    pub specifiers: &'a Specifiers,
    pub declarator: &'a Declarator,
    pub name: Symbol,
    /// Of a function, the result.
    pub ty: Type,
    pub attributes: Attributes,
}

impl<'a> Checker<'a> {
    /// Appends the statements that initialise local variables to `statements`.
    pub(super) fn declaration(&mut self, id: DeclId, statements: &mut Vec<StmtId>) {
        let declaration = &self.tree.decls[id];
        if let Some(ty) = self.function_type(&declaration.specifiers) {
            for declarator in &declaration.declarators {
                _ = self.declare_through(ty.clone(), &declaration.specifiers, declarator);
            }
            return;
        }
        let base = self.base_type(declaration);
        for declarator in &declaration.declarators {
            let outcome = base.and_then(|base| {
                let is_function = matches!(
                    declarator.derivations.last(),
                    Some(Derivation::Function { .. } | Derivation::OldStyle { .. })
                );
                let is_typedef = declaration.specifiers.storage == Some(Storage::Typedef);
                let derivations =
                    &declarator.derivations[..declarator.derivations.len() - usize::from(is_function)];
                let declared = self.declared(&declaration.specifiers, declarator, base, derivations)?;
                match (is_typedef, is_function) {
                    (true, false) => self.typedef(&declared),
                    (true, true) if declarator.body.is_some() || declarator.initialiser.is_some() => {
                        self.fail(declarator.pos, "a typedef cannot have a body or an initialiser")
                    }
                    (true, true) => {
                        self.signature(&declared).and_then(|(ty, _)| self.function_typedef(&declared, ty))
                    }
                    (false, true) => self.function(&declared),
                    (false, false) => self.variable(declared).map(|statement| statements.extend(statement)),
                }
            });
            if let (Err(reported), Some(name)) = (outcome, declarator.name)
                && self.names.get_innermost(name).is_none()
            {
                self.names.bind(name, Binding::Faulty(reported));
            }
        }
    }

    pub(super) fn type_name(&mut self, id: DeclId) -> Result<Type> {
        self.single_declaration(id).map(|declared| declared.ty)
    }

    pub(super) fn single_declaration(&mut self, id: DeclId) -> Result<Declared<'a>> {
        let declaration = &self.tree.decls[id];
        let (base, declarator) = (self.base_type(declaration)?, &declaration.declarators[0]);
        self.declared(&declaration.specifiers, declarator, base, &declarator.derivations)
    }

    pub(super) fn operand_type(&mut self, operand: Operand) -> Result<Type> {
        match operand {
            Operand::Type(name) => self.type_name(name),
            Operand::Expr(id) => self.expr(id).map(|id| self.unit.exprs[id].ty),
        }
    }

    pub(super) fn base_type(&mut self, declaration: &'a Declaration) -> Result<Type> {
        let specifiers = &declaration.specifiers;
        let pos = specifiers.pos;
        let mut ty = self.deeper(pos, |this| this.specified_type(declaration))?;
        if let Some(access) = specifiers.access {
            let Kind::Image(shape, _) = ty.kind else {
                return self.fail(pos, "only an image takes an access qualifier");
            };
            ty.kind = Kind::Image(shape, access);
        }
        if specifiers.is_atomic {
            ty.kind = match ty.kind {
                Kind::Number(number) if number >= Number::Int && !number.is_wide() => {
                    Kind::Atomic(number.canonical())
                }
                _ => return self.fail(pos, format!("{} cannot be atomic", self.show(ty))),
            };
        }
        ty.qualifiers.is_restrict |= specifiers.qualifiers.is_restrict;
        Ok(ty.within(specifiers.qualifiers))
    }

    fn specified_type(&mut self, declaration: &'a Declaration) -> Result<Type> {
        let pos = declaration.specifiers.pos;
        Ok(match &declaration.specifiers.base {
            None => {
                self.reporter.warn("implicit-int", pos, "the type is missing, so it is 'int'");
                Kind::INT.into()
            }
            Some(BaseType::Basic(kind)) => (*kind).into(),
            Some(BaseType::Named(name)) => match (self.names.get(*name), types::predefined(self.text(*name)))
            {
                (Some(Binding::Typedef(ty)), _) => ty,
                (Some(Binding::FunctionType(_)), _) => return self.fail(pos, NO_POINTERS),
                (Some(Binding::Faulty(reported)), _) => return Err(reported),
                (_, Some(kind)) => kind.into(),
                _ => return self.fail(pos, format!("unknown type name '{}'", self.text(*name))),
            },
            Some(BaseType::Typeof(operand)) => {
                let mut ty = self.operand_type(*operand)?;
                // `typeof(buffer[i]) copy` means a private variable.
                let is_pointed_to = |declarator: &Declarator| {
                    matches!(declarator.derivations[..], [Derivation::Pointer(_), ..])
                };
                if matches!(operand, Operand::Expr(_)) && !declaration.declarators.iter().any(is_pointed_to) {
                    ty.qualifiers.space = None;
                }
                ty
            }
            Some(BaseType::TypeofUnqualified(operand)) => self.operand_type(*operand)?.kind.into(),
            Some(BaseType::Inferred) => match declaration.declarators[..] {
                [Declarator { initialiser: Some(_), ref derivations, .. }] if derivations.is_empty() => {
                    Kind::Void.into()
                }
                _ => return self.fail(pos, "'__auto_type' declares one variable, with an initialiser"),
            },
            Some(BaseType::Record(tagged, kind)) => {
                self.record(tagged, *kind, declaration.declarators.is_empty())?.into()
            }
            Some(BaseType::Enum(tagged, underlying)) => {
                Kind::Number(self.enumeration(tagged, *underlying)?).into()
            }
        })
    }

    pub(super) fn declared(
        &mut self,
        specifiers: &'a Specifiers,
        declarator: &'a Declarator,
        mut ty: Type,
        derivations: &[Derivation],
    ) -> Result<Declared<'a>> {
        let pos = declarator.pos;
        let attributes = self.attributes(specifiers.attributes.iter().chain(&declarator.attributes))?;
        ty.qualifiers.space = attributes.space.or(ty.qualifiers.space);
        if let Some(mode) = attributes.mode {
            ty.kind = self.with_mode(ty.kind, mode, derivations.is_empty(), pos);
        }
        if let Some(size) = attributes.vector {
            ty.kind = self.vector_type(ty.kind, size, pos)?;
        }
        for derivation in derivations {
            ty = match *derivation {
                Derivation::Pointer(qualifiers) => Type { kind: self.pointer_to(ty), qualifiers },
                Derivation::Array(length, _) => {
                    let length = length
                        .map(|length| self.integer_constant(length, "the length of an array"))
                        .transpose()?;
                    self.array_of(ty, length, pos)?
                }
                Derivation::Function { .. } | Derivation::OldStyle { .. } => {
                    return self.fail(pos, NO_POINTERS);
                }
            };
            self.check_depth(ty.kind, pos)?;
        }
        Ok(Declared { specifiers, declarator, name: declarator.name.unwrap_or_default(), ty, attributes })
    }

    pub(super) fn check_depth(&mut self, kind: Kind, pos: Pos) -> Result<()> {
        if self.unit.types.depth(kind) > limits::NESTING {
            return self.fail(pos, format!("this type nests deeper than the limit of {}", limits::NESTING));
        }
        Ok(())
    }

    /// A pointer to a type without a space points into the dialect's default space.
    pub(super) fn pointer_to(&mut self, ty: Type) -> Kind {
        let default = if self.dialect.has_generic_space { Space::Generic } else { Space::Private };
        self.unit.types.pointer_to(ty.in_space(ty.qualifiers.space.unwrap_or(default)))
    }

    pub(super) fn array_of(&mut self, element: Type, length: Option<i128>, pos: Pos) -> Result<Type> {
        let Some(layout) = self.unit.types.layout(element) else {
            return self.fail(
                pos,
                format!("the elements of an array cannot have the incomplete type {}", self.show(element)),
            );
        };
        match length {
            Some(..0) => self.fail(pos, "the length of an array cannot be negative"),
            Some(length) if length.saturating_mul(layout.size.max(1).into()) > limits::TYPE_BYTES.into() => {
                self.fail(
                    pos,
                    format!("this array exceeds the limit of {} bytes for a type", limits::TYPE_BYTES),
                )
            }
            _ => Ok(self.unit.types.array_of(element, length.map(|length| length as u64))),
        }
    }

    fn vector_type(&mut self, element: Kind, size: VectorSize, pos: Pos) -> Result<Kind> {
        let width = match size {
            VectorSize::Components(count) => count,
            VectorSize::Bytes(bytes) => bytes / i128::from(element.element().bytes()),
        };
        match (element, width) {
            (Kind::Number(number), 1..=16) if number != Number::Bool && !number.is_wide() => {
                Ok(Kind::numbers(number, width as u8))
            }
            _ => self
                .fail(pos, format!("a vector cannot have {width} components of type {}", self.show(element))),
        }
    }

    fn typedef(&mut self, declared: &Declared) -> Result<()> {
        let (mut ty, name, pos) = (declared.ty, declared.name, declared.declarator.pos);
        if declared.declarator.initialiser.is_some() {
            return self.fail(pos, "a typedef cannot have an initialiser");
        }
        ty.qualifiers.align =
            declared.attributes.align.map(|align| align.ilog2() as u8).or(ty.qualifiers.align);
        if let Kind::Record(id) = ty.kind {
            self.unit.types.records[id].name.get_or_insert(name);
        }
        match self.names.get_innermost(name) {
            Some(Binding::Typedef(other)) if self.unit.types.are_alike(other.kind, ty.kind) => Ok(()),
            _ => self.bind_new(name, Binding::Typedef(ty), pos),
        }
    }

    /// Binds a name that the innermost scope must not have yet.
    pub(super) fn bind_new(&mut self, name: Symbol, binding: Binding, pos: Pos) -> Result<()> {
        if self.names.get_innermost(name).is_some_and(|other| !matches!(other, Binding::Faulty(_))) {
            return self.fail(pos, format!("redefinition of '{}'", self.text(name)));
        }
        self.names.bind(name, binding);
        Ok(())
    }
}
