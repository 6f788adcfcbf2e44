//! Turns optimised work-item IR into work-group IR.
//!
//! A *bundle* is the work-items that share the lanes of a vector. [`widen`] makes the code for one bundle,
//! and [`regions`] wraps it in loops over the bundles of a group, cut at its barriers.

#![forbid(unsafe_code)]

mod arena;
mod axis;
mod canonical;
mod convergence;
mod debug;
mod inputs;
mod instances;
mod locks;
mod notes;
mod parameters;
mod pressure;
mod privatise;
mod progress;
mod regions;
mod retries;
mod tally;
mod traits;
mod unroll_factors;
mod untranspose;
mod widen;
mod within_item;

pub use arena::{ARENA_SLACK, ArenaLayout, GlobalLayout};
pub use convergence::barriers_converge;
pub use debug::straighten_lines;
pub use notes::{Finding, Note};
pub use pressure::Profile;
pub use progress::with_polls_inlined;
pub use tally::SummedBuffers;
pub use traits::Traits;
pub use within_item::vectorise_within_items;

use gantry_ir::{EntityRef, FuncId, Kernel, Module, pass};
use gantry_opt::Specialisation;

/// Which work-items share a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Layout {
    /// Neighbours along one dimension.
    Rows(u8),
    /// Neighbours in the order of the linear local id.
    Linear,
}

/// How to run a kernel, and what holds for every launch that uses the resulting code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub lanes: u8,
    pub layout: Layout,
    /// Whether tiles ignore the bounds of groups. Work-items then share nothing within a group, and either
    /// cannot see their group or have a group size of 1 along their rows.
    pub merged: bool,
    /// The size of every tile, where it is known.
    pub extents: [Option<u32>; 3],
    /// Whether every bundle has a work-item in each lane.
    pub whole_bundles: bool,
    /// As in [`Specialisation`](gantry_opt::Specialisation).
    pub small_buffers: bool,
    pub disjoint_buffers: bool,
    /// Whether stores to buffers that the kernel never reads bypass the cache.
    pub streaming: bool,
    /// Whether faster code is worth a longer compilation.
    pub thorough: bool,
    /// Whether a debugger must find the variables, and one copy of each line. It needs one lane.
    pub keeps_variables: bool,
}

impl Plan {
    /// The most lanes that whole rows of a group can fill with their ids at constant distances, if that is more than
    /// one row has.
    pub fn lanes_across_rows(&self) -> Option<u8> {
        let [Some(x), Some(y), Some(z)] = self.extents else { return None };
        let size = u64::from(x) * u64::from(y) * u64::from(z);
        let lanes = match size {
            ..=64 => size.next_power_of_two(),
            _ if x.is_power_of_two() && (y.is_power_of_two() || z == 1) => 1 << (size | 64).trailing_zeros(),
            _ => 0,
        };
        (self.thorough
            && self.layout == Layout::Rows(0)
            && size > x.into()
            && lanes > x.next_power_of_two().into())
        .then_some(lanes as u8)
    }

    /// The same with each bundle made of several rows, if one row cannot fill it and several can.
    pub fn across_rows(self) -> Option<Self> {
        let [Some(x), Some(y), Some(z)] = self.extents else { return None };
        let fits = self.lanes <= self.lanes_across_rows()? && u32::from(self.lanes) > x.next_power_of_two();
        let whole_bundles = (x * y * z).is_multiple_of(self.lanes.into());
        fits.then_some(Self { layout: Layout::Linear, whole_bundles, ..self })
    }

    /// Whether a tile is a single bundle, which needs no barriers.
    pub fn is_one_bundle(&self) -> bool {
        let [Some(x), Some(y), Some(z)] = self.extents else { return false };
        let size = u64::from(x) * u64::from(y) * u64::from(z);
        let row = match self.layout {
            Layout::Rows(axis) => u64::from([x, y, z][usize::from(axis)]),
            Layout::Linear => size,
        };
        row == size && size <= u64::from(self.lanes)
    }
}

