//! Decides which calls are inlined.
//!
//! A call that remains passes whole vectors through memory, so everything is inlined until the copy has used
//! up a budget. Since the copy is measured after folding, a large callee that constants shrink costs little.
//! Past the budget only ever smaller callees are taken. Calls in loops get a larger budget.
//!
//! Ensures: every callee that holds a barrier or a sub-group operation is inlined.
//! Cost: linear in the functions that the kernel reaches.

use crate::copy_order::CopyOrder;
use crate::reducible::make_reducible;
use crate::specialisation::Effort;
use gantry_ir::debug::{Debugging, InlinedCall, Inlining};
use gantry_ir::{
    AccessKind, EntityRef, EntitySet, FuncId, Function, Inline, Kernel, Linkage, Loc, Module, Op, Query,
    SecondaryMap, Space,
};
use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};

/// A callee of this size is no longer than the code that calls it.
const TINY: usize = 48;
/// About the size of a maths function.
const MEDIUM: usize = 400;
/// Among so many calls, the few that the budget has room for are unlikely to be the hot ones.
const MANY_SITES: u32 = 16;
/// Past this many times the budget, even a request to inline is refused.
const HARD_LIMIT: usize = 16;

/// The most instructions that inlining which cannot be avoided may add to a kernel.
pub const MAX_FORCED_INLINING: usize = 2_000_000;

/// What a function does, with all that it calls.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    size: usize,
    /// With only the callees that must be inlined.
    least_size: usize,
    call_sites: u32,
    cooperates: bool,
    /// False for the library's functions.
    has_source: bool,
    pub uses_generic: bool,
    /// Whether it may write memory other than private, or synchronise.
    pub writes_shared: bool,
}

impl Summary {
    /// The library's large functions are exempt, as constant arguments fold most of them away.
    fn is_too_widespread(&self, budget: usize) -> bool {
        self.has_source
            && self.size > MEDIUM
            && self.call_sites >= MANY_SITES
            && self.size.saturating_mul(self.call_sites as usize) > budget
    }
}

pub struct Inliner<'a> {
    module: &'a Module,
    summaries: SecondaryMap<FuncId, Summary>,
    /// The queries that each function and its callees make.
    queries: SecondaryMap<FuncId, Vec<Query>>,
    bodies: Vec<OnceCell<(Cow<'a, Function>, CopyOrder)>>,
    budget: usize,
    /// The size of the functions that are already finished.
    spent: Cell<usize>,
    debugging: Debugging,
    pub inlining: RefCell<Inlining>,
}

fn operations(function: &Function) -> impl Iterator<Item = &Op> {
    function.blocks.values().flat_map(|block| &block.insts).map(|&inst| function.op(inst))
}

/// The first kernel that is past [`MAX_FORCED_INLINING`]. Requires: calls form no cycle.
pub fn oversized_kernel(module: &Module) -> Option<&Kernel> {
    let roots: Vec<FuncId> = module.kernels.iter().map(|kernel| kernel.function).collect();
    let inliner = Inliner::new(module, &roots, Effort::Quick);
    module.kernels.iter().find(|kernel| {
        let own = module.functions[kernel.function].instruction_count();
        inliner.summary(kernel.function).least_size > own + MAX_FORCED_INLINING
    })
}

