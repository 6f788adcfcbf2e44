//! The ways to run one case. None of them may change its results.

use crate::case::Case;
use crate::dice::Dice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Guard {
    #[default]
    Neither,
    /// Each buffer ends at a page that cannot be touched.
    After,
    Before,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Route {
    #[default]
    Source,
    Spirv,
    OptimisedSpirv,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub environment: BTreeMap<String, String>,
    pub guard: Guard,
    pub route: Route,
    /// Makes the first launch look long, so that it is specialised and fully optimised.
    pub hot: bool,
    /// Makes the functions look too large to inline.
    pub calls: bool,
    /// The size of a buffer that is never touched. A large one brings streaming stores or 64-bit offsets.
    pub spare_mb: u64,
    /// How many more times all launches are run, so that the kernel really gets hot and is tuned.
    pub repeats: u64,
}

const SLOW_ACCESSES: &str = "avx512,fast-gather,fast-masked-store";

impl Setting {
    /// One run of quick code, one of the best, and one with forced choices. Some cases also go through SPIR-V.
    pub fn several(dice: &Dice, case: &Case, spirv_percent: u64) -> Vec<Self> {
        let any = |hot: bool, forces: bool| {
            let choices = [
                (80, "GANTRY_LANES", &["1", "4", "8", "16", "32", "64"][..]),
                (70, "GANTRY_TIER", &["wide", "wide", "cranelift"]),
                (
                    45,
                    "GANTRY_CPU_MASK",
                    &["avx512", "avx512", "avx512", SLOW_ACCESSES, "avx2", "avx", "sse4.1"],
                ),
                (20, "GANTRY_THREADS", &["1", "3"]),
            ];
            let forced = choices.into_iter().filter(|(chance, ..)| forces && dice.percent(*chance));
            Self {
                environment: forced
                    .map(|(_, name, values)| (name.into(), dice.pick(values).into()))
                    .collect(),
                guard: dice.pick(&[Guard::After, Guard::After, Guard::Before]),
                route: Route::Source,
                hot,
                calls: case.source.contains("BALLAST") && dice.percent(30),
                spare_mb: dice.pick(&[0, 0, 0, 0, 20, 100, 1100]),
                repeats: if dice.percent(6) { dice.pick(&[3, 40, 300]) } else { 0 },
            }
        };
        let mut settings = vec![any(false, dice.percent(30)), any(true, false), any(dice.percent(70), true)];
        let route = dice.pick(&[Route::Spirv, Route::OptimisedSpirv]);
        let spirv = Self { route, calls: false, ..any(dice.percent(60), dice.percent(50)) };
        settings.extend(dice.percent(spirv_percent).then_some(spirv));
        settings
    }

    /// The settings that are one step nearer to the default.
    pub fn simpler(&self) -> Vec<Self> {
        let mut simpler = vec![
            Self { route: Route::Source, ..self.clone() },
            Self { repeats: 0, ..self.clone() },
            Self { calls: false, ..self.clone() },
            Self { hot: false, ..self.clone() },
            Self { spare_mb: 0, ..self.clone() },
            Self { guard: Guard::Neither, ..self.clone() },
        ];
        for name in self.environment.keys() {
            let mut setting = self.clone();
            setting.environment.remove(name);
            simpler.push(setting);
        }
        simpler.retain(|setting| setting != self);
        simpler
    }
}
