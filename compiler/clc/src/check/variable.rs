//! Variables: their address space, their storage and their initial values.

use super::declarator::Declared;
use super::initialiser::Initialised;
use super::{Binding, Checker};
use crate::builtins::Number;
use crate::constant::{Evaluator, ImageError, is_read_only};
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{self, BaseType};
use crate::token::Storage;
use crate::typed::{ExprId, ExprKind, Global, GlobalId, Image, Local, LocalId, Stmt, StmtId};
use crate::types::{Kind, Type, space_name};
use gantry_ir::{Linkage, Space};

impl Checker<'_> {
    /// Gives the statement that brings a private variable to life.
    pub(super) fn variable(&mut self, mut declared: Declared) -> Result<Option<StmtId>> {
        let (name, pos, initialiser) =
            (declared.name, declared.declarator.pos, declared.declarator.initialiser);
        if declared.specifiers.is_kernel {
            return self.fail(pos, "only a function can be a kernel");
        }
        let mut inferred = None;
        if let (Some(BaseType::Inferred), Some(initialiser)) = (&declared.specifiers.base, initialiser) {
            declared.ty.kind = self.value(initialiser).map(|value| self.kind(*inferred.insert(value)))?;
        }
        let mut ty = declared.ty.in_space(self.space_of_variable(&declared)?);
        if let Some(align) = declared.attributes.align.filter(|&align| align > self.unit.types.align(ty)) {
            ty.qualifiers.align = Some(align.ilog2() as u8);
        }
        if ty.space() != Space::Private {
            return self.global_variable(&declared, ty).map(|()| None);
        }
        let id = self.add_local(name, ty);
        self.bind_new(name, Binding::Local(id), pos)?;
        let entries = match (inferred, initialiser) {
            (Some(value), _) => Some(vec![(0, value)]),
            (None, initialiser) => initialiser
                .map(|initialiser| self.initialiser(&mut ty, initialiser))
                .transpose()?
                .map(|initialised| initialised.entries),
        };
        self.check_object(ty, pos)?;
        self.unit.locals[id].ty = ty;
        if let Some(&[(_, value)]) =
            entries.as_deref().filter(|_| is_read_only(ty) && !ty.kind.is_aggregate())
        {
            self.unit.locals[id].constant = self.unit.is_const(value).then_some(value);
        }
        Ok(Some(self.unit.stmts.push(Stmt::Declare(id, entries))))
    }

    pub(super) fn add_local(&mut self, name: Symbol, ty: Type) -> LocalId {
        let ty = ty.in_space(Space::Private);
        self.unit.locals.push(Local { name, ty, is_addressed: false, is_assigned: false, constant: None })
    }

    /// Evaluates `value` once, for `rest` to use as often as it likes.
    pub(super) fn with_temporary(
        &mut self,
        value: ExprId,
        rest: impl FnOnce(&mut Self, ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        if let Some(constant) = self.as_constant(value) {
            return rest(self, constant);
        }
        let pos = self.pos(value);
        let id = self.add_local(Symbol::default(), self.kind(value).into());
        let statement = self.unit.stmts.push(Stmt::Declare(id, Some(vec![(0, value)])));
        let place = self.add(ExprKind::Local(id), self.unit.locals[id].ty, pos);
        let copy = self.load(place);
        let result = rest(self, copy)?;
        Ok(self.add(ExprKind::Statement(statement, Some(result)), self.kind(result), pos))
    }

    pub(super) fn with_temporaries(
        &mut self,
        [a, b]: [ExprId; 2],
        rest: impl FnOnce(&mut Self, [ExprId; 2]) -> Result<ExprId>,
    ) -> Result<ExprId> {
        self.with_temporary(a, |this, a| this.with_temporary(b, |this, b| rest(this, [a, b])))
    }

    fn space_of_variable(&mut self, declared: &Declared) -> Result<Space> {
        let (ty, pos) = (declared.ty, declared.declarator.pos);
        let is_static = self.context.is_none()
            || matches!(declared.specifiers.storage, Some(Storage::Static | Storage::Extern));
        let in_kernel = self
            .context
            .as_ref()
            .is_some_and(|context| self.unit.functions[context.function].kernel.is_some());
        let allows_global = self.dialect.has_global_variables || self.language.library;
        match ty.qualifiers.space {
            Some(Space::Constant) => Ok(Space::Constant),
            Some(Space::Local) if in_kernel || self.language.library => Ok(Space::Local),
            Some(Space::Local) => {
                self.fail(pos, "only a kernel can declare a variable in the local address space")
            }
            None | Some(Space::Private) if !is_static => Ok(Space::Private),
            None if ty.kind == Kind::Sampler
                || ty.qualifiers.is_const && !self.dialect.has_global_variables =>
            {
                Ok(Space::Constant)
            }
            None | Some(Space::Global) if is_static && allows_global => Ok(Space::Global),
            None | Some(Space::Global) if is_static => {
                let message = "a variable at program scope or with static storage must be in the constant address space";
                Err(self.reporter.error_with_help(
                    pos,
                    message,
                    "declare it 'constant', or build with -cl-std=CL2.0",
                ))
            }
            space => {
                let space = space_name(space.unwrap_or(Space::Private));
                self.fail(
                    pos,
                    format!("a variable that is declared here cannot be in the {space} address space"),
                )
            }
        }
    }

    pub(super) fn check_object(&mut self, ty: Type, pos: Pos) -> Result<()> {
        match self.unit.types.layout(ty) {
            None => self.fail(pos, format!("a variable cannot have the incomplete type {}", self.show(ty))),
            Some(layout) if layout.size > limits::OBJECT_BYTES => self.fail(
                pos,
                format!(
                    "this variable takes {} bytes, and the limit is {}",
                    layout.size,
                    limits::OBJECT_BYTES
                ),
            ),
            Some(_) => Ok(()),
        }
    }

    fn global_variable(&mut self, declared: &Declared, ty: Type) -> Result<()> {
        let (name, pos, initialiser) =
            (declared.name, declared.declarator.pos, declared.declarator.initialiser);
        let storage = declared.specifiers.storage;
        let has_linkage = self.context.is_none() || storage == Some(Storage::Extern);
        let linkage = match storage {
            Some(Storage::Extern) if initialiser.is_none() => Linkage::Import,
            _ if storage == Some(Storage::Static) || !has_linkage || ty.kind == Kind::Sampler => {
                Linkage::Internal
            }
            _ if declared.attributes.is_weak => Linkage::Weak,
            _ => Linkage::Export,
        };
        let new = Global { name, pos, ty, linkage, image: None, extent: 0 };
        let id = match self.linked.get(&name).filter(|_| has_linkage) {
            Some(&Binding::Global(id)) => {
                self.redeclare_global(id, new, initialiser.is_some())?;
                self.names.bind(name, Binding::Global(id));
                id
            }
            _ => {
                let id = self.unit.globals.push(new);
                self.bind_new(name, Binding::Global(id), pos)?;
                self.linked.extend(has_linkage.then_some((name, Binding::Global(id))));
                id
            }
        };
        match (initialiser, ty.space()) {
            (Some(_), Space::Local) => {
                self.fail(pos, "a variable in the local address space cannot have an initialiser")
            }
            (Some(initialiser), _) => {
                self.initialise_global(id, |this, ty| this.initialiser(ty, initialiser))
            }
            (None, _) if linkage == Linkage::Import => Ok(()),
            (None, Space::Constant) if self.unit.globals[id].image.is_none() => {
                self.fail(pos, "a variable in the constant address space needs an initialiser")
            }
            (None, _) => self.check_object(self.unit.globals[id].ty, pos),
        }
    }

    fn redeclare_global(&mut self, id: GlobalId, new: Global, defines: bool) -> Result<()> {
        let old = &self.unit.globals[id];
        if !self.is_compatible(old.ty.kind, new.ty.kind) || old.ty.space() != new.ty.space() {
            return self.fail(
                new.pos,
                format!("'{}' was declared before with the type {}", self.text(new.name), self.show(old.ty)),
            );
        }
        if defines && old.image.is_some() {
            return self.fail(new.pos, format!("redefinition of '{}'", self.text(new.name)));
        }
        let old = &mut self.unit.globals[id];
        if self.unit.types.layout(old.ty).is_none() {
            old.ty = new.ty;
        }
        if old.linkage == Linkage::Import {
            old.linkage = new.linkage;
        }
        Ok(())
    }

    fn initialise_global(
        &mut self,
        id: GlobalId,
        initialise: impl FnOnce(&mut Self, &mut Type) -> Result<Initialised>,
    ) -> Result<()> {
        let Global { mut ty, pos, .. } = self.unit.globals[id];
        let outer = std::mem::replace(&mut self.in_static_initialiser, true);
        let first = self.unit.exprs.next_key();
        let initialised = self.wanting_constant(|this| initialise(this, &mut ty));
        self.in_static_initialiser = outer;
        let Initialised { entries, extent } = initialised?;
        if extent > limits::OBJECT_BYTES {
            return self
                .fail(pos, format!("this variable exceeds the limit of {} bytes", limits::OBJECT_BYTES));
        }
        self.check_object(ty, pos)?;
        (self.unit.globals[id].ty, self.unit.globals[id].extent) = (ty, extent);
        let image = match Evaluator::new(&self.unit)
            .image(&entries, limits::INITIAL_BYTES.saturating_sub(self.initial_bytes))
        {
            Ok(image) => image,
            Err(ImageError::NotConstant(pos)) => {
                return self.not_constant(first, pos, "this initialiser must be a constant");
            }
            Err(ImageError::TooLarge) => {
                return self.fail(
                    pos,
                    format!("the initial values exceed the limit of {} bytes", limits::INITIAL_BYTES),
                );
            }
        };
        self.initial_bytes += image.bytes.len() as u64;
        self.unit.globals[id].image = Some(image);
        Ok(())
    }

    fn unnamed_global(&mut self, ty: Type, image: Option<Image>, pos: Pos) -> GlobalId {
        self.unit.globals.push(Global {
            name: Symbol::default(),
            pos,
            ty,
            linkage: Linkage::Internal,
            image,
            extent: 0,
        })
    }

    pub(super) fn string(&mut self, bytes: &[u8], pos: Pos) -> ExprId {
        self.terminated_array(Number::Char, bytes.to_vec(), pos)
    }

    pub(super) fn wide_string(&mut self, codes: &[u32], pos: Pos) -> ExprId {
        self.terminated_array(Number::Int, codes.iter().flat_map(|code| code.to_le_bytes()).collect(), pos)
    }

    fn terminated_array(&mut self, number: Number, mut bytes: Vec<u8>, pos: Pos) -> ExprId {
        bytes.resize(bytes.len() + number.bytes() as usize, 0);
        let element = Type::from(Kind::Number(number)).in_space(Space::Constant);
        let ty = self.unit.types.array_of(element, Some(bytes.len() as u64 / u64::from(number.bytes())));
        let id = self.unnamed_global(ty, Some(Image { bytes, addresses: Vec::new() }), pos);
        self.add(ExprKind::Global(id), ty, pos)
    }

    pub(super) fn compound_literal(
        &mut self,
        name: syntax::DeclId,
        list: syntax::ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let ty = self.type_name(name)?;
        self.unnamed_object(ty, pos, |this, ty| this.initialiser(ty, list))
    }

    pub(super) fn unnamed_object(
        &mut self,
        mut ty: Type,
        pos: Pos,
        initialise: impl FnOnce(&mut Self, &mut Type) -> Result<Initialised>,
    ) -> Result<ExprId> {
        if self.context.is_none() || self.in_static_initialiser || ty.space() == Space::Constant {
            let is_global = self.dialect.has_global_variables && ty.space() != Space::Constant;
            let id = self.unnamed_global(
                ty.in_space(if is_global { Space::Global } else { Space::Constant }),
                None,
                pos,
            );
            self.initialise_global(id, initialise)?;
            return Ok(self.add(ExprKind::Global(id), self.unit.globals[id].ty, pos));
        }
        let entries = initialise(self, &mut ty)?.entries;
        self.check_object(ty, pos)?;
        let id = self.add_local(Symbol::default(), ty);
        let statement = self.unit.stmts.push(Stmt::Declare(id, Some(entries)));
        Ok(self.add(ExprKind::Literal(id, statement), self.unit.locals[id].ty, pos))
    }
}
