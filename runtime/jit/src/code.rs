//! A kernel's specialisations, and the one that a launch takes.
//!
//! The policy names the code that a launch should have. If that is not ready, a short launch runs more general
//! code while the compile queue makes it. Any other launch makes it, or waits for the thread that is doing so.
//! The kernel's lock is held only to choose, and a request like the previous one skips even that.

use crate::autotuner::Verdicts;
use crate::cache::Cache;
use crate::error::LaunchError;
use crate::geometry::{self, Geometry};
use crate::globals::Globals;
use crate::kernel::{LoadedKernel, get_or_race};
use crate::launch::Launch;
use crate::placement::Placement;
use crate::policy::{Demand, History};
use crate::request::{BufferExtent, NdRange, Overrides, Request};
use crate::route::{Route, Specialiser};
use crate::sanitize::{self, InstrumentedKernel, SanitizerState};
use crate::shape::LaunchShape;
use crate::specialisation::Specialisation;
use crate::variant::{self, Recipe};
use gantry_compiler::Program;
use gantry_compiler::native::{BufferUse, Compiled, LaunchValues};
use gantry_ir::timing::time;
use gantry_ir::{Kernel, LaunchHeader, Module};
use gantry_os::sync::CacheLock;
use std::sync::{Arc, OnceLock, Weak};

/// Allocates the variables of an executable, and gives its kernels in order. Other programs have none.
pub fn load(program: &Program) -> Result<Vec<Arc<KernelCode>>, LaunchError> {
    load_with(program, Cache::of_user())
}

/// As `load`, with another disk cache than the user's, or none.
pub fn load_with(program: &Program, cache: Option<Cache>) -> Result<Vec<Arc<KernelCode>>, LaunchError> {
    let Some(module) = program.linked_module() else { return Ok(Vec::new()) };
    let kernels = time("place the variables", || LoadedKernel::all_of(module, cache))?;
    Ok(kernels.into_iter().map(KernelCode::new).collect())
}

/// One kernel of a built program, and the native code made for it so far.
pub struct KernelCode {
    kernel: Arc<LoadedKernel>,
    itself: Weak<Self>,
    verdicts: Arc<Verdicts>,
    state: CacheLock<KernelState>,
    sanitized: OnceLock<(Arc<InstrumentedKernel>, Arc<Self>)>,
}

#[derive(Default)]
struct KernelState {
    history: History,
    /// The policy bounds their number, so none is ever evicted.
    specialisations: Vec<Arc<Specialisation>>,
    latest: Option<Arc<Route>>,
}

/// One launch's code after each stage.
pub struct Stages {
    pub compiled: Compiled,
    /// What the work-group IR is run with, apart from the addresses in the header.
    pub header: LaunchHeader,
    pub arguments: Vec<u8>,
}

impl KernelCode {
    fn new(kernel: Arc<LoadedKernel>) -> Arc<Self> {
        let (verdicts, state, sanitized) = (Verdicts::new(&kernel), CacheLock::default(), OnceLock::new());
        Arc::new_cyclic(|itself| Self { kernel, itself: itself.clone(), verdicts, state, sanitized })
    }

    pub fn module(&self) -> &Module {
        self.kernel.module()
    }

    pub fn info(&self) -> &Kernel {
        self.kernel.info()
    }

    /// Where each argument goes in the argument block.
    pub fn argument_offsets(&self) -> &[u32] {
        &self.kernel.offsets
    }

    /// See [`Kernel::size_offsets`].
    pub fn size_offsets(&self) -> &[Option<u32>] {
        &self.kernel.size_offsets
    }

    pub fn argument_block_size(&self) -> u32 {
        self.kernel.block_size
    }

    /// The bytes of the local variables that the kernel declares.
    pub fn local_memory_size(&self) -> u64 {
        self.kernel.traits().local_bytes
    }

    /// The bytes of one work-item's private arrays and structs.
    pub fn private_memory_size(&self) -> u64 {
        self.kernel.traits().private_bytes
    }

