//! One piece of native code: compiled or read from the disk, and mapped.

use crate::cache::{self, Cache};
use crate::error::LaunchError;
use crate::kernel::LoadedKernel;
use crate::queue::Task;
use crate::settings::Settings;
use gantry_codegen::Executable;
use gantry_compiler::native::{Assumptions, Compiled, LaneChoice, MachineCode, Tuning, compile_kernel};
use gantry_ir::timing::time;
use gantry_os::trace;
use gantry_vectorise::ArenaLayout;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Code that takes this long to compile is kept on disk.
const WORTH_CACHING: Duration = Duration::from_millis(40);
/// Smaller kernels never take that long, so the disk is not asked for them.
const MAY_BE_CACHED: u64 = 2000;

pub struct Variant {
    pub tuning: Tuning,
    pub executable: Executable,
    pub arena: ArenaLayout,
    pub stack_bytes: u32,
    /// The lane counts worth trying instead. Code from the disk comes without them, and is not tuned.
    pub alternatives: Option<LaneChoice>,
    pub compile_ns: u64,
}

/// A variant that may not have been made yet.
pub type Compilation = Arc<Task<Result<Arc<Variant>, LaunchError>>>;

/// The first code for some assumptions.
pub fn first(kernel: &Arc<LoadedKernel>, assumptions: &Assumptions, streaming: bool) -> Compilation {
    // The environment is read here, since the application may be changing it when a background thread runs.
    let cache = (kernel.traits().size >= MAY_BE_CACHED).then(Cache::of_user).flatten();
    let (kernel, assumptions) = (kernel.clone(), assumptions.clone());
    Task::new(move || Variant::make(&kernel, &assumptions, None, streaming, cache.as_ref()))
}

/// Code for the autotuner to try.
pub fn tuned(kernel: &Arc<LoadedKernel>, assumptions: &Assumptions, tuning: Tuning) -> Compilation {
    let (kernel, assumptions) = (kernel.clone(), assumptions.clone());
    Task::new(move || Variant::make(&kernel, &assumptions, Some(tuning.lanes), tuning.streaming, None))
}

/// Compiles, and writes the stages to the folder of `GANTRY_DUMP`.
pub fn compile(
    kernel: &LoadedKernel,
    assumptions: &Assumptions,
    lanes: Option<u8>,
    streaming: bool,
) -> Result<Compiled, LaunchError> {
    let compiled =
        compile_kernel(kernel.source(), assumptions, lanes, streaming).map_err(LaunchError::Compile)?;
    if let Some(folder) = &Settings::get().dump {
        let name = format!("{}.{:?}.{}", kernel.info().name, compiled.tier, compiled.plan.lanes);
        let (item, group) = (compiled.optimised.to_string(), compiled.group.to_string());
        for (ending, contents) in [
            ("item.ir", item.as_bytes()),
            ("group.ir", group.as_bytes()),
            ("bin", &compiled.code.object.code),
        ] {
            // A dump is an aid, and never a reason for a launch to fail.
            let _ = std::fs::write(folder.join(format!("{name}.{ending}")), contents);
        }
    }
    Ok(compiled)
}

impl Variant {
    fn make(
        kernel: &LoadedKernel,
        assumptions: &Assumptions,
        lanes: Option<u8>,
        streaming: bool,
        cache: Option<&Cache>,
    ) -> Result<Arc<Self>, LaunchError> {
        let (_span, start) = (trace::span("native code", &kernel.info().name), Instant::now());
        let entry = cache.map(|cache| {
            let purpose = format!("native code {} {assumptions:?} {lanes:?} {streaming}", kernel.index);
            (cache, cache::Key::new(&[kernel.fingerprint().as_bytes(), purpose.as_bytes()]))
        });
        let cached = entry.and_then(|(cache, key)| postcard::from_bytes(&cache.load(&key).ok()?).ok());
        let (MachineCode { tuning, arena, object }, alternatives) = match cached {
            Some(code) => (code, None),
            None => {
                let Compiled { code, lanes, .. } = compile(kernel, assumptions, lanes, streaming)?;
                if let Some((cache, key)) = entry.filter(|_| start.elapsed() >= WORTH_CACHING)
                    && let Ok(bytes) = postcard::to_stdvec(&code)
                {
                    let _ = cache.store(&key, &bytes);
                }
                (code, Some(lanes))
            }
        };
        let executable =
            time("load", || Executable::load(&object, &kernel.info().name)).map_err(LaunchError::Load)?;
        let (stack_bytes, compile_ns) = (object.stack_bytes, start.elapsed().as_nanos() as u64);
        Ok(Arc::new(Self { tuning, executable, arena, stack_bytes, alternatives, compile_ns }))
    }
}
