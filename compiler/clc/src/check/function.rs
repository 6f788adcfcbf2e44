//! Declarations and definitions of functions.

use super::declarator::Declared;
use super::statement::Context;
use super::{Binding, Checker};
use crate::report::Result;
use crate::syntax::{self, DeclId, Derivation, StmtKind};
use crate::token::Storage;
use crate::typed::{Body, Function, FunctionId, Stmt};
use crate::types::{Kind, Type};
use gantry_ir::{Inline, Linkage, Space};

impl<'a> Checker<'a> {
    pub(super) fn function(&mut self, declared: &Declared<'a>) -> Result<()> {
        let (declarator, pos) = (declared.declarator, declared.declarator.pos);
        let Some(Derivation::Function { params, is_variadic }) = declarator.derivations.last() else {
            return Ok(());
        };
        if *is_variadic && self.text(declared.name) == "printf" && declarator.body.is_none() {
            return Ok(());
        }
        let fault = match () {
            _ if *is_variadic => "OpenCL C has no functions with a variable number of arguments",
            _ if declared.ty.kind.is_array() => "a function cannot return an array",
            _ if declarator.initialiser.is_some() => "a function cannot have an initialiser",
            _ if declarator.body.is_some() && self.context.is_some() => {
                "a function cannot be defined inside another"
            }
            _ => "",
        };
        if !fault.is_empty() {
            return self.fail(pos, fault);
        }
        let written_params = params;
        let params = self.parameters(params)?;
        let linkage = match declared.specifiers.storage {
            Some(Storage::Static) => Linkage::Internal,
            None if declared.specifiers.is_inline => Linkage::Weak,
            _ if declared.attributes.is_weak => Linkage::Weak,
            _ => Linkage::Export,
        };
        let id = self.register(Function {
            name: declared.name,
            pos,
            result: declared.ty.kind,
            params: params.iter().map(|param| param.ty.kind).collect(),
            is_unprototyped: written_params.is_empty() && declarator.body.is_none(),
            linkage,
            inline: declared.attributes.inline,
            is_overloadable: declared.attributes.is_overloadable,
            kernel: None,
            body: None,
            builtin: None,
            overload: None,
        })?;
        if declared.specifiers.is_kernel || self.unit.functions[id].kernel.is_some() {
            self.kernel(id, declared, &params)?;
        }
        match declarator.body {
            Some(_) if self.unit.functions[id].body.is_some() => {
                self.fail(pos, format!("redefinition of '{}'", self.text(declared.name)))
            }
            Some(body) => self.scoped(|this| this.define(id, &params, body)),
            None => Ok(()),
        }
    }

    fn parameters(&mut self, written: &[DeclId]) -> Result<Vec<Declared<'a>>> {
        let mut params = Vec::with_capacity(written.len());
        for &id in written {
            let mut param = self.parameter(id)?;
            let pos = param.declarator.pos;
            if param.ty.kind == Kind::Void {
                if written.len() == 1 && param.declarator.name.is_none() {
                    break;
                }
                return self.fail(pos, "a parameter cannot have the type 'void'");
            }
            if let Some((element, _)) = self.unit.types.array(param.ty) {
                param.ty.kind = self.pointer_to(element);
                param.ty.qualifiers = match param.declarator.derivations.last() {
                    Some(&Derivation::Array(_, qualifiers)) => qualifiers,
                    _ => Default::default(),
                };
            }
            if param.ty.space() != Space::Private && !matches!(param.ty.kind, Kind::Image(..) | Kind::Sampler)
            {
                return self
                    .fail(pos, "a parameter cannot have an address space, though what it points to can");
            }
            params.push(param);
        }
        Ok(params)
    }

    /// The length of an array parameter means nothing, and may name an earlier parameter.
    fn parameter(&mut self, id: DeclId) -> Result<Declared<'a>> {
        let declaration = &self.tree.decls[id];
        let declarator = &declaration.declarators[0];
        let [inner @ .., Derivation::Array(..)] = &declarator.derivations[..] else {
            return self.single_declaration(id);
        };
        let base = self.base_type(declaration)?;
        let declared = self.declared(&declaration.specifiers, declarator, base, inner)?;
        Ok(Declared { ty: self.array_of(declared.ty, None, declarator.pos)?, ..declared })
    }

    /// Merges a declaration with an earlier one, or adds it as a new function.
    fn register(&mut self, mut new: Function) -> Result<FunctionId> {
        let (name, pos) = (new.name, new.pos);
        new.overload = match self.linked.get(&name) {
            Some(&Binding::Function(latest)) => Some(latest),
            Some(_) => {
                return self.fail(pos, format!("'{}' was declared before as a variable", self.text(name)));
            }
            None => None,
        };
        let functions = &self.unit.functions;
        let mut earlier = std::iter::successors(new.overload, |&id| functions[id].overload);
        let is_same =
            |old: &Function| old.params == new.params || !old.is_overloadable && !new.is_overloadable;
        let Some(id) = earlier.find(|&id| is_same(&functions[id])) else {
            let binding = Binding::Function(self.unit.functions.next_key());
            match new.overload {
                Some(_) => self.names.bind(name, binding),
                None => self.bind_new(name, binding, pos)?,
            }
            self.linked.insert(name, binding);
            return Ok(self.unit.functions.push(new));
        };
        let old = &mut self.unit.functions[id];
        if old.result != new.result
            || old.params != new.params && !old.is_unprototyped && !new.is_unprototyped
        {
            return self.fail(pos, format!("'{}' was declared before with other types", self.text(name)));
        }
        if old.is_unprototyped {
            (old.params, old.is_unprototyped) = (new.params, new.is_unprototyped);
        }
        // A header's plain prototype must not turn an inline definition into a clash between units.
        if old.linkage == Linkage::Export {
            old.linkage = new.linkage;
        }
        if old.inline == Inline::Unspecified {
            old.inline = new.inline;
        }
        self.names.bind(name, self.linked[&name]);
        Ok(id)
    }

    fn define(&mut self, id: FunctionId, params: &[Declared], body: syntax::StmtId) -> Result<()> {
        let Function { result, pos, .. } = self.unit.functions[id];
        if result != Kind::Void {
            self.check_object(Type::from(result), pos)?;
        }
        let mut locals = Vec::with_capacity(params.len());
        for param in params {
            self.check_object(param.ty, param.declarator.pos)?;
            locals.push(self.add_local(param.name, param.ty));
            if let Some(name) = param.declarator.name {
                self.bind_new(name, Binding::Local(locals[locals.len() - 1]), param.declarator.pos)?;
            }
        }
        let syntax::Stmt { kind: StmtKind::Block(items), pos: end } = &self.tree.stmts[body] else {
            return Ok(());
        };
        self.context = Some(Context::new(id));
        let statements = self.statements(items);
        let statement = self.unit.stmts.push(Stmt::Block(statements));
        if let Some(context) = self.context.take() {
            context.report_missing_labels(self.symbols, self.reporter);
            let Context { labels, has_open_switch, .. } = context;
            self.unit.functions[id].body =
                Some(Body { params: locals, statement, labels, end: *end, has_open_switch });
        }
        Ok(())
    }
}