    pub fn has_loops(&self) -> bool {
        self.kernel.traits().has_loops
    }

    /// What a launch does with its buffers, if that is known and is all that it does. The sanitizer's reports count as more.
    pub fn buffer_uses(&self, request: &Request) -> Option<Vec<BufferUse>> {
        let NdRange { offset, global, local, .. } = request.range;
        let accesses = (!is_sanitized(request)).then(|| self.kernel.buffer_accesses())??;
        Some(accesses.in_launch(&LaunchValues { arguments: request.arguments, offset, global, local }))
    }

    /// The group size that a range without one gets.
    pub fn suggested_local_size(&self, range: &NdRange, threads: usize) -> [u64; 3] {
        geometry::suggested_local_size(self.info(), self.kernel.traits(), range, threads)
    }

    /// For how many sets of assumptions the kernel has asked for code.
    pub fn specialisation_count(&self) -> usize {
        self.state.lock().specialisations.len()
    }

    /// Chooses the code for this request, and compiles it if none will do.
    pub fn prepare(&self, request: &Request) -> Result<Launch, LaunchError> {
        self.prepare_with(request, None)
    }

    /// As `prepare`, on another copy of the program's variables. It must have been made from `module()`.
    pub fn prepare_with(
        &self,
        request: &Request,
        variables: Option<&Arc<Globals>>,
    ) -> Result<Launch, LaunchError> {
        if is_sanitized(request) {
            return self.prepare_sanitized(request, variables);
        }
        let route = self.route(LaunchShape::of(request), request.arguments);
        if let Some(better) = &route.awaited {
            better.first.start();
        }
        if let Err(error) = route.specialisation.first.wait() {
            self.forget(&route);
            return Err(error.clone());
        }
        Launch::new(route, request.arguments, variables.cloned())
    }

    /// As `prepare_with`, for a request like the previous one. It never waits for the compiler, so it may be called
    /// under a lock. `None` leaves the request to `prepare_with`.
    #[inline]
    pub fn prepare_again(&self, request: &Request, variables: Option<&Arc<Globals>>) -> Option<Launch> {
        if is_sanitized(request) {
            return None;
        }
        let shape = LaunchShape::of(request);
        let is_usable = |route: &&Arc<Route>| {
            route.awaited.is_none()
                && route.specialisation.ready().is_some()
                && route.serves(&shape, request.arguments)
        };
        let route = self.state.lock().latest.as_ref().filter(is_usable)?.clone();
        Launch::new(route, request.arguments, variables.cloned()).ok()
    }

    fn route(&self, shape: LaunchShape, arguments: &[u8]) -> Arc<Route> {
        // The first call analyses the kernel, which is not to be done under the lock.
        let traits = self.kernel.traits();
        let state = &mut *self.state.lock();
        if let Some(route) = state.latest.as_ref().filter(|route| route.serves(&shape, arguments)) {
            return route.clone();
        }
        let geometry = Geometry::new(self.info(), traits, &shape);
        let demand = Demand { kernel: &self.kernel, shape: &shape, geometry: &geometry, arguments };
        let wanted = self.wanted(state, &demand);
        let (specialisation, awaited) = match state.stand_in(&wanted, &demand) {
            Some(general) => (general, Some(wanted)),
            None => (wanted, None),
        };
        let route = Route { code: self.itself.clone(), shape, geometry, specialisation, awaited };
        state.latest.insert(Arc::new(route)).clone()
    }

    /// The specialisation that the policy names for a launch. Its code may not have been made.
    fn wanted(&self, state: &mut KernelState, demand: &Demand) -> Arc<Specialisation> {
        let usage: Vec<_> = state.specialisations.iter().map(|known| known.usage()).collect();
        let key = state.history.key(demand, &usage);
        if let Some(known) = state.specialisations.iter().find(|known| known.key == key) {
            return known.clone();
        }
        let added = Specialisation::new(&self.kernel, &self.verdicts, key, demand.shape.streaming);
        state.specialisations.push(added.clone());
        added
    }

