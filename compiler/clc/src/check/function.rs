//! Declarations and definitions of functions.

use super::declarator::Declared;
use super::function_type::FunctionType;
use super::statement::Context;
use super::{Binding, Checker};
use crate::report::Result;
use crate::symbol::Symbol;
use crate::syntax::{self, Derivation, StmtKind};
use crate::token::Storage;
use crate::typed::{Body, ExprKind, Function, FunctionId, Stmt};
use crate::types::{Kind, Type};
use gantry_ir::{Inline, Linkage};

impl<'a> Checker<'a> {
    pub(super) fn function(&mut self, declared: &Declared<'a>) -> Result<()> {
        let (declarator, pos) = (declared.declarator, declared.declarator.pos);
        let is_variadic =
            matches!(declarator.derivations.last(), Some(Derivation::Function { is_variadic: true, .. }));
        if is_variadic && self.text(declared.name) == "printf" && declarator.body.is_none() {
            return Ok(());
        }
        let fault = match () {
            _ if is_variadic => "OpenCL C has no functions with a variable number of arguments",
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
        let (ty, params) = self.signature(declared)?;
        let id = self.declare_function(declared, ty)?;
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

    pub(super) fn declare_function(&mut self, declared: &Declared, ty: FunctionType) -> Result<FunctionId> {
        let linkage = match declared.specifiers.storage {
            Some(Storage::Static) => Linkage::Internal,
            None if declared.specifiers.is_inline => Linkage::Weak,
            _ if declared.attributes.is_weak => Linkage::Weak,
            _ => Linkage::Export,
        };
        self.register(Function {
            name: declared.name,
            pos: declared.declarator.pos,
            result: ty.result,
            params: ty.params,
            is_unprototyped: ty.is_unprototyped,
            linkage,
            inline: declared.attributes.inline,
            is_overloadable: declared.attributes.is_overloadable,
            kernel: None,
            body: None,
            builtin: None,
            twin: None,
            overload: None,
        })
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
        let (earlier, types) =
            (|| std::iter::successors(new.overload, |&id| functions[id].overload), &self.unit.types);
        let is_same =
            |old: &Function| old.params == new.params || !old.is_overloadable && !new.is_overloadable;
        let Some(id) = earlier().find(|&id| is_same(&functions[id])) else {
            let is_twin = |old: &Function| {
                types.are_all_alike(&old.params, &new.params) && types.are_alike(old.result, new.result)
            };
            let (id, twin) = (functions.next_key(), earlier().find(|&id| is_twin(&functions[id])));
            new.twin = twin.map(|twin| self.unit.functions[twin].twin.replace(id).unwrap_or(twin));
            let binding = Binding::Function(id);
            match new.overload {
                Some(_) => self.names.bind(name, binding),
                None => self.bind_new(name, binding, pos)?,
            }
            self.linked.insert(name, binding);
            return Ok(self.unit.functions.push(new));
        };
        let old = &mut self.unit.functions[id];
        if !self.unit.types.are_alike(old.result, new.result)
            || !self.unit.types.are_all_alike(&old.params, &new.params)
                && !old.is_unprototyped
                && !new.is_unprototyped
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
        let mut statements = Vec::new();
        for (param, passed) in params.iter().zip(self.unit.functions[id].params.clone()) {
            let pos = param.declarator.pos;
            self.check_object(param.ty, pos)?;
            let own = self.add_local(param.name, param.ty);
            if self.unit.types.are_alike(passed, param.ty.kind) {
                locals.push(own);
            } else {
                // An old-style definition receives its argument promoted.
                let received = self.add_local(Symbol::default(), passed.into());
                let place = self.add(ExprKind::Local(received), self.unit.locals[received].ty, pos);
                let value = self.load(place);
                let value = self.convert(value, param.ty.kind);
                statements.push(self.unit.stmts.push(Stmt::Declare(own, Some(vec![(0, value)]))));
                locals.push(received);
            }
            if param.name != Symbol::default() {
                self.bind_new(param.name, Binding::Local(own), pos)?;
            }
        }
        let syntax::Stmt { kind: StmtKind::Block(items), pos: end } = &self.tree.stmts[body] else {
            return Ok(());
        };
        self.context = Some(Context::new(id));
        statements.extend(self.statements(items));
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
