//! The second half of the pipeline: from a program's IR to one kernel's native code.

use super::geometry::Geometry;
use super::lanes::LaneChoice;
use super::placement::Placement;
use super::policy::{Key, Streaming};
use super::settings::Settings;
use super::{KernelCode, LaunchError, Request, Tier};
use crate::cache;
use crate::stack::with_room;
use crate::timing::time;
use gantry_codegen::{Executable, Object};
use gantry_ir::{LaunchHeader, Module};
use gantry_opt::group::{ArenaLayout, Lowered, Note, Plan, Prepared, Profile};
use std::time::{Duration, Instant};

/// Code that takes this long to compile is kept on disk.
const WORTH_CACHING: Duration = Duration::from_millis(40);
/// Smaller kernels never take that long, so the disk is not asked for them.
const MAY_BE_CACHED: u64 = 2000;

/// The choices that can be tuned by timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    pub lanes: u8,
    pub streaming: bool,
}

pub struct Variant {
    pub tuning: Tuning,
    pub executable: Executable,
    pub arena: ArenaLayout,
    pub stack_bytes: u32,
}

/// One launch's code after each stage.
pub struct Stages {
    pub optimised: Module,
    pub profile: Profile,
    pub plan: Plan,
    pub group: Module,
    pub notes: Vec<Note>,
    /// The tier that made `object`, which is Cranelift if the wide tier declined.
    pub tier: Tier,
    pub object: Object,
    /// What `group` is run with, apart from the addresses in the header.
    pub header: LaunchHeader,
    pub arguments: Vec<u8>,
}

/// A kernel optimised under a site's assumptions, from which code for any tuning can be made.
pub struct Optimised {
    prepared: Prepared,
    profile: Profile,
    pub lanes: LaneChoice,
}

impl Optimised {
    pub fn new(kernel: &KernelCode, key: &Key) -> Self {
        with_room(|| {
            let module = time("optimise", || {
                gantry_opt::optimise(kernel.module(), kernel.info(), &key.specialisation)
            });
            let prepared = Prepared::new(module, kernel.info(), &key.plan);
            let mut profile = time("choose the lanes", || prepared.profile(&key.plan));
            profile.spin_lock = profile.spin_lock.and_then(|loc| kernel.confirm_spin_lock(loc, &key.plan));
            Self { lanes: LaneChoice::new(key, kernel.traits(), &profile), prepared, profile }
        })
    }

    pub fn first_tuning(&self, streaming: Streaming) -> Tuning {
        Tuning { lanes: self.lanes.first, streaming: streaming == Streaming::Likely }
    }

    fn emit(
        &self,
        kernel: &KernelCode,
        key: &Key,
        tuning: Tuning,
    ) -> Result<(Lowered, Tier, Object), LaunchError> {
        with_room(|| {
            let plan = plan_for(key, tuning);
            let mut lowered =
                time("vectorise", || self.prepared.lower(&plan, &kernel.program.globals.layout));
            time("tidy", || gantry_opt::tidy_module(&mut lowered.module, kernel.info()));
            if plan.lanes == 1 && key.specialisation.effort == gantry_opt::Effort::Full {
                let register_bytes = key.cpu.wide_register_bytes().filter(|_| key.tier == Tier::Wide);
                let pack = |function| gantry_opt::pack(function, register_bytes.unwrap_or(16));
                time("pack", || lowered.module.functions.values_mut().for_each(pack));
                time("prefetch", || lowered.module.functions.values_mut().for_each(gantry_opt::prefetch));
            }
            if cfg!(debug_assertions) {
                gantry_ir::verify::module(&lowered.module).map_err(LaunchError)?;
            }
            let wide = (key.tier == Tier::Wide)
                .then(|| time("wide tier", || gantry_codegen::wide::compile(&lowered.module, &key.cpu)));
            let (tier, object) = match wide {
                Some(Ok(object)) => (Tier::Wide, object),
                _ => {
                    let object =
                        time("Cranelift", || gantry_codegen::cranelift::compile(&lowered.module, &key.cpu));
                    (Tier::Cranelift, object.map_err(|error| LaunchError(error.0))?)
                }
            };
            self.dump(&format!("{}.{tier:?}.{}", kernel.info().name, tuning.lanes), &lowered.module, &object);
            Ok((lowered, tier, object))
        })
    }