    /// Lets the next launch try again, as what failed may be only a lack of memory.
    fn forget(&self, failed: &Route) {
        let mut state = self.state.lock();
        state.specialisations.retain(|known| !Arc::ptr_eq(known, &failed.specialisation));
        state.latest = None;
    }

    fn prepare_sanitized(
        &self,
        request: &Request,
        copy: Option<&Arc<Globals>>,
    ) -> Result<Launch, LaunchError> {
        let (instrumented, code) = get_or_race(&self.sanitized, || {
            let instrumented = InstrumentedKernel::new(&self.kernel);
            let code = Self::new(instrumented.kernel.clone());
            (Arc::new(instrumented), code)
        });
        let globals = copy.unwrap_or(self.kernel.globals());
        let variables =
            BufferExtent { address: globals.address(), size: globals.layout.size, read_only: false };
        let (sanitizer, arguments) =
            SanitizerState::new(instrumented.clone(), &self.kernel, request, variables);
        let overrides = Overrides { sanitize: Some(false), ..request.overrides };
        let request = Request { arguments: &arguments, overrides, ..*request };
        Ok(code.prepare_with(&request, copy)?.with_sanitizer(sanitizer))
    }

    /// Compiles the kernel as its first launch with this request would, and keeps each stage.
    pub fn stages(&self, request: &Request) -> Result<Stages, LaunchError> {
        self.stages_after(History::default(), request)
    }

    /// Like `stages`, for a kernel that has proved hot under changing arguments.
    pub fn stages_when_hot(&self, request: &Request) -> Result<Stages, LaunchError> {
        self.stages_after(History::hot_and_changing(&self.kernel), request)
    }

    fn stages_after(&self, mut history: History, request: &Request) -> Result<Stages, LaunchError> {
        let (kernel, shape, arguments) = (&*self.kernel, LaunchShape::of(request), request.arguments);
        let geometry = Geometry::new(kernel.info(), kernel.traits(), &shape);
        let key = history.key(&Demand { kernel, shape: &shape, geometry: &geometry, arguments }, &[]);
        let compiled = variant::compile(kernel, &key.assumptions, Recipe::untuned(shape.streaming))?;
        let placement =
            Placement::new(kernel, &geometry, compiled.plan.lanes, compiled.code.arena, arguments)?;
        let header = placement.header(&request.range, &geometry);
        Ok(Stages { compiled, header, arguments: placement.arguments.to_vec() })
    }
}

impl Specialiser for KernelCode {
    fn hot_specialisation(&self, route: &Route, arguments: &[u8]) -> Arc<Specialisation> {
        let state = &mut *self.state.lock();
        state.history.mark_hot();
        state.latest = None;
        self.wanted(
            state,
            &Demand { kernel: &self.kernel, shape: &route.shape, geometry: &route.geometry, arguments },
        )
    }
}

fn is_sanitized(request: &Request) -> bool {
    request.overrides.sanitize.unwrap_or_else(sanitize::is_enabled)
}

impl KernelState {
    /// The best code that can run a launch now, if `wanted` is still to be made.
    fn stand_in(&self, wanted: &Specialisation, demand: &Demand) -> Option<Arc<Specialisation>> {
        if wanted.first.get().is_some() {
            return None;
        }
        let find = |key| self.specialisations.iter().find(|known| known.key == key);
        let mut general = self.history.stand_ins(demand).filter_map(find);
        // A loop can make a launch as long as it likes, so only the timing of the launch before it is a guide.
        let is_predictable = |known: &Arc<Specialisation>| {
            let ran_last =
                |route: &Route| route.shape == *demand.shape && Arc::ptr_eq(&route.specialisation, known);
            !demand.kernel.traits().has_loops || self.latest.as_deref().is_some_and(ran_last)
        };
        general.find(|known| is_predictable(known) && known.can_stand_in(&demand.shape.range)).cloned()
    }
}
