//! From a program's IR to one kernel's machine code. [`compile_kernel`] lists the passes.

mod lanes;

pub use gantry_analysis::buffer_use::{BufferAccesses, BufferUse, Elements, LaunchValues};
pub use lanes::LaneChoice;

use crate::debug::Tables;
use crate::stack::with_room;
use crate::timing::time;
use gantry_codegen::wide::Declined;
use gantry_codegen::{Cpu, Object};
use gantry_ir::debug::Debugging;
use gantry_ir::{Kernel, Loc, Module, pass};
use gantry_opt::{Effort, Specialisation};
use gantry_sanitize::{Checks, Sanitized};
use gantry_vectorise::{
    ArenaLayout, GlobalLayout, Lowered, Note, Plan, Prepared, Profile, SummedBuffers, Target, Traits,
};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A kernel of a linked module.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub traits: &'a Traits,
    pub globals: &'a GlobalLayout,
    /// If [`instrument`] made the kernel, what it was made from.
    pub uninstrumented: Option<(&'a Module, &'a Kernel)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tier {
    Cranelift,
    Wide,
}

/// What the code is for, and what holds in every launch that runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions {
    pub tier: Tier,
    pub cpu: Cpu,
    /// With the most lanes that are of use. The tuning sets the real count, and what depends on it.
    pub plan: Plan,
    /// Up to this many lanes, every bundle is full.
    pub whole_lanes: u8,
    pub forced_lanes: Option<u8>,
    pub specialisation: Specialisation,
}

impl Assumptions {
    /// Whether the lane count is open, and the code worth timing.
    pub fn may_be_tuned(&self) -> bool {
        self.forced_lanes.is_none() && self.specialisation.effort == Effort::Full
    }

    fn register_bytes(&self) -> u32 {
        self.cpu.wide_register_bytes().filter(|_| self.tier == Tier::Wide).unwrap_or(16)
    }

    fn target(&self) -> Target {
        Target { has_narrow_masks: self.register_bytes() == 64, has_shuffles: self.tier == Tier::Wide }
    }

    fn plan_for(&self, traits: &Traits, Tuning { lanes, streaming }: Tuning) -> Plan {
        let streaming = streaming && self.tier == Tier::Wide;
        let keeps_variables = self.specialisation.debugging == Debugging::Variables && lanes == 1;
        let plan =
            Plan { lanes, streaming, keeps_variables, whole_bundles: lanes <= self.whole_lanes, ..self.plan };
        plan.across_rows().filter(|_| !traits.has_sub_groups).unwrap_or(plan)
    }
}

/// The choices that only timing can settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    pub lanes: u8,
    /// Whether stores bypass the cache.
    pub streaming: bool,
}

/// All that a launch needs. Only the build of Gantry that serialised it can read it back.
#[derive(Serialize, Deserialize)]
pub struct MachineCode {
    pub tuning: Tuning,
    pub arena: ArenaLayout,
    pub summed: Option<SummedBuffers>,
    pub object: Object,
    pub tables: Tables,
}

/// A kernel after each stage.
pub struct Compiled {
    /// Work-item IR.
    pub optimised: Module,
    pub profile: Profile,
    pub lanes: LaneChoice,
    pub plan: Plan,
    /// Work-group IR.
    pub group: Module,
    pub notes: Vec<Note>,
    /// The tier that made the code.
    pub tier: Tier,
    /// Why the wide tier left the kernel to Cranelift, if it did.
    pub declined: Option<Declined>,
    pub code: MachineCode,
}

#[derive(Clone, Debug)]
pub enum CompileError {
    /// A pass broke a rule of the IR, which the verifier names. Only debug builds check.
    InvalidIr(gantry_ir::verify::Error),
    Backend(gantry_codegen::Error),
}

impl fmt::Display for CompileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidIr(problem) => write!(out, "internal error: invalid work-group IR: {problem}"),
            Self::Backend(error) => error.fmt(out),
        }
    }
}

impl std::error::Error for CompileError {}