impl<'a> Inliner<'a> {
    pub fn new(module: &'a Module, roots: &[FuncId], effort: Effort) -> Self {
        let mut inliner = Self {
            module,
            summaries: SecondaryMap::with_capacity(module.functions.len()),
            queries: SecondaryMap::new(),
            bodies: module.functions.keys().map(|_| OnceCell::new()).collect(),
            budget: if effort == Effort::Quick { 3_000 } else { 8_000 },
            spent: Cell::new(0),
            debugging: Debugging::Off,
            inlining: RefCell::default(),
        };
        let mut seen = EntitySet::new();
        let mut pending: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((id, callees_done)) = pending.pop() {
            if callees_done {
                inliner.summarise(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                for op in operations(&module.functions[id]) {
                    if let Op::Call(callee, _) = *op {
                        inliner.summaries[callee].call_sites += 1;
                        pending.push((callee, false));
                    }
                }
            }
        }
        inliner
    }

    pub fn with_debugging(self, debugging: Debugging) -> Self {
        Self { debugging, ..self }
    }

    /// Notes that a call is inlined and gives its index, if a debugger is to see it.
    pub fn record(&self, callee: FuncId, site: Loc) -> Option<usize> {
        (self.debugging > Debugging::Off && self.summaries[callee].has_source && site != Loc::NONE).then(
            || {
                let calls = &mut self.inlining.borrow_mut().calls;
                calls.push(InlinedCall { callee: self.module.functions[callee].name.clone(), site });
                calls.len() - 1
            },
        )
    }

    fn summarise(&mut self, id: FuncId) {
        let mut summary = self.summaries[id];
        summary.has_source = self.module.functions[id].blocks.values().any(|block| block.loc != Loc::NONE);
        let mut queries = Vec::new();
        let mut ask = |query: &Query| {
            if !queries.contains(query) {
                queries.push(*query);
            }
        };
        for op in operations(&self.module.functions[id]) {
            summary.size = summary.size.saturating_add(1);
            summary.least_size = summary.least_size.saturating_add(1);
            match *op {
                Op::Call(callee, _) => {
                    let inner = self.summaries[callee];
                    if self.attribute(callee) != Inline::Cold {
                        summary.size = summary.size.saturating_add(inner.size);
                    }
                    if inner.cooperates {
                        summary.least_size = summary.least_size.saturating_add(inner.least_size);
                    }
                    self.queries[callee].iter().for_each(&mut ask);
                    summary.cooperates |= inner.cooperates;
                    summary.uses_generic |= inner.uses_generic;
                    summary.writes_shared |= inner.writes_shared;
                }
                Op::Query(query) => ask(&query),
                Op::Barrier | Op::SubGroup { .. } => summary.cooperates = true,
                Op::SpaceOf(_) => summary.uses_generic = true,
                Op::Load { access, .. } | Op::Store { access, .. } => {
                    summary.uses_generic |= access.space == Space::Generic;
                    summary.writes_shared |= access.kind != AccessKind::Plain
                        || (op.has_effect() && access.space != Space::Private);
                }
                Op::Atomic { space, .. } | Op::CompareExchange { space, .. } => {
                    summary.uses_generic |= space == Space::Generic;
                    summary.writes_shared = true;
                }
                _ => summary.writes_shared |= op.has_effect(),
            }
        }
        (self.summaries[id], self.queries[id]) = (summary, queries);
    }

    pub fn queries(&self, id: FuncId) -> &[Query] {
        &self.queries[id]
    }

    pub fn summary(&self, id: FuncId) -> Summary {
        self.summaries[id]
    }

    pub fn attribute(&self, id: FuncId) -> Inline {
        self.module.functions[id].inline
    }

    pub fn charge(&self, size: usize) {
        self.spent.set(self.spent.get() + size);
    }

    /// Whether to inline a call into a function that has `copied` values so far.
    pub fn accepts(&self, callee: FuncId, copied: usize, in_loop: bool) -> bool {
        let summary = self.summaries[callee];
        let budget = if in_loop { 3 * self.budget } else { self.budget };
        let used = self.spent.get() + copied;
        match self.attribute(callee) {
            _ if self.module.functions[callee].linkage == Linkage::Import => false,
            _ if summary.cooperates => true,
            Inline::Cold => false,
            Inline::Unspecified if self.debugging == Debugging::Variables && summary.has_source => false,
            _ if summary.size <= TINY || summary.call_sites == 1 => true,
            Inline::Always => used < HARD_LIMIT * budget,
            Inline::Unspecified if summary.is_too_widespread(budget) => false,
            Inline::Unspecified => used < budget || (summary.size <= MEDIUM && used < 3 * budget),
        }
    }

    /// The function in reducible form, and the order in which to copy it.
    pub fn body(&self, id: FuncId) -> (&Function, &CopyOrder) {
        let (function, order) = self.bodies[id.index()].get_or_init(|| {
            let function = &self.module.functions[id];
            let order = CopyOrder::new(function);
            if order.reducible {
                return (Cow::Borrowed(function), order);
            }
            let mut function = function.clone();
            make_reducible(&mut function);
            let order = CopyOrder::new(&function);
            (Cow::Owned(function), order)
        });
        (function, order)
    }
}
