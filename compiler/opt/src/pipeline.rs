//! The order of the passes, for work-item IR and for work-group IR.

use crate::argument_promotion::promote_arguments;
use crate::chosen_loads::split_chosen_loads;
use crate::clean::{clean, clean_and_report};
use crate::copy_order::CopyOrder;
use crate::forward::forward;
use crate::guarded_loads::merge_guarded_loads;
use crate::idle_turns::drop_idle_turns;
use crate::if_conversion::if_convert;
use crate::inline::Inliner;
use crate::interprocedural::propagate_through_calls;
use crate::jump_threading::{rejoin_loops, thread_jumps};
use crate::licm::licm;
use crate::linearise::linearise;
use crate::peeling::peel_counted_turns;
use crate::queries::{pass_answers, receive_answers};
use crate::reassociate::reassociate;
use crate::rebase::rebase_addresses;
use crate::rematerialise::rematerialise;
use crate::rewrite::{rewrite, simplify};
use crate::scalar_promotion::promote_scalars;
use crate::shared_loops::bound_shared_loops;
use crate::short_circuit::{Splitting, short_circuit};
use crate::simplify::Context;
use crate::sink::sink;
use crate::spaces::{infer_spaces, mark_read_only};
use crate::specialisation::{Effort, Known, Specialisation};
use crate::sroa::sroa;
use crate::unroll;
use gantry_analysis::alias::{Aliases, PointsTo, Surroundings};
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::{Argument, Provenances};
use gantry_ir::cfg::Cfg;
use gantry_ir::debug::Debugging;
use gantry_ir::pass::run;
use gantry_ir::timing::time;
use gantry_ir::{EntityRef, FuncId, Function, Kernel, Linkage, Module, Op, PrimaryMap, Sources, Type};
use rustc_hash::FxHashMap;

/// Promotion and unrolling feed each other, a level of pointers or of dependent loops at a time.
const MAX_ROUNDS: usize = 8;
/// Jump threading feeds itself in the same way: a flag may pass through several joins.
const THREADING_ROUNDS: usize = 3;

/// A function of the source module, and where its pointer parameters point.
type Instance = (FuncId, Vec<PointsTo>);

struct Optimiser<'a> {
    module: &'a Module,
    specialisation: &'a Specialisation,
    inliner: Inliner<'a>,
    /// Those of the kernel's function.
    arguments: Vec<Argument>,
    /// The functions of the result, in order.
    instances: Vec<Instance>,
    ids: FxHashMap<Instance, FuncId>,
}

/// Gives a module that holds only what the kernel reaches, with the kernel's function first.
///
/// Globals keep their ids and the kernel its parameters. No `MulAdd` remains, control flow is reducible, and
/// only the first function has barriers, queries or sub-group operations.
pub fn optimise(module: &Module, kernel: &Kernel, specialisation: &Specialisation) -> Module {
    let mut specialisation = specialisation.clone();
    specialisation.queries.push((gantry_ir::Query::MaxSubGroupSize, kernel.sub_group_size().into()));
    let specialisation = &specialisation;
    let mut optimiser = Optimiser {
        module,
        specialisation,
        inliner: Inliner::new(module, &[kernel.function], specialisation.effort)
            .with_debugging(specialisation.debugging),
        arguments: Argument::of_kernel(kernel, specialisation.small_buffers),
        instances: vec![(kernel.function, specialisation.argument_origins(kernel))],
        ids: FxHashMap::default(),
    };
    let mut functions = PrimaryMap::new();
    while let Some(instance) = optimiser.instances.get(functions.len()).cloned() {
        functions.push(optimiser.optimise_function(&instance, functions.is_empty()));
    }
    let kernels = vec![Kernel { function: FuncId::new(0), ..kernel.clone() }];
    let sources = Sources { inlining: optimiser.inliner.inlining.take(), ..Sources::default() };
    let mut result = Module { functions, globals: module.globals.clone(), kernels, sources };
    if specialisation.debugging == Debugging::Variables {
        return result;
    }
    let changed = time("promote arguments", || promote_arguments(&mut result));
    let simplify = |id: FuncId, function: &mut Function, known: &[Known]| {
        simplify(function, optimiser.context(id.index() == 0), known)
    };
    time("propagate through calls", || propagate_through_calls(&mut result, &changed, simplify));
    result
}