    fn dump(&self, name: &str, group: &Module, object: &Object) {
        let Some(folder) = &Settings::get().dump else { return };
        let (item, group) = (self.prepared.module().to_string(), group.to_string());
        for (ending, contents) in
            [("item.ir", item.as_bytes()), ("group.ir", group.as_bytes()), ("bin", &object.code)]
        {
            // A dump is an aid, and never a reason for a launch to fail.
            let _ = std::fs::write(folder.join(format!("{name}.{ending}")), contents);
        }
    }

    pub fn compile(&self, kernel: &KernelCode, key: &Key, tuning: Tuning) -> Result<Variant, LaunchError> {
        let (lowered, _, object) = self.emit(kernel, key, tuning)?;
        Variant::load(kernel, tuning, lowered.arena, &object)
    }
}

fn plan_for(key: &Key, Tuning { lanes, streaming }: Tuning) -> Plan {
    Plan {
        lanes,
        streaming: streaming && key.tier == Tier::Wide,
        whole_bundles: lanes <= key.whole_lanes,
        ..key.plan
    }
}

impl Variant {
    fn load(
        kernel: &KernelCode,
        tuning: Tuning,
        arena: ArenaLayout,
        object: &Object,
    ) -> Result<Self, LaunchError> {
        let executable = time("load", || Executable::load(object, &kernel.info().name))
            .map_err(|error| LaunchError(error.0))?;
        Ok(Self { tuning, executable, arena, stack_bytes: object.stack_bytes })
    }

    /// The first code of a site, and what tuning needs to make more. Code from the disk comes without that.
    pub fn first(
        kernel: &KernelCode,
        key: &Key,
        streaming: Streaming,
    ) -> Result<(Self, Option<Optimised>), LaunchError> {
        let entry = (kernel.traits().size >= MAY_BE_CACHED).then(|| cache_key(kernel, key, streaming));
        let cached = entry.as_ref().and_then(cache::load);
        if let Some((lanes, streaming, arena, object)) =
            cached.and_then(|bytes| postcard::from_bytes(&bytes).ok())
        {
            return Ok((Self::load(kernel, Tuning { lanes, streaming }, arena, &object)?, None));
        }
        let start = Instant::now();
        let optimised = Optimised::new(kernel, key);
        let tuning = optimised.first_tuning(streaming);
        let (Lowered { arena, .. }, _, object) = optimised.emit(kernel, key, tuning)?;
        if let Some(entry) = entry.filter(|_| start.elapsed() >= WORTH_CACHING)
            && let Ok(bytes) = postcard::to_stdvec(&(tuning.lanes, tuning.streaming, arena, &object))
        {
            cache::store(&entry, &bytes);
        }
        Ok((Self::load(kernel, tuning, arena, &object)?, Some(optimised)))
    }
}

fn cache_key(kernel: &KernelCode, key: &Key, streaming: Streaming) -> cache::Key {
    let module = kernel.module();
    let hash = || {
        blake3::hash(
            &postcard::to_stdvec(&(&module.functions, &module.globals, &module.kernels)).unwrap_or_default(),
        )
    };
    let fingerprint = kernel.program.fingerprint.get_or_init(hash);
    let assumptions = format!("native code {} {key:?} {streaming:?}", kernel.index);
    cache::Key::new(&[fingerprint.as_bytes(), assumptions.as_bytes()])
}

pub fn stages(
    kernel: &KernelCode,
    key: &Key,
    streaming: Streaming,
    geometry: &Geometry,
    request: &Request,
) -> Result<Stages, LaunchError> {
    let optimised = Optimised::new(kernel, key);
    let tuning = optimised.first_tuning(streaming);
    let (Lowered { module: group, notes, arena }, tier, object) = optimised.emit(kernel, key, tuning)?;
    let placement = Placement::new(kernel, geometry, tuning.lanes, arena, request.arguments)?;
    let Optimised { prepared, profile, .. } = optimised;
    Ok(Stages {
        optimised: prepared.module().clone(),
        profile,
        plan: plan_for(key, tuning),
        group,
        notes,
        tier,
        object,
        header: placement.header(&request.range, geometry),
        arguments: placement.arguments.to_vec(),
    })
}
