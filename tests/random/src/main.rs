//! Runs random OpenCL programs on a driver, and checks their results. See `docs/testing.md`.
//!
//! [`generate`] writes a [`case`], the [`oracle`] says what it must give, and a [`trial`] has the [`host`] run it
//! under one [`setting`]. A [`finding`] is [`shrink`]'s to cut down.

mod case;
mod dice;
mod finding;
mod generate;
mod host;
mod number;
mod oracle;
mod prelude;
mod process;
mod setting;
mod shrink;
mod soak;
mod spirv;
mod trial;
mod types;

use clap::Parser;
use soak::Soak;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs, io};
use trial::Driver;

/// Runs random OpenCL programs on a driver. Exits with 1 on any finding, and with 2 if it cannot work.
///
/// GANTRY_SEEDS=FIRST..END replaces --seeds, and GANTRY_REPLAY=FILE runs a saved finding instead.
#[derive(Parser)]
struct Options {
    /// The driver's library.
    #[arg(long, default_value = "target/release/libgantry.so")]
    driver: PathBuf,
    /// FIRST..END, or FIRST.. for no end. The default starts at a fresh seed.
    #[arg(long, value_parser = seed_range)]
    seeds: Option<Range<u64>>,
    /// Starts no program after this time.
    #[arg(long, value_parser = minutes)]
    minutes: Option<Duration>,
    /// How many programs to try at once.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// The share of programs that also go through SPIR-V.
    #[arg(long, default_value_t = 10)]
    spirv_percent: u64,
    /// How long each finding may shrink.
    #[arg(long, default_value_t = 60)]
    shrink_seconds: u32,
    /// Where findings are saved.
    #[arg(long, default_value = "target/soak")]
    folder: PathBuf,
    /// Says why each program is discarded or untestable.
    #[arg(long)]
    verbose: bool,
    /// Prints the source of this seed's program, and runs nothing.
    #[arg(long, value_name = "SEED")]
    show: Option<u64>,
    #[arg(long, hide = true)]
    child: bool,
}

fn seed_range(text: &str) -> Result<Range<u64>, String> {
    let bounds = text.split_once("..").and_then(|(first, end)| {
        Some(first.parse().ok()?..if end.is_empty() { u64::MAX } else { end.parse().ok()? })
    });
    bounds
        .filter(|bounds| !bounds.is_empty())
        .ok_or_else(|| format!("seeds are FIRST..END or FIRST.., not `{text}`"))
}

fn minutes(text: &str) -> Result<Duration, String> {
    let minutes = text.parse::<f64>().ok().filter(|minutes| *minutes > 0.0 && *minutes < 1e6);
    minutes
        .map(|minutes| Duration::from_secs_f64(minutes * 60.0))
        .ok_or_else(|| "expected a positive number".into())
}

fn replay(driver: &Driver, path: &Path) -> io::Result<bool> {
    let in_file = |error: String| io::Error::other(format!("{}: {error}", path.display()));
    let (case, setting) = fs::read_to_string(path)
        .and_then(|text| finding::parse(&text))
        .map_err(|error| in_file(error.to_string()))?;
    let expectation = oracle::expect(&case).map_err(in_file)?;
    let failure = driver.trial(&case, &expectation, &setting)?;
    println!("{}: {}", path.display(), failure.as_ref().map_or("passes".into(), ToString::to_string));
    Ok(failure.is_none())
}

/// Says whether all went well.
fn run(options: Options) -> io::Result<bool> {
    if options.child {
        return trial::serve().map(|()| true);
    }
    if let Some(seed) = options.show {
        print!("{}", generate::case(seed).source);
        return Ok(true);
    }
    let driver = Driver::new(&options.driver, &options.folder)?;
    if let Some(path) = env::var_os("GANTRY_REPLAY") {
        return replay(&driver, path.as_ref());
    }
    let chosen =
        env::var("GANTRY_SEEDS").ok().map(|text| seed_range(&text)).transpose().map_err(io::Error::other)?;
    let seeds = chosen.or(options.seeds).unwrap_or(fastrand::u64(..1 << 48)..u64::MAX);
    println!("trying {} from seed {}", options.driver.display(), seeds.start);
    let soak = Soak {
        driver: &driver,
        seeds,
        deadline: options.minutes.map(|time| Instant::now() + time),
        spirv_percent: options.spirv_percent,
        patience: Duration::from_secs(options.shrink_seconds.into()),
        folder: &options.folder,
        is_verbose: options.verbose,
    };
    let counts = soak.run(options.jobs.into())?;
    println!("{counts}");
    Ok(counts.findings.into_inner() == 0)
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