/// What the choice among equivalent operations needs to know of the machine.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Whether a masked access to lanes of 8 or 16 bits is one instruction.
    pub has_narrow_masks: bool,
    /// Whether a constant shuffle takes a few instructions, and no loop.
    pub has_shuffles: bool,
}

/// An optimised kernel, in the form that the vectoriser reads.
pub struct Prepared {
    module: Module,
    /// The same with its retries moved out and its loops along rows unrolled, if it has any. That serves vectors only.
    for_vectors: Option<Module>,
    kernel: Kernel,
}

pub struct Lowered {
    /// The entry comes first.
    pub module: Module,
    pub arena: ArenaLayout,
    pub summed: Option<SummedBuffers>,
    pub notes: Vec<Note>,
    pub variables: Vec<gantry_ir::debug::VariablePlace>,
}

impl Prepared {
    /// `module` is what [`gantry_opt::optimise`] made of `kernel`. The plan's lane count may still change.
    pub fn new(mut module: Module, kernel: &Kernel, specialisation: &Specialisation, plan: &Plan) -> Self {
        parameters::bind_aggregates(&mut module, kernel);
        if plan.merged {
            privatise::privatise(&mut module);
        }
        for function in module.functions.values_mut() {
            pass::run("canonicalise", function, canonical::canonicalise);
        }
        let outlined = retries::outlined(&module);
        let unrolled = (plan.small_buffers && plan.thorough && plan.lanes > 1)
            .then(|| {
                unroll_factors::unrolled(
                    outlined.as_ref().unwrap_or(&module),
                    kernel,
                    &specialisation.argument_origins(kernel),
                    plan,
                )
            })
            .flatten();
        Self { module, for_vectors: unrolled.or(outlined), kernel: kernel.clone() }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn into_module(self) -> Module {
        self.module
    }

    /// What the choice of a lane count rests on. The plan's own lane count is ignored.
    pub fn profile(&self, plan: &Plan) -> Profile {
        let mut profile = pressure::profile(self.for_vectors.as_ref().unwrap_or(&self.module), plan);
        // Unrolling adds exits that lanes seldom disagree on.
        if self.for_vectors.is_some() && profile.has_ragged_loop {
            profile.has_ragged_loop = pressure::profile(&self.module, plan).has_ragged_loop;
        }
        profile
    }

    /// Whether a wait may lie in a function that cannot yield. [`with_polls_inlined`] mends that.
    pub fn polls_in_callee(&self) -> bool {
        progress::polls_in_callee(&self.module)
    }

    /// With `may_wait`, loops that poll let the other bundles run. The result needs [`gantry_opt::tidy_module`].
    pub fn lower(&self, plan: &Plan, target: Target, globals: &GlobalLayout, may_wait: bool) -> Lowered {
        let mut notes = Vec::new();
        let source = self.for_vectors.as_ref().filter(|_| plan.lanes > 1).unwrap_or(&self.module);
        let yielding = may_wait.then(|| progress::with_yields(source));
        let source = yielding.as_ref().unwrap_or(source);
        let mut widened = widen::module(source, &self.kernel, plan, target, globals, &mut notes);
        if plan.thorough {
            pass::run("untranspose", &mut widened.bundle.function, untranspose::untranspose);
        }
        let mut module = Module::default();
        let (entry, arena) = regions::wrap(widened.bundle, &self.kernel, plan, widened.arena, &mut notes);
        let entry = widened.tally.iter().fold(entry, |entry, tally| tally.enclose(entry));
        for function in std::iter::once(entry).chain(widened.callees) {
            module.functions.push(function);
        }
        let summed = widened.tally.map(|tally| tally.summed(&source.functions[FuncId::new(0)], &self.kernel));
        Lowered { module, arena, summed, notes, variables: widened.variables }
    }
}
