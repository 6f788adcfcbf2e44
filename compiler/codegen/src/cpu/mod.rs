//! The instruction sets that generated code may use.

#[cfg(target_arch = "x86_64")]
mod model;

use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// An extension of the instruction set, or something that a CPU does quickly. All but the last are of x86-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Sse3,
    Ssse3,
    Sse41,
    Sse42,
    Popcnt,
    Lzcnt,
    Avx,
    Bmi1,
    Bmi2,
    F16c,
    Fma,
    Avx2,
    /// The F, VL, DQ, BW and CD subsets together.
    Avx512,
    /// A gather is no slower than a load for each lane.
    FastGather,
    /// The masked stores of AVX2 are not microcoded.
    FastMaskedStore,
    /// Arm's atomic instructions, which need no loop.
    Lse,
}

/// Each feature, its name in `GANTRY_CPU_MASK`, and the features that it needs, which stand above it.
const FEATURES: [(Feature, &str, &[Feature]); 16] = {
    use Feature::*;
    [
        (Sse3, "sse3", &[]),
        (Ssse3, "ssse3", &[Sse3]),
        (Sse41, "sse4.1", &[Ssse3]),
        (Sse42, "sse4.2", &[Sse41]),
        (Popcnt, "popcnt", &[Sse42]),
        (Lzcnt, "lzcnt", &[Sse3]),
        (Avx, "avx", &[Sse42]),
        (Bmi1, "bmi1", &[Avx]),
        (Bmi2, "bmi2", &[Bmi1]),
        (F16c, "f16c", &[Avx]),
        (Fma, "fma", &[Avx]),
        (Avx2, "avx2", &[Avx]),
        (Avx512, "avx512", &[Avx2, Fma, F16c]),
        (FastGather, "fast-gather", &[Avx2]),
        (FastMaskedStore, "fast-masked-store", &[Avx2]),
        (Lse, "lse", &[]),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cpu {
    features: u32,
}

impl Cpu {
    /// This machine, without the features that `GANTRY_CPU_MASK` lists.
    pub fn host() -> Self {
        static HOST: OnceLock<Cpu> = OnceLock::new();
        *HOST.get_or_init(|| Self::detect().without(&std::env::var("GANTRY_CPU_MASK").unwrap_or_default()))
    }

    /// This machine as it is.
    pub fn detect() -> Self {
        let present = FEATURES.iter().filter(|(feature, ..)| is_present(*feature));
        Self { features: present.map(|&(feature, ..)| 1 << feature as u32).sum() }.without("")
    }

    /// An x86-64 CPU with every feature, which need not be this machine.
    pub const fn with_all_features() -> Self {
        Self { features: (1 << Feature::Lse as u32) - 1 }
    }

    /// The same instruction set, as if its gathers and masked stores were quick. That changes only speed.
    pub fn with_quick_accesses(self) -> Self {
        let quick = [Feature::FastGather, Feature::FastMaskedStore];
        Self { features: quick.iter().fold(self.features, |all, &feature| all | 1 << feature as u32) }
            .without("")
    }

    /// Turns off the features in a comma-separated list, and those that need them. Unknown names are ignored.
    pub fn without(mut self, names: &str) -> Self {
        for (feature, name, needs) in FEATURES {
            let listed = names.split(',').any(|listed| listed.trim().eq_ignore_ascii_case(name));
            if listed || !needs.iter().all(|&needed| self.has(needed)) {
                self.features &= !(1 << feature as u32);
            }
        }
        self
    }

    pub const fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 == 1
    }

    /// Whether a fused multiply-add is one instruction.
    pub const fn has_fma(&self) -> bool {
        self.has(Feature::Fma) || !cfg!(target_arch = "x86_64")
    }

    /// The size of the wide tier's registers, or `None` where that tier cannot run.
    pub const fn wide_register_bytes(&self) -> Option<u32> {
        use Feature::*;
        let level_3 = self.has(Avx2) && self.has(Fma) && self.has(F16c) && self.has(Bmi2);
        match (level_3 && self.has(Lzcnt) && self.has(Popcnt), self.has(Avx512)) {
            (false, _) => None,
            (true, false) => Some(32),
            (true, true) => Some(64),
        }
    }

    /// If it is equal on two machines of one architecture, each can run the other's code.
    pub const fn fingerprint(&self) -> u32 {
        self.features
    }

    pub fn feature_names(&self) -> impl Iterator<Item = &'static str> {
        FEATURES.iter().filter(|(feature, ..)| self.has(*feature)).map(|&(_, name, _)| name)
    }
}

#[cfg(target_arch = "x86_64")]
fn is_present(feature: Feature) -> bool {
    use std::arch::is_x86_feature_detected as has;
    match feature {
        Feature::Sse3 => has!("sse3"),
        Feature::Ssse3 => has!("ssse3"),
        Feature::Sse41 => has!("sse4.1"),
        Feature::Sse42 => has!("sse4.2"),
        Feature::Popcnt => has!("popcnt"),
        Feature::Lzcnt => has!("lzcnt"),
        Feature::Avx => has!("avx"),
        Feature::Bmi1 => has!("bmi1"),
        Feature::Bmi2 => has!("bmi2"),
        Feature::F16c => has!("f16c"),
        Feature::Fma => has!("fma"),
        Feature::Avx2 => has!("avx2"),
        Feature::Avx512 => {
            has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw") && has!("avx512cd")
        }
        Feature::FastGather => model::host().has_fast_gather,
        Feature::FastMaskedStore => model::host().is_intel,
        Feature::Lse => false,
    }
}

#[cfg(target_arch = "aarch64")]
fn is_present(feature: Feature) -> bool {
    feature == Feature::Lse && std::arch::is_aarch64_feature_detected!("lse")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_takes_dependent_features_with_it() {
        let all = Cpu::with_all_features();
        assert_eq!(all.without("unknown").wide_register_bytes(), Some(64));
        assert_eq!(all.without("avx512").wide_register_bytes(), Some(32));
        assert!(!all.without("bmi2, FMA").has(Feature::Avx512));
        assert_eq!(all.without("sse3").feature_names().count(), 0);
    }
}
