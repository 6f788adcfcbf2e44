//! Runs one pass by name, without those that usually come before and after it.

use crate::short_circuit::{Splitting, short_circuit};
use crate::simplify::Context;
use crate::specialisation::Specialisation;
use crate::{
    chosen_loads, clean, forward, if_conversion, jump_threading, licm, linearise, peeling, prefetch,
    reassociate, rebase, reducible, rematerialise, rewrite, scalar_promotion, sink, spaces, sroa, unroll,
};
use gantry_analysis::alias::{Aliases, Surroundings};
use gantry_analysis::loop_info::LoopInfo;
use gantry_analysis::provenance::{Argument, Provenances};
use gantry_ir::{Function, Kernel, Module, pass};

/// What the pass of that name makes of the kernel's function, if there is such a pass.
pub fn run_alone(
    name: &str,
    module: &Module,
    kernel: &Kernel,
    specialisation: &Specialisation,
) -> Option<Function> {
    let mut function = module.functions[kernel.function].clone();
    let (globals, params) = (&module.globals, &specialisation.argument_origins(kernel));
    let arguments = &Argument::of_kernel(kernel, specialisation.small_buffers);
    let context = Context { globals: Some(globals), arguments, ..Context::default() };
    let info = LoopInfo::with_preheaders(&mut function);
    let aliases =
        Aliases::new(&function, &info.cfg, Surroundings { params, globals, writes_shared: &|_| true });
    let provenances = Provenances::new(&function, &info.cfg, globals, arguments);
    pass::run(name, &mut function, |function| {
        match name {
            "chosen_loads" => _ = chosen_loads::split_chosen_loads(function),
            "clean" => clean::clean(function),
            "forward" => _ = forward::forward(function, &info, &aliases),
            "if_conversion" => _ = if_conversion::if_convert(function),
            "jump_threading" => _ = jump_threading::thread_jumps(function),
            "licm" => _ = licm::licm(function, &info, &aliases, None),
            "linearise" => linearise::linearise(function, &provenances),
            "peeling" => _ = peeling::peel_counted_turns(function),
            "prefetch" => prefetch::prefetch_rows(function),
            "reassociate" => reassociate::reassociate(function, &info),
            "rebase" => rebase::rebase_addresses(function, &info, &provenances),
            "reducible" => reducible::make_reducible(function),
            "rematerialise" => rematerialise::rematerialise(function, &info),
            "scalar_promotion" => {
                _ = scalar_promotion::promote_scalars(function, &info, &aliases, |_| provenances)
            }
            "short_circuit" => _ = short_circuit(function, &info, Splitting::All),
            "simplify" => rewrite::simplify(function, context, &[]),
            "sink" => sink::sink(function, &info),
            "spaces" => _ = spaces::infer_spaces(function, &info.cfg, &aliases),
            "split_sums" => crate::split_sums(function),
            "sroa" => _ = sroa::sroa(function),
            "unroll" => {
                if let Some(order) = unroll::plan(function, specialisation.effort) {
                    *function = rewrite::rewrite(function, &order, context, &[], None);
                }
            }
            _ => return None,
        }
        Some(())
    })?;
    Some(function)
}
