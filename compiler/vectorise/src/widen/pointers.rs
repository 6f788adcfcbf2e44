//! What is known of the pointers of each function, given what all its callers pass.

use crate::Plan;
use crate::arena::{PrivateLayout, operations};
use crate::instances::Instance;
use gantry_analysis::alignment::{Alignment, alignments};
use gantry_analysis::dataflow::Fact;
use gantry_analysis::provenance::{Argument, Provenances};
use gantry_ir::{FuncId, Kernel, Module, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

pub(super) struct Pointers {
    pub provenances: Provenances,
    /// Found only if there is interleaved private memory.
    pub alignments: SecondaryMap<Value, Alignment>,
}

pub(super) fn analyse(
    module: &Module,
    kernel: &Kernel,
    plan: &Plan,
    private: &PrivateLayout,
    instances: &[Instance],
) -> FxHashMap<FuncId, Pointers> {
    let is_interleaved = private.interleaved && private.size > 0 && plan.lanes > 1;
    let launched = Argument::of_kernel(kernel, plan.small_buffers).into_iter();
    let launched = launched.map(|argument| (argument, Alignment::UNKNOWN)).collect();
    let mut passed =
        FxHashMap::<FuncId, Vec<(Argument, Alignment)>>::from_iter([(instances[0].function, launched)]);
    let mut found = FxHashMap::default();
    // Callers come first.
    for instance in instances {
        let Some(params) = passed.remove(&instance.function) else { continue };
        let (function, cfg) = (&module.functions[instance.function], &instance.flow.schedule.cfg);
        let (arguments, aligned): (Vec<Argument>, Vec<Alignment>) = params.into_iter().unzip();
        let provenances = Provenances::new(function, cfg, &module.globals, &arguments);
        let alignments =
            if is_interleaved { alignments(function, cfg, &aligned) } else { SecondaryMap::new() };
        for op in operations(function) {
            let Op::Call(callee, arguments) = op else { continue };
            let own =
                arguments.iter().map(|&argument| (provenances.as_argument(argument), alignments[argument]));
            let all = passed.entry(*callee).or_insert_with(|| own.clone().collect());
            all.iter_mut().zip(own).for_each(|(all, own)| *all = (all.0.max(own.0), all.1.join(own.1)));
        }
        found.insert(instance.function, Pointers { provenances, alignments });
    }
    found
}
