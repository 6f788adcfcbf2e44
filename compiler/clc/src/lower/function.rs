//! The state of lowering one function, and its entry and exits.

use super::Lowering;
use super::place::{Memory, Storage};
use crate::arithmetic::Components;
use crate::constant::high_half;
use crate::limits;
use crate::source::Pos;
use crate::typed::{Body, ExprId, FunctionId, LabelId, Unit};
use crate::types::Kind;
use gantry_ir::debug::Visibility;
use gantry_ir::{
    Access, Block, Builder, EntitySet, FuncId, Function, Linkage, SecondaryMap, Space, Terminator, Value,
};

pub type Values = Components<Value>;

pub struct Emitter<'a, 'b> {
    pub outer: &'b mut Lowering<'a>,
    pub unit: &'a Unit,
    pub function: FunctionId,
    pub builder: Builder,
    pub labels: SecondaryMap<LabelId, Option<Block>>,
    /// The blocks that reachable code jumps to.
    pub entered: EntitySet<Block>,
    pub is_reachable: bool,
    /// What `Previous` and `Evaluated` stand for.
    pub update: (Values, Values),
    depth: u32,
}

impl Lowering<'_> {
    pub(super) fn define(&mut self, function: FunctionId, id: FuncId) {
        let (unit, source) = (self.unit, &self.unit.functions[function]);
        let Some(body) = &source.body else { return };
        let declared = std::mem::replace(
            &mut self.output.module.functions[id],
            Function::new("", Linkage::Import, &[], &[]),
        );
        let mut builder = Builder::new(declared);
        (builder.function.linkage, builder.function.inline) = (source.linkage, source.inline);
        let (labels, entered, update) =
            (SecondaryMap::with_capacity(body.labels as usize), EntitySet::new(), Default::default());
        let mut emitter = Emitter {
            outer: self,
            unit,
            function,
            builder,
            labels,
            entered,
            is_reachable: true,
            update,
            depth: 0,
        };
        emitter.at(source.pos);
        emitter.in_scope(|emitter| emitter.body(body));
        self.output.module.functions[id] = emitter.builder.finish();
    }
}

impl Emitter<'_, '_> {
    fn body(&mut self, body: &Body) {
        let source = &self.unit.functions[self.function];
        let keeps_variables = self.outer.keeps_variables();
        if keeps_variables && source.kernel.is_some() {
            self.keep_ids();
        }
        let mut incoming =
            self.builder.function.params().to_vec().into_iter().skip(source.result.is_aggregate().into());
        for &param in &body.params {
            let ty = self.unit.locals[param].ty;
            let values: Values = incoming.by_ref().take(ty.kind.parts()).collect();
            if keeps_variables {
                self.give_slot(param, Visibility::Parameter);
            }
            if !ty.kind.is_aggregate() {
                let cells = self.cells_of_local(param);
                self.store(&cells, &values);
            } else if keeps_variables {
                let (own, passed) =
                    (self.memory_of_local(param), self.memory_at(values[0], ty.in_space(Space::Private)));
                self.transfer(own, Some(passed), ty.kind);
            } else {
                self.outer.storage[param] = Some(Storage::Passed(values[0]));
            }
        }
        self.statement(body.statement);
        if self.is_reachable {
            if source.result != Kind::Void && !body.has_open_switch {
                self.outer.reporter.warn(
                    "return-type",
                    body.end,
                    "this function can end without returning a value",
                );
            }
            self.leave(None, body.end);
        }
    }

    /// Gives the instructions that follow a source position. Library code has none.
    pub fn at(&mut self, pos: Pos) {
        if !self.outer.language.library {
            let position = self.outer.position(pos);
            self.builder.loc = self.outer.output.module.sources.add(position);
        }
    }

    pub fn deeper<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = limits::with_stack(self.depth / 2, || inside(self));
        self.depth -= 1;
        result
    }

    /// Returns from the function. A missing value is zero.
    pub fn leave(&mut self, value: Option<ExprId>, pos: Pos) {
        let result = self.unit.functions[self.function].result;
        let values = match value {
            Some(value) if result.is_aggregate() => {
                let access = Access::plain(Space::Private, self.unit.types.align(result.into()));
                self.evaluate_into(Memory { address: self.builder.function.params()[0], access }, value);
                Vec::new()
            }
            Some(value) => self.values(value).into_vec(),
            None if result.is_aggregate() => Vec::new(),
            None => self.constants(result, 0).into_vec(),
        };
        self.at(pos);
        self.builder.terminate(Terminator::Return(values));
        self.is_reachable = false;
    }

    pub fn constants(&mut self, kind: Kind, bits: u64) -> Values {
        if kind.is_wide() {
            return self.halves(bits, high_half(kind.element(), bits));
        }
        super::carriers(kind).map(|ty| self.builder.constant(ty, bits)).collect()
    }

    pub fn halves(&mut self, low: u64, high: u64) -> Values {
        [low, high].into_iter().map(|half| self.builder.constant(gantry_ir::Type::I64, half)).collect()
    }
}