impl Optimiser<'_> {
    fn context(&self, is_kernel: bool) -> Context<'_> {
        let Specialisation { queries, has_fma, .. } = self.specialisation;
        let globals = &self.module.globals;
        let arguments: &[Argument] = if is_kernel { &self.arguments } else { &[] };
        Context { globals: Some(globals), queries, has_fma: *has_fma, arguments, expand_division: false }
    }

    fn optimise_function(&mut self, (id, params): &Instance, is_kernel: bool) -> Function {
        let (context, known) = (self.context(is_kernel), self.known(is_kernel));
        let (inliner, globals) = (&self.inliner, &self.module.globals);
        let writes_shared = |callee| inliner.summary(callee).writes_shared;
        let surroundings = Surroundings { params, globals, writes_shared: &writes_shared };

        let (source, order) = inliner.body(*id);
        if source.linkage == Linkage::Import {
            return source.clone();
        }
        let mut function = time("inline", || rewrite(source, order, context, known, Some(inliner)));
        if self.specialisation.debugging != Debugging::Variables {
            function = self.improve(function, *id, is_kernel, surroundings);
        }
        run("clean", &mut function, clean);

        pass_answers(&mut function, |callee| inliner.queries(callee));
        if !is_kernel {
            receive_answers(&mut function, inliner.queries(*id));
        }
        inliner.charge(function.instruction_count());
        for (call, instance) in self.calls(&function, surroundings) {
            if let Op::Call(callee, _) = &mut function.values[call].op {
                *callee = *self.ids.entry(instance).or_insert_with_key(|instance| {
                    self.instances.push(instance.clone());
                    FuncId::new(self.instances.len() - 1)
                });
            }
        }
        function
    }

    fn known(&self, is_kernel: bool) -> &[Known] {
        if is_kernel { &self.specialisation.params } else { &[] }
    }

    /// The passes that move or remove what the source does.
    fn improve(
        &self,
        mut function: Function,
        id: FuncId,
        is_kernel: bool,
        surroundings: Surroundings,
    ) -> Function {
        let (effort, globals) = (self.specialisation.effort, &self.module.globals);
        let context @ Context { arguments, .. } = self.context(is_kernel);
        let known = self.known(is_kernel);
        for _ in 0..MAX_ROUNDS {
            let mut changed =
                run("clean", &mut function, clean_and_report) | run("SROA", &mut function, sroa);
            if self.inliner.summary(id).uses_generic {
                let cfg = Cfg::new(&function);
                let aliases = Aliases::new(&function, &cfg, surroundings);
                changed |= run("infer spaces", &mut function, |f| infer_spaces(f, &cfg, &aliases));
            }
            run("if-convert", &mut function, if_convert);
            if self.inliner.summary(id).uses_generic {
                changed |= run("split chosen loads", &mut function, split_chosen_loads);
            }
            if effort == Effort::Full {
                run("bound shared loops", &mut function, |f| bound_shared_loops(f, context.queries));
            }
            let unrolling = run("plan unrolling", &mut function, |f| unroll::plan(f, effort));
            let Some(order) = unrolling.or_else(|| changed.then(|| CopyOrder::new(&function))) else {
                break;
            };
            run("simplify", &mut function, |f| *f = rewrite(f, &order, context, known, None));
        }

        let info = LoopInfo::with_preheaders(&mut function);
        let provenances_of = |function: &Function| Provenances::new(function, &info.cfg, globals, arguments);
        let provenances = provenances_of(&function);
        run("linearise", &mut function, |f| linearise(f, &provenances));
        run("rebase addresses", &mut function, |f| rebase_addresses(f, &info, &provenances));
        let aliases = Aliases::new(&function, &info.cfg, surroundings);
        if is_kernel {
            run("mark read-only", &mut function, |f| mark_read_only(f, &info.cfg, &aliases));
        }
        let has_forwarded = run("forward", &mut function, |f| forward(f, &info, &aliases));
        run("LICM", &mut function, |f| licm(f, &info, &aliases, None));
        run("reassociate", &mut function, |f| reassociate(f, &info));
        if run("promote scalars", &mut function, |f| promote_scalars(f, &info, &aliases, provenances_of)) {
            run("simplify", &mut function, |f| simplify(f, context, known));
            let info = LoopInfo::with_preheaders(&mut function);
            let aliases = Aliases::new(&function, &info.cfg, surroundings);
            run("LICM", &mut function, |f| licm(f, &info, &aliases, None));
        }
        run("simplify", &mut function, |f| simplify(f, context, known));
        let has_merged =
            effort == Effort::Full && run("merge guarded loads", &mut function, merge_guarded_loads);
        // A macro such as `MAX` repeats its loads in the arms of a branch, which are pure now.
        if (has_forwarded || has_merged) && run("if-convert", &mut function, if_convert) {
            run("simplify", &mut function, |f| simplify(f, context, known));
        }
        function
    }

    /// The calls that remain. A callee with generic accesses is copied for each combination of spaces.
    fn calls(&self, function: &Function, surroundings: Surroundings) -> Vec<(gantry_ir::Value, Instance)> {
        let mut aliases = None;
        let mut calls = Vec::new();
        for &inst in function.blocks.values().flat_map(|block| &block.insts) {
            let Op::Call(callee, arguments) = function.op(inst) else { continue };
            let mut origins = Vec::new();
            if self.inliner.summary(*callee).uses_generic {
                let aliases =
                    aliases.get_or_insert_with(|| Aliases::new(function, &Cfg::new(function), surroundings));
                origins.extend(arguments.iter().map(|&argument| match function.ty(argument) {
                    Type::PTR => aliases.origin(argument).blurred(),
                    _ => PointsTo::UNKNOWN,
                }));
            }
            calls.push((inst, (*callee, origins)));
        }
        calls
    }
}

