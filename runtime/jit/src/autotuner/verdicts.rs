//! What trials have shown of one kernel, in this process and in earlier ones.

use crate::cache::{Cache, Key};
use crate::kernel::{LoadedKernel, get_or_race};
use crate::shape::Streaming;
use crate::variant::Recipe;
use gantry_compiler::native::Assumptions;
use gantry_os::sync::CacheLock;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// The oldest verdicts make room beyond this.
const MOST_VERDICTS: usize = 32;

type Digest = [u8; blake3::OUT_LEN];

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Verdict {
    /// Of the kernel's module and its index there.
    kernel: Digest,
    /// Of the assumptions, and the size of the buffers.
    conditions: Digest,
    /// The most lanes that its launches could fill.
    most_lanes: u8,
    recipe: Recipe,
}

pub struct Verdicts {
    kernel: Arc<LoadedKernel>,
    stored: OnceLock<Vec<Verdict>>,
    /// Those of this process, the latest first.
    own: CacheLock<Vec<Verdict>>,
}

fn digest(text: String) -> Digest {
    blake3::hash(text.as_bytes()).into()
}

fn conditions(assumptions: &Assumptions, streaming: Streaming) -> Digest {
    digest(format!("{assumptions:?} {streaming:?}"))
}

impl Verdicts {
    pub fn new(kernel: &Arc<LoadedKernel>) -> Arc<Self> {
        Arc::new(Self { kernel: kernel.clone(), stored: OnceLock::new(), own: CacheLock::default() })
    }

    /// The recipe to begin with, and whether it won under these very conditions.
    ///
    /// What makes vectors lose to scalar code lies in the kernel, so that verdict carries over to other conditions,
    /// unless they fill more lanes.
    pub fn recipe(&self, assumptions: &Assumptions, streaming: Streaming) -> (Recipe, bool) {
        let stored = get_or_race(&self.stored, || self.read());
        let mut known = [&self.own.lock()[..], stored].concat();
        let untuned = Recipe::untuned(streaming);
        if known.is_empty() {
            return (untuned, false);
        }
        let (kernel, conditions) = (self.kernel_digest(), conditions(assumptions, streaming));
        known.retain(|verdict| verdict.kernel == kernel);
        if let Some(exact) = known.iter().find(|verdict| verdict.conditions == conditions) {
            return (exact.recipe, true);
        }
        let latest = known.iter().find(|verdict| verdict.most_lanes >= assumptions.plan.lanes);
        let lanes = latest.and_then(|latest| latest.recipe.lanes).filter(|&lanes| lanes == 1);
        (Recipe { lanes, ..untuned }, false)
    }

    pub fn save(&self, assumptions: &Assumptions, streaming: Streaming, recipe: Recipe) {
        let verdict = Verdict {
            kernel: self.kernel_digest(),
            conditions: conditions(assumptions, streaming),
            most_lanes: assumptions.plan.lanes,
            recipe,
        };
        let add_to = |list: &mut Vec<Verdict>| {
            list.retain(|old| (old.kernel, old.conditions) != (verdict.kernel, verdict.conditions));
            list.insert(0, verdict);
            list.truncate(MOST_VERDICTS);
        };
        add_to(&mut self.own.lock());
        // Other processes may have added theirs since the entry was read.
        let mut stored = self.read();
        add_to(&mut stored);
        if let Some((cache, key)) = self.entry()
            && let Ok(bytes) = postcard::to_stdvec(&stored)
        {
            let _ = cache.store(&key, &bytes);
        }
    }

    fn kernel_digest(&self) -> Digest {
        digest(format!("{} {}", self.kernel.fingerprint(), self.kernel.index))
    }

    /// Kernels that look alike share an entry, so that a first launch finds none without hashing its program.
    fn entry(&self) -> Option<(&Cache, Key)> {
        let likeness = format!("verdicts {} {:?}", self.kernel.info().name, self.kernel.traits());
        Some((self.kernel.cache()?, Key::new(&[likeness.as_bytes()])))
    }

    fn read(&self) -> Vec<Verdict> {
        let bytes = self.entry().and_then(|(cache, key)| cache.load(&key).ok());
        bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
    }
}