/// Runs every pass from linked IR to machine code. Without `lanes`, register pressure chooses the count.
pub fn compile_kernel(
    source: Source<'_>,
    assumptions: &Assumptions,
    lanes: Option<u8>,
    streaming: bool,
) -> Result<Compiled, CompileError> {
    let Source { module, kernel, traits, globals, .. } = source;
    let Assumptions { tier, cpu, specialisation, .. } = assumptions;
    with_room(|| {
        // Work-item IR: the scalar passes.
        let prepare = |module| {
            let optimised = time("optimise", || gantry_opt::optimise(module, kernel, specialisation));
            let prepared = Prepared::new(optimised, kernel, specialisation, &assumptions.plan);
            let mut profile = time("choose the lanes", || prepared.profile(&assumptions.plan));
            let in_source = profile.spin_lock.map(|loc| prepared.module().sources.inlining.resolve(loc).0);
            profile.spin_lock = in_source.and_then(|loc| source.confirm_spin_lock(loc, &assumptions.plan));
            (prepared, profile)
        };
        let (prepared, profile) = prepare(module);
        let is_wait_hidden = profile.spin_lock.is_some() && prepared.polls_in_callee();
        let inlined = is_wait_hidden.then(|| gantry_vectorise::with_polls_inlined(module, kernel));
        let (prepared, profile) = inlined.as_ref().map_or((prepared, profile), prepare);

        // The lane count.
        let choice = LaneChoice::new(assumptions, traits, &profile);
        let tuning = Tuning { lanes: lanes.unwrap_or(choice.first), streaming };
        let plan = assumptions.plan_for(traits, tuning);

        // Work-group IR: vectors across work-items, and loops between barriers.
        let Lowered { module: mut group, arena, summed, mut notes, variables } = time("vectorise", || {
            prepared.lower(&plan, assumptions.target(), globals, profile.spin_lock.is_some())
        });
        let inlining = prepared.module().sources.inlining.clone();
        notes.iter_mut().for_each(|note| note.loc = inlining.resolve(note.loc).0);
        group.sources.debug.level = specialisation.debugging;
        if specialisation.debugging == Debugging::Variables {
            for function in group.functions.values_mut() {
                gantry_opt::tidy_in_place(function);
                gantry_vectorise::straighten_lines(function);
            }
        } else {
            time("tidy", || gantry_opt::tidy_module(&mut group, kernel));
        }

        // Code of one lane may still have vectors within a work-item.
        for function in group.functions.values_mut().filter(|_| specialisation.effort == Effort::Full) {
            if plan.lanes == 1 {
                pass::run("prefetch rows", function, gantry_opt::prefetch_rows);
                let bytes = assumptions.register_bytes();
                pass::run("pack", function, |f| gantry_vectorise::vectorise_within_items(f, bytes));
            } else {
                pass::run("lighten masked loops", function, gantry_opt::lighten_masked_loops);
            }
            pass::run("prefetch in loops", function, gantry_opt::prefetch_in_loops);
            gantry_opt::restore_branches(function, plan.lanes == 1);
        }
        if cfg!(debug_assertions) {
            gantry_ir::verify::module(&group).map_err(CompileError::InvalidIr)?;
        }

        // Machine code. Cranelift takes whatever the wide tier declines.
        let wide =
            (*tier == Tier::Wide).then(|| time("wide tier", || gantry_codegen::wide::compile(&group, cpu)));
        let (tier, object, declined) = match wide.transpose() {
            Ok(Some(object)) => (Tier::Wide, object, None),
            skipped => {
                let object = time("Cranelift", || gantry_codegen::cranelift::compile(&group, cpu));
                (Tier::Cranelift, object.map_err(CompileError::Backend)?, skipped.err())
            }
        };
        let tables = Tables { inlining, variables };
        let (optimised, code) =
            (prepared.into_module(), MachineCode { tuning, arena, summed, object, tables });
        Ok(Compiled { optimised, profile, lanes: choice, plan, group, notes, tier, declined, code })
    })
}

/// What a kernel does with its buffers, if that is all that it does.
pub fn buffer_accesses(module: &Module, kernel: &Kernel) -> Option<BufferAccesses> {
    with_room(|| BufferAccesses::new(&gantry_opt::optimise(module, kernel, &Specialisation::default())))
}

/// A module whose one kernel is `kernel` with the sanitizer's checks.
pub fn instrument(module: &Module, kernel: &Kernel, checks: Checks) -> Sanitized {
    let may_diverge = || {
        let quick = Specialisation { effort: Effort::Quick, ..Specialisation::default() };
        !gantry_vectorise::barriers_converge(gantry_opt::optimise(module, kernel, &quick))
    };
    let sanitized =
        with_room(|| time("instrument", || gantry_sanitize::instrument(module, kernel, checks, may_diverge)));
    debug_assert_eq!(gantry_ir::verify::module(&sanitized.module), Ok(()));
    sanitized
}

impl Source<'_> {
    /// The sanitizer's checks look like spin locks, so only the locks of the uninstrumented kernel count.
    fn confirm_spin_lock(&self, suspect: Loc, plan: &Plan) -> Option<Loc> {
        let Some((module, kernel)) = self.uninstrumented else { return Some(suspect) };
        let general = Specialisation::default();
        Prepared::new(gantry_opt::optimise(module, kernel, &general), kernel, &general, plan)
            .profile(plan)
            .spin_lock
    }
}