/// Improves a function of work-group IR, which need not be reducible.
pub fn tidy(function: &mut Function) {
    tidy_with(function, None);
}

/// Tidies each function of a kernel's work-group module.
pub fn tidy_module(module: &mut Module, kernel: &Kernel) {
    for (id, function) in &mut module.functions {
        tidy_with(function, (id.index() == 0).then(|| kernel.argument_layout().1));
    }
}

/// Turns logic on conditions back into branches, as the last step before machine code. Vector code mostly keeps it.
pub fn restore_branches(function: &mut Function, is_scalar: bool) {
    let splitting = if is_scalar { Splitting::All } else { Splitting::RareSides };
    let has_split = run("short circuit", function, |f| short_circuit(f, &LoopInfo::new(f), splitting));
    if !is_scalar {
        return;
    }
    let (mut rounds, loops_before) = (0, LoopInfo::new(function).loops);
    while rounds < THREADING_ROUNDS && run("thread jumps", function, thread_jumps) {
        run("clean", function, clean);
        rounds += 1;
    }
    if rounds > 0 && run("rejoin loops", function, |f| rejoin_loops(f, &loops_before)) {
        run("clean", function, clean);
    }
    let has_peeled = run("peel turns", function, peel_counted_turns);
    if has_peeled {
        tidy_in_place(function);
    }
    if has_split || rounds > 0 || has_peeled {
        run("sink", function, |f| sink(f, &LoopInfo::new(f)));
    }
}

fn group_context() -> Context<'static> {
    Context { expand_division: true, ..Context::default() }
}

/// As [`tidy`], but every access stays where it is. Says whether the last pass changed anything.
pub fn tidy_in_place(function: &mut Function) -> bool {
    run("clean", function, clean);
    run("simplify", function, |f| simplify(f, group_context(), &[]));
    run("clean", function, clean_and_report)
}

fn tidy_with(function: &mut Function, argument_bytes: Option<u32>) {
    let (context, mut changed) = (group_context(), tidy_in_place(function));
    let (info, aliases) = (LoopInfo::with_preheaders(function), Aliases::default());
    changed |= run("drop idle turns", function, |f| drop_idle_turns(f, &info));
    changed |= run("LICM", function, |f| licm(f, &info, &aliases, argument_bytes));
    changed |= run("forward", function, |f| forward(f, &info, &aliases));
    if changed {
        run("simplify", function, |f| simplify(f, context, &[]));
    }
    run("clean", function, clean);
    let info = LoopInfo::new(function);
    run("sink", function, |f| sink(f, &info));
    run("rematerialise", function, |f| rematerialise(f, &info));
}
