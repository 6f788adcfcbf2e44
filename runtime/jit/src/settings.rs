//! The environment variables that steer launches.

use crate::request::Overrides;
use gantry_compiler::native::Tier;
use gantry_ir::timing::is_switched_on;
use std::path::PathBuf;
use std::sync::OnceLock;

pub struct Settings {
    tier: Option<Tier>,
    lanes: Option<u8>,
    /// The folder that receives the IR and code of each variant.
    pub dump: Option<PathBuf>,
    /// The folder that receives the counters of each variant.
    pub profile: Option<PathBuf>,
    pub names_for_perf: bool,
    pub reports_crashes: bool,
}

impl Settings {
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| Self {
            tier: read("GANTRY_TIER", "'cranelift' or 'wide'", |text| match text {
                "cranelift" => Some(Tier::Cranelift),
                "wide" => Some(Tier::Wide),
                _ => None,
            }),
            lanes: read("GANTRY_LANES", "1, 4, 8, 16, 32 or 64", |text| {
                text.parse().ok().filter(|lanes| [1, 4, 8, 16, 32, 64].contains(lanes))
            }),
            dump: read_folder("GANTRY_DUMP"),
            profile: read_folder("GANTRY_PROFILE"),
            names_for_perf: is_switched_on("GANTRY_PERF"),
            reports_crashes: is_switched_on("GANTRY_REPORT_CRASHES"),
        })
    }

    /// Fills in what the caller left open.
    pub fn complete(&self, overrides: Overrides) -> Overrides {
        Overrides { tier: overrides.tier.or(self.tier), lanes: overrides.lanes.or(self.lanes), ..overrides }
    }
}

fn read_folder(name: &str) -> Option<PathBuf> {
    read(name, "a folder", |text| Some(PathBuf::from(text)).filter(|path| path.is_dir()))
}

pub(crate) fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    use std::io::Write;
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    let value = parse(&text);
    if value.is_none() {
        // A closed stderr is no reason to fail a launch.
        let _ = writeln!(std::io::stderr(), "gantry: {name} is ignored: '{text}' is not {expected}");
    }
    value
}
