//! The report of `gantry run --profile`: kernels by time, and what holds each back.

use crate::explain::findings::{shown_notes, tier_name, why_one_lane, words};
use gantry_compiler::locate;
use gantry_ir::Sources;
use gantry_jit::Tier;
use gantry_jit::profile::{self, Record};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

/// A kernel gets more than its row if it takes at least one part in this many of the time.
const EXPLAINED_SHARE: u64 = 50;
/// How many lines of source are shown for each kind of finding.
const MOST_LINES: usize = 4;

/// The variants of one kernel in all processes, the longest running first.
struct KernelProfile(Vec<Record>);

impl KernelProfile {
    fn total(&self, figure: impl Fn(&Record) -> u64) -> u64 {
        self.0.iter().map(figure).sum()
    }

    fn run_ns(&self) -> u64 {
        self.total(|record| record.run_ns)
    }

    fn row(&self, all_ns: u64) -> String {
        let main = &self.0[0].description;
        format!(
            "{:>5.1}% {:>9} {:>9} {:>9}  {:<9} {:>5}  {}{}\n",
            self.run_ns() as f64 * 100.0 / all_ns.max(1) as f64,
            duration(self.run_ns()),
            self.total(|record| record.launches),
            duration(self.total(|record| record.description.compile_ns)),
            tier_name(main.summary.tier),
            main.summary.lanes,
            main.kernel,
            if main.is_from_cache { " (from the disk cache)" } else { "" },
        )
    }

    /// What holds the kernel as a whole back.
    fn limits(&self, sources: &Sources) -> Vec<String> {
        let summary = &self.0[0].description.summary;
        let mut limits = Vec::new();
        if self.total(|record| record.narrow_ns) * 2 > self.run_ns() {
            limits.push("its launches have too few work-items or groups for all the threads".to_owned());
        }
        if summary.lanes == 1 {
            limits.push(format!("1 lane, because {}", why_one_lane(sources, summary)));
        }
        match &summary.declined {
            Some(reason) => limits.push(format!("the wide tier declined it: {reason}")),
            None if summary.tier == Tier::Cranelift => limits.push(
                "Cranelift's code, as it ran too briefly to repay better, or the wide tier is not available"
                    .to_owned(),
            ),
            None => {}
        }
        limits
    }

    /// The lines at which vectors are costly. Scalar code that won a trial shows those of the code that it beat.
    fn findings(&self, sources: &Sources, cures: &mut BTreeSet<&'static str>) -> Vec<String> {
        let mut summaries = self.0.iter().map(|record| &record.description.summary);
        let Some(summary) = summaries.find(|summary| summary.lanes > 1) else { return Vec::new() };
        let mut lines = BTreeMap::<_, BTreeMap<_, _>>::new();
        for note in shown_notes(sources, summary) {
            if let ((name, Some(cure)), Some(at)) = (words(note.finding), sources.position(note.loc)) {
                lines.entry(name).or_default().insert((at.file, at.line), note.loc);
                cures.insert(cure);
            }
        }
        let describe = |(name, lines): (String, BTreeMap<_, _>)| {
            let shown = lines.values().take(MOST_LINES).filter_map(|&loc| locate(sources, loc));
            let listed: String =
                shown.map(|at| format!("\n    {}:{}: {}", at.file, at.line, at.excerpt.trim())).collect();
            match lines.len().saturating_sub(MOST_LINES) {
                0 => format!("{name}:{listed}"),
                rest => format!("{name}:{listed}\n    and {rest} more"),
            }
        };
        lines.into_iter().map(describe).collect()
    }
}

fn duration(nanoseconds: u64) -> String {
    match nanoseconds {
        ..1_000_000 => format!("{:.0} µs", nanoseconds as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} ms", nanoseconds as f64 / 1e6),
        _ => format!("{:.2} s", nanoseconds as f64 / 1e9),
    }
}

/// From the files that the driver has left in `folder`.
pub fn report(folder: &Path) -> io::Result<String> {
    let mut records = profile::read_records(folder)?;
    records.sort_by_key(|record| Reverse(record.run_ns));
    let mut by_kernel = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        let name = (record.description.kernel.clone(), record.description.program.clone());
        by_kernel.entry(name).or_default().push(record);
    }
    let mut kernels: Vec<_> = by_kernel.into_values().map(KernelProfile).collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.run_ns()));
    if kernels.is_empty() {
        return Ok("gantry: no kernel ran\n".to_owned());
    }

    let all_ns = kernels.iter().map(KernelProfile::run_ns).sum();
    let compile_ns = kernels.iter().map(|kernel| kernel.total(|record| record.description.compile_ns)).sum();
    let mut text = format!(
        "gantry: kernels ran for {} and compiled for {}, summed over threads\n\n \
         share       run  launches   compile  tier      lanes  kernel\n",
        duration(all_ns),
        duration(compile_ns),
    );
    text.extend(kernels.iter().map(|kernel| kernel.row(all_ns)));

    let mut cures = BTreeSet::new();
    for kernel in kernels.iter().take_while(|kernel| kernel.run_ns() >= all_ns / EXPLAINED_SHARE) {
        let main = &kernel.0[0].description;
        let sources = profile::read_sources(folder, &main.program).unwrap_or_default();
        let reasons = [kernel.limits(&sources), kernel.findings(&sources, &mut cures)].concat();
        if !reasons.is_empty() {
            text += &format!("\n{}\n  {}\n", main.kernel, reasons.join("\n  "));
        }
    }
    Ok(cures.into_iter().fold(text, |text, cure| format!("{text}\n{cure}\n")))
}
