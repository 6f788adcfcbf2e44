//! One piece of native code: compiled or read from the disk, and mapped.

use crate::cache;
use crate::debug::{Announcement, announce};
use crate::error::LaunchError;
use crate::kernel::LoadedKernel;
use crate::profile::Counters;
use crate::queue::Task;
use crate::settings::Settings;
use crate::shape::Streaming;
use crate::summary::CodeSummary;
use gantry_codegen::Executable;
use gantry_compiler::native::{Assumptions, Compiled, LaneChoice, MachineCode, Tuning, compile_kernel};
use gantry_ir::timing::time;
use gantry_os::trace;
use gantry_vectorise::{ArenaLayout, SummedBuffers};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Code that takes this long to compile is kept on disk.
const WORTH_CACHING: Duration = Duration::from_millis(40);
/// Smaller kernels never take that long, so the disk is not asked for them.
const MAY_BE_CACHED: u64 = 2000;

/// What the compiler is asked for, beside the assumptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// `None` leaves the count to the compiler.
    pub lanes: Option<u8>,
    pub streaming: bool,
}

impl Recipe {
    pub fn untuned(streaming: Streaming) -> Self {
        Self { lanes: None, streaming: streaming == Streaming::Likely }
    }
}

pub struct Variant {
    pub recipe: Recipe,
    /// Whether the recipe has won trials under the same assumptions before.
    pub follows_verdict: bool,
    pub tuning: Tuning,
    /// It comes first, so that it is dropped while the code is still mapped.
    _announcement: Option<Announcement>,
    pub executable: Executable,
    pub arena: ArenaLayout,
    pub summed: Option<SummedBuffers>,
    pub stack_bytes: u32,
    /// The lane counts worth trying instead.
    pub alternatives: LaneChoice,
    /// Whether scalar code might be faster.
    pub is_irregular: bool,
    /// What compiling it took, in this process or in the one that left it on the disk.
    pub compile_ns: u64,
    /// What it cost this process.
    pub ready_after_ns: u64,
    pub counters: Option<Counters>,
}

/// A variant as the disk cache holds it.
#[derive(Serialize, Deserialize)]
struct StoredVariant {
    code: MachineCode,
    summary: CodeSummary,
    compile_ns: u64,
}

/// A variant that may not have been made yet.
pub type Compilation = Arc<Task<Result<Arc<Variant>, LaunchError>>>;

/// Compiles, and writes the stages to the folder of `GANTRY_DUMP`.
pub fn compile(
    kernel: &LoadedKernel,
    assumptions: &Assumptions,
    Recipe { lanes, streaming }: Recipe,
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
    pub fn make(
        kernel: &LoadedKernel,
        assumptions: &Assumptions,
        recipe: Recipe,
        follows_verdict: bool,
    ) -> Result<Arc<Self>, LaunchError> {
        let (_span, start) = (trace::span("native code", &kernel.info().name), Instant::now());
        let entry = kernel.cache().filter(|_| kernel.traits().size >= MAY_BE_CACHED).map(|cache| {
            let purpose = format!("native code {} {assumptions:?} {recipe:?}", kernel.index);
            (cache, cache::Key::new(&[kernel.fingerprint().as_bytes(), purpose.as_bytes()]))
        });
        let cached = entry.and_then(|(cache, key)| postcard::from_bytes(&cache.load(&key).ok()?).ok());
        let is_from_cache = cached.is_some();
        let StoredVariant {
            code: MachineCode { tuning, arena, summed, object, tables },
            summary,
            compile_ns,
        } = match cached {
            Some(stored) => stored,
            None => {
                let compiled = compile(kernel, assumptions, recipe)?;
                let (summary, took) = (CodeSummary::of(&compiled), start.elapsed());
                let made = StoredVariant { code: compiled.code, summary, compile_ns: took.as_nanos() as u64 };
                if let Some((cache, key)) = entry.filter(|_| took >= WORTH_CACHING)
                    && let Ok(bytes) = postcard::to_stdvec(&made)
                {
                    let _ = cache.store(&key, &bytes);
                }
                made
            }
        };
        let executable =
            time("load", || Executable::load(&object, &kernel.info().name)).map_err(LaunchError::Load)?;
        let (stack_bytes, is_mapped) = (object.stack_bytes, !object.functions.is_empty());
        let _announcement = is_mapped.then(|| announce(kernel, &executable, object, tables));
        let ready_after_ns = start.elapsed().as_nanos() as u64;
        let may_be_scalar = !kernel.traits().has_sub_groups && assumptions.may_be_tuned();
        Ok(Arc::new(Self {
            recipe,
            follows_verdict,
            tuning,
            _announcement,
            executable,
            arena,
            summed,
            stack_bytes,
            alternatives: summary.lane_choice,
            is_irregular: may_be_scalar && summary.is_irregular(),
            compile_ns,
            ready_after_ns,
            counters: Counters::open(kernel, summary, ready_after_ns, is_from_cache),
        }))
    }

    pub fn as_compilation(self: &Arc<Self>) -> Compilation {
        let variant = self.clone();
        Task::done(move || Ok(variant.clone()))
    }
}
