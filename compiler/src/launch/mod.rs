//! Turns a kernel and a request to run it into native code and units of work.
//!
//! [`geometry`] cuts the range into tiles, [`policy`] says what the code may assume, and a [`site`] holds the
//! code for one such set of assumptions. A request like the previous one skips all three.

mod geometry;
mod globals;
mod lanes;
mod placement;
mod policy;
mod request;
mod run;
mod sanitized;
mod settings;
mod site;
mod tuning;
mod variant;

pub use globals::Globals;
pub use request::{BufferExtent, LaunchError, NdRange, Overrides, Request, Tier};
pub use run::Launch;
pub use variant::Stages;

use crate::sanitize::{self, Twin};
use gantry_ir::{Kernel, Module};
use gantry_opt::group::Traits;
use geometry::Geometry;
use parking_lot::Mutex;
use policy::{Circumstances, History};
use site::Site;
use std::sync::{Arc, OnceLock};

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u64 = gantry_kernel_lib::MAX_GROUP_SIZE as u64;
/// The alignment that an arena needs.
pub const ARENA_ALIGN: usize = 4096;
/// The sets of assumptions whose code a kernel keeps. The one unused for longest makes room.
const MOST_SITES: usize = 16;

/// What the kernels of a program share.
struct Loaded {
    module: Module,
    globals: Arc<Globals>,
    /// Identifies the module in the disk cache.
    fingerprint: OnceLock<blake3::Hash>,
    /// For the sanitizer's twin of a kernel, that kernel's program and index.
    original: Option<(Arc<Loaded>, usize)>,
}

/// Allocates the variables of a linked module, and gives its kernels in order.
pub fn kernels(module: Module) -> Result<Vec<Arc<KernelCode>>, LaunchError> {
    let globals = Arc::new(Globals::new(&module)?);
    let program = Arc::new(Loaded { globals, module, fingerprint: OnceLock::new(), original: None });
    Ok((0..program.module.kernels.len()).map(|index| KernelCode::new(program.clone(), index)).collect())
}

/// One kernel of a built program, and the native code made for it so far.
pub struct KernelCode {
    program: Arc<Loaded>,
    index: usize,
    offsets: Vec<u32>,
    block_size: u32,
    traits: OnceLock<Traits>,
    state: Mutex<State>,
    twin: OnceLock<Arc<Twin>>,
}

#[derive(Default)]
struct State {
    history: History,
    /// The most recently used comes last.
    sites: Vec<Arc<Site>>,
    latest: Option<Arc<Route>>,
}

/// How one kind of request is run.
struct Route {
    circumstances: Circumstances,
    geometry: Geometry,
    site: Arc<Site>,
}

impl KernelCode {
    fn new(program: Arc<Loaded>, index: usize) -> Arc<Self> {
        let (offsets, block_size) = program.module.kernels[index].argument_layout();
        let (traits, state, twin) = Default::default();
        Arc::new(Self { program, index, offsets, block_size, traits, state, twin })
    }

    pub fn module(&self) -> &Module {
        &self.program.module
    }

    pub fn info(&self) -> &Kernel {
        &self.module().kernels[self.index]
    }

    fn traits(&self) -> &Traits {
        self.traits.get_or_init(|| Traits::new(self.module(), self.info()))
    }

    /// Where each argument goes in the argument block.
    pub fn argument_offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn argument_block_size(&self) -> u32 {
        self.block_size
    }

    /// The bytes of the local variables that the kernel declares.
    pub fn local_memory_size(&self) -> u64 {
        self.traits().local_bytes
    }

    /// The bytes of one work-item's private arrays and structs.
    pub fn private_memory_size(&self) -> u64 {
        self.traits().private_bytes
    }

    /// The group size that a range without one gets.
    pub fn suggested_local_size(&self, range: &NdRange, threads: usize) -> [u64; 3] {
        geometry::suggested_local_size(self.info(), self.traits(), range, threads)
    }

    /// Compiles the kernel for this request, unless it has been already.
    pub fn prepare(self: &Arc<Self>, request: &Request) -> Result<Launch, LaunchError> {
        self.prepare_with(request, None)
    }

    /// As `prepare`, on another copy of the program's variables. It must have been made from `module()`.
    pub fn prepare_with(
        self: &Arc<Self>,
        request: &Request,
        variables: Option<&Arc<Globals>>,
    ) -> Result<Launch, LaunchError> {
        if request.overrides.sanitize.unwrap_or_else(sanitize::is_enabled) {
            return self.prepare_sanitized(request, variables);
        }
        let circumstances = Circumstances::of(request);
        let mut state = self.state.lock();
        let fits = |route: &&Arc<Route>| {
            route.circumstances == circumstances
                && route.site.suits(request.arguments)
                && !route.site.is_outgrown()
        };
        let route = match state.latest.as_ref().filter(fits) {
            Some(route) => route.clone(),
            None => self.reroute(&mut state, circumstances, request.arguments)?,
        };
        drop(state);
        let choice = route.site.choose(self, &route.circumstances);
        Launch::new(self.clone(), route, choice, request.arguments, variables.cloned())
    }

    fn reroute(
        &self,
        state: &mut State,
        circumstances: Circumstances,
        arguments: &[u8],
    ) -> Result<Arc<Route>, LaunchError> {
        let geometry = Geometry::new(self.info(), self.traits(), &circumstances);
        let key = state.history.key(self, &state.sites, &circumstances, &geometry, arguments);
        let site = match state.sites.iter().position(|site| site.key == key) {
            Some(position) => state.sites.remove(position),
            None => Arc::new(Site::new(self, key, circumstances.streaming)?),
        };
        if state.sites.len() == MOST_SITES {
            state.sites.remove(0);
        }
        state.sites.push(site.clone());
        Ok(state.latest.insert(Arc::new(Route { circumstances, geometry, site })).clone())
    }

    /// Compiles the kernel as its first launch with this request would, and keeps each stage.
    pub fn stages(&self, request: &Request) -> Result<Stages, LaunchError> {
        self.stages_after(History::default(), request)
    }

    /// Like `stages`, for a kernel that has proved hot under changing arguments.
    pub fn stages_when_hot(&self, request: &Request) -> Result<Stages, LaunchError> {
        self.stages_after(History::hot_and_changing(self), request)
    }

    fn stages_after(&self, mut history: History, request: &Request) -> Result<Stages, LaunchError> {
        let circumstances = Circumstances::of(request);
        let geometry = Geometry::new(self.info(), self.traits(), &circumstances);
        let key = history.key(self, &[], &circumstances, &geometry, request.arguments);
        variant::stages(self, &key, circumstances.streaming, &geometry, request)
    }
}
