//! Calls of the unit's own functions and of built-ins.

use super::overload::{Ranks, loss, unbeaten};
use super::{Binding, Checker};
use crate::builtins::{Element, Language, ParamType, Signature};
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax;
use crate::typed::{BuiltinId, ExprId, ExprKind, FunctionId};
use crate::types::{Kind, Qualifiers, Type};
use gantry_ir::Space;
use smallvec::SmallVec;
use std::rc::Rc;

type Params = SmallVec<[Kind; 8]>;

#[derive(Clone, Copy)]
enum Candidate<'a> {
    Own(FunctionId),
    Builtin(&'a Signature),
}

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        callee: syntax::ExprId,
        written: &[syntax::ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let syntax::ExprKind::Name(name) = self.tree.without_parens(callee).kind else {
            return self.fail(pos, "only the name of a function can be called");
        };
        let own = match self.names.get(name) {
            Some(Binding::Function(latest)) => Some(latest),
            Some(Binding::Faulty(reported)) => return Err(reported),
            Some(_) => return self.fail(pos, format!("'{}' is not a function", self.text(name))),
            None => None,
        };
        if own.is_none()
            && let Some(result) = self.intrinsic_on_places(name, written, pos)
        {
            return result;
        }
        let arguments = self.values(written)?;
        match own.is_none().then(|| self.intrinsic(name, &arguments, pos)).flatten() {
            Some(result) => result,
            None => self.resolve_call(name, own, &arguments, pos),
        }
    }

    fn builtin_overloads(&mut self, name: Symbol) -> Rc<[Signature]> {
        let ask = || self.builtins.overloads(self.symbols.text(name), self.language).into();
        self.overloads.entry(name).or_insert_with(ask).clone()
    }

    /// The unit's own functions compete with the built-ins of the same name, and win ties.
    pub(super) fn resolve_call(
        &mut self,
        name: Symbol,
        own: Option<FunctionId>,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let builtins = self.builtin_overloads(name);
        match own {
            Some(only) if builtins.is_empty() && self.unit.functions[only].overload.is_none() => {
                return self.call_own(only, arguments, pos);
            }
            None if builtins.is_empty() => {
                return self.fail(pos, format!("call of undeclared function '{}'", self.text(name)));
            }
            _ => {}
        }
        let own = std::iter::successors(own, |&id| self.unit.functions[id].overload);
        let own: Vec<_> = own.filter(|&id| !self.yields_to_twin(id, arguments)).map(Candidate::Own).collect();
        let candidates = own.into_iter().chain(builtins.iter().map(Candidate::Builtin));
        let best = unbeaten(
            candidates.filter_map(|candidate| Some((candidate, self.ranks(candidate, arguments)?))).collect(),
        );
        let chosen = match best[..] {
            [(only, _)] => only,
            [] | [(Candidate::Own(_), _), (Candidate::Own(_), _), ..] => {
                let fault = if best.is_empty() { "no" } else { "more than one" };
                let given = self.show_list(arguments.iter().map(|&argument| self.kind(argument)));
                return self.fail(pos, format!("{fault} overload of '{}' takes {given}", self.text(name)));
            }
            [(Candidate::Own(id), _), (Candidate::Builtin(signature), _), ..] => {
                let params = self.unit.functions[id].params.clone();
                let (result, wanted) =
                    (self.kind_of(signature.result), self.builtin_params(signature, arguments));
                let is_same = self.unit.types.are_alike(result, self.unit.functions[id].result)
                    && self.unit.types.are_all_alike(&wanted, &params);
                if is_same && self.unit.functions[id].builtin.is_none() {
                    self.unit.functions[id].builtin = Some(self.instantiate(name, signature, arguments));
                }
                Candidate::Own(id)
            }
            _ if arguments.iter().any(|&argument| self.kind(argument).is_wide()) => {
                return self
                    .fail(pos, format!("no overload of '{}' takes 128-bit integers", self.text(name)));
            }
            _ => self.settle_ambiguity(name, &best, arguments, pos),
        };
        match chosen {
            Candidate::Own(id) => self.call_own(id, arguments, pos),
            Candidate::Builtin(signature) => self.call_overload(name, signature, arguments, pos),
        }
    }

    fn call_overload(
        &mut self,
        name: Symbol,
        signature: &Signature,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let params = self.builtin_params(signature, arguments);
        let (id, result) = (self.instantiate(name, signature, arguments), self.kind_of(signature.result));
        let list = self.arguments(&params, arguments)?;
        let call = self.add(ExprKind::Builtin(id, list), result, pos);
        Ok(self.fold_call(call))
    }

    /// Calls a function that the library hides from programs. Its overload takes exactly the arguments' element types.
    pub(super) fn call_internal(&mut self, name: &str, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        let (symbol, language) = (self.symbols.intern(name), Language { library: true, ..self.language });
        let overloads = self
            .internal_overloads
            .entry(symbol)
            .or_insert_with(|| self.builtins.overloads(name, language).into())
            .clone();
        let pointee = |argument| self.unit.types.pointee(self.kind(argument));
        let takes = |(param, &argument): (&ParamType, &ExprId)| {
            param.element
                == Element::Number(pointee(argument).map_or(self.kind(argument), |ty| ty.kind).element())
        };
        let Some(mut signature) =
            overloads.iter().find(|own| own.params.iter().zip(arguments).all(takes)).cloned()
        else {
            return self.fail(pos, "this built-in function does not take these arguments");
        };
        for (param, &argument) in signature.params.iter_mut().zip(arguments) {
            if let (Some(pointer), Some(ty)) = (&mut param.pointer, pointee(argument)) {
                if !pointer.is_const && (ty.space() == Space::Constant || ty.qualifiers.is_const) {
                    return self.fail(pos, "constant memory cannot be assigned to");
                }
                (pointer.space, pointer.is_volatile) = (ty.space(), true);
            }
        }
        self.call_overload(symbol, &signature, arguments, pos)
    }

    /// Of overloads that differ only in `long long` for `long`, a call takes the one that spells most arguments' types.
    /// Ties go to one that has a body, and then to the first declared.
    fn yields_to_twin(&self, id: FunctionId, arguments: &[ExprId]) -> bool {
        let functions = &self.unit.functions;
        let merit = |id: FunctionId| {
            let innermost = |kind| self.unit.types.innermost(kind);
            let pairs = functions[id].params.iter().zip(arguments);
            let exact = pairs
                .filter(|&(&param, &argument)| innermost(param) == innermost(self.kind(argument)))
                .count();
            (exact, functions[id].body.is_some(), std::cmp::Reverse(id))
        };
        self.unit.twins(id).any(|twin| merit(twin) > merit(id))
    }

    fn settle_ambiguity<'s>(
        &mut self,
        name: Symbol,
        best: &[(Candidate<'s>, Ranks)],
        arguments: &[ExprId],
        pos: Pos,
    ) -> Candidate<'s> {
        let mut scored = Vec::new();
        for (candidate, ranks) in best {
            let params = self.params(*candidate, arguments);
            let lost: u32 = arguments
                .iter()
                .zip(&params)
                .map(|(&argument, &param)| loss(self.kind(argument), param))
                .sum();
            scored.push((ranks.iter().copied().max().filter(|&worst| worst > 2), lost, *candidate, params));
        }
        scored.sort_by_key(|&(worst, lost, ..)| (worst, lost));
        let (_, _, chosen, params) = &scored[0];
        // Overloads that differ only in their pointers are told apart by a warning of the conversion, if at all.
        if scored[1].3.iter().zip(params).any(|(a, b)| a != b && !a.is_pointer()) {
            let (name, taken) = (self.text(name), self.show_list(params.iter().copied()));
            self.reporter.warn(
                "ambiguous-call",
                pos,
                format!("this call of '{name}' is ambiguous, and takes the overload for {taken}"),
            );
        }
        *chosen
    }

    fn show_list(&self, kinds: impl Iterator<Item = Kind>) -> String {
        let names: Vec<_> = kinds.map(|kind| self.unit.types.name(kind.into(), self.symbols)).collect();
        format!("({})", names.join(", "))
    }

    fn params(&mut self, candidate: Candidate, arguments: &[ExprId]) -> Params {
        match candidate {
            Candidate::Own(id) => self.unit.functions[id].params[..].into(),
            Candidate::Builtin(signature) => self.builtin_params(signature, arguments),
        }
    }

    fn ranks(&mut self, candidate: Candidate, arguments: &[ExprId]) -> Option<Ranks> {
        match candidate {
            Candidate::Own(id) => {
                let params =
                    Some(&self.unit.functions[id].params).filter(|params| params.len() == arguments.len())?;
                params.iter().zip(arguments).map(|(&param, &argument)| self.rank(argument, param)).collect()
            }
            Candidate::Builtin(signature) if signature.params.len() != arguments.len() => None,
            Candidate::Builtin(signature) => {
                let rank = |(&param, &argument): (&ParamType, &ExprId)| {
                    let kind = self.kind_of(self.specialised(param, argument));
                    self.rank(argument, kind)
                };
                signature.params.iter().zip(arguments).map(rank).collect()
            }
        }
    }

    /// A generic pointer parameter takes the space of its argument.
    fn specialised(&self, mut param: ParamType, argument: ExprId) -> ParamType {
        if let Some(pointer) = param.pointer.as_mut().filter(|pointer| pointer.space == Space::Generic) {
            let space = self.unit.types.pointee(self.kind(argument)).map(Type::space);
            pointer.space = space.filter(|&space| space != Space::Constant).unwrap_or(Space::Global);
        }
        param
    }

    fn builtin_params(&mut self, signature: &Signature, arguments: &[ExprId]) -> Params {
        signature
            .params
            .iter()
            .zip(arguments)
            .map(|(&param, &argument)| self.kind_of(self.specialised(param, argument)))
            .collect()
    }

    fn instantiate(&mut self, name: Symbol, signature: &Signature, arguments: &[ExprId]) -> BuiltinId {
        let params = signature
            .params
            .iter()
            .zip(arguments)
            .map(|(&param, &argument)| self.specialised(param, argument))
            .collect();
        self.unit.builtins.push((name, Signature { params, ..*signature }))
    }

    fn kind_of(&mut self, param: ParamType) -> Kind {
        let kind = match param.element {
            Element::Void => Kind::Void,
            Element::Number(number) => Kind::numbers(number, param.width),
            Element::Atomic(number) => Kind::Atomic(number),
            Element::Image(shape, access) => Kind::Image(shape, access),
            Element::Sampler => Kind::Sampler,
            Element::Event => Kind::Event,
        };
        param.pointer.map_or(kind, |pointer| {
            let (is_const, is_volatile, space) = (pointer.is_const, pointer.is_volatile, Some(pointer.space));
            self.unit.types.pointer_to(Type {
                kind,
                qualifiers: Qualifiers { is_const, is_volatile, space, ..Qualifiers::default() },
            })
        })
    }

    fn arguments(&mut self, params: &[Kind], arguments: &[ExprId]) -> Result<crate::typed::List> {
        let converted =
            params.iter().zip(arguments).map(|(&param, &argument)| self.convert_implicitly(argument, param));
        let converted: SmallVec<[ExprId; 8]> = converted.collect::<Result<_>>()?;
        Ok(self.unit.add_list(&converted))
    }

    fn call_own(&mut self, id: FunctionId, arguments: &[ExprId], pos: Pos) -> Result<ExprId> {
        // The first call fixes what `f()` left open.
        if std::mem::take(&mut self.unit.functions[id].is_unprototyped) {
            let kinds = arguments.iter().map(|&argument| self.kind(argument));
            self.unit.functions[id].params = kinds.map(super::signature::promoted).collect();
        }
        let function = &self.unit.functions[id];
        let (params, result) = (Params::from_slice(&function.params), function.result);
        if params.len() != arguments.len() {
            let (name, wanted) = (self.text(function.name), crate::counted(params.len(), "argument"));
            return self.fail(pos, format!("'{name}' takes {wanted}, not {}", arguments.len()));
        }
        if result.is_aggregate() {
            self.check_object(result.into(), pos)?;
        }
        self.arguments(&params, arguments).map(|list| self.add(ExprKind::Call(id, list), result, pos))
    }
}
