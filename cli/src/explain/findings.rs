//! Words the vectoriser's notes against the source's lines.

use gantry_compiler::locate;
use gantry_ir::Sources;
use gantry_jit::{CodeSummary, KernelCode, NdRange, Tier};
use gantry_vectorise::{Finding, Layout, Note};
use std::collections::{BTreeMap, BTreeSet};

const GATHER_CURE: &str = "Gathers and scatters move one element a lane. Let neighbouring work-items use neighbouring\n\
    elements: make get_global_id(0) the last index, or turn an array of structs into a struct of arrays.";
const DIVERGENCE_CURE: &str = "Where the lanes disagree, both sides of a branch run, and a loop runs until its last lane\n\
    is done. It costs little if neighbouring work-items mostly agree.";
const LANE_CURE: &str = "Atomics, printf and rare library paths run once for each lane. Sum in a private variable\n\
    first, and use one atomic for the total.";

/// What a finding is called, and any advice on it.
pub fn words(finding: Finding) -> (String, Option<&'static str>) {
    let (text, cure) = match finding {
        Finding::UniformAccess => ("uniform: one address for all lanes", None),
        Finding::ContiguousAccess => ("contiguous", None),
        Finding::TransposedAccess => ("contiguous elements, transposed into their fields", None),
        Finding::FixedAccess => ("in a fixed pattern, whose runs are moved whole", None),
        Finding::TestedAccess => ("tested at run time, and moved whole if contiguous", None),
        Finding::PermutedAccess => {
            ("tested at run time, and moved whole and permuted if close together", None)
        }
        Finding::RowAccess => ("rows: each lane moves several elements at once, which are transposed", None),
        Finding::Gather => ("gathered", Some(GATHER_CURE)),
        Finding::Scatter => ("scattered", Some(GATHER_CURE)),
        Finding::DivergentBranch => ("divergent branch", Some(DIVERGENCE_CURE)),
        Finding::LaneByLane => ("one lane at a time", Some(LANE_CURE)),
        Finding::Barrier { saved_bytes, shared_values } => {
            let kept =
                format!("{saved_bytes} bytes for each work-item and {shared_values} values for the group");
            return (format!("barrier: keeps {kept}"), None);
        }
    };
    (text.to_owned(), cure)
}

/// The notes, without the gathers and scatters that only take the last turns of a loop along a row.
pub fn shown_notes<'a>(sources: &Sources, summary: &'a CodeSummary) -> impl Iterator<Item = &'a Note> {
    let position = |note: &Note| sources.position(note.loc).map(|at| (at.file, at.line, at.column));
    let in_rows: BTreeSet<_> =
        summary.notes.iter().filter(|note| note.finding == Finding::RowAccess).map(position).collect();
    summary.notes.iter().filter(move |note| {
        !(matches!(note.finding, Finding::Gather | Finding::Scatter) && in_rows.contains(&position(note)))
    })
}

pub fn tier_name(tier: Tier) -> &'static str {
    if tier == Tier::Wide { "wide" } else { "Cranelift" }
}

pub fn report(code: &KernelCode, range: &NdRange, summary: &CodeSummary) -> String {
    let mut text = heading(code, range, summary);
    let mut lines = BTreeMap::<_, BTreeSet<_>>::new();
    for note in shown_notes(&code.module().sources, summary) {
        if let Some(at) = locate(&code.module().sources, note.loc) {
            lines.entry((at.file, at.line, at.excerpt)).or_default().insert((at.caret, note.finding));
        }
    }
    let (mut cures, mut latest_file) = (BTreeSet::new(), None);
    for ((file, line, excerpt), findings) in &lines {
        if latest_file.replace(file) != Some(file) {
            text += &format!("\n{file}:\n");
        }
        text += &format!("{line:>5} | {}\n", excerpt.trim_end());
        for &(caret, finding) in findings {
            let (name, cure) = words(finding);
            text += &format!("      | {:caret$}^ {name}\n", "");
            cures.extend(cure);
        }
    }
    cures.into_iter().fold(text, |text, cure| format!("{text}\n{cure}\n"))
}

fn heading(code: &KernelCode, range: &NdRange, summary: &CodeSummary) -> String {
    let show = |size: [u64; 3]| size.map(|size| size.to_string())[..range.dimensions as usize].join(" x ");
    let local = range.local.unwrap_or_else(|| code.suggested_local_size(range, 1));
    let tier = tier_name(summary.tier);
    let (name, lanes) = (&code.info().name, summary.lanes);
    let arrangement = match summary.layout {
        _ if lanes == 1 => format!("1 lane, because {}", why_one_lane(&code.module().sources, summary)),
        Layout::Rows(axis) => format!("{lanes} lanes along dimension {axis}"),
        Layout::Linear => format!("{lanes} lanes in the order of the linear local id"),
    };
    let declined = summary.declined.as_ref().map(|reason| format!("  the wide tier declined it: {reason}\n"));
    format!(
        "kernel {name}, for {} work-items in groups of {}\n  {arrangement}\n  \
         {} bytes of code from the {tier} tier, {} of private memory a work-item, {} of local variables\n{}",
        show(range.global),
        show(local),
        summary.code_bytes,
        summary.profile.private_bytes,
        code.local_memory_size(),
        declined.unwrap_or_default(),
    )
}

pub fn why_one_lane(sources: &Sources, summary: &CodeSummary) -> String {
    if let Some(loc) = summary.profile.spin_lock {
        let place = locate(sources, loc).map(|at| format!(" at {}:{}", at.file, at.line));
        return format!(
            "the loop{} may wait for another work-item, which in one vector would never run.\n  \
             Use a single atomic operation, or a barrier, in place of the loop",
            place.unwrap_or_default()
        );
    }
    let reason = match summary.profile.private_bytes {
        _ if summary.lane_choice.first > 1 => "that ran faster than vectors when both were timed",
        _ if summary.lane_choice.likeliest_vector > 1 => {
            "its hottest loop mostly gathers, and work-items leave it at different times"
        }
        _ if std::env::var("GANTRY_LANES").is_ok_and(|lanes| lanes == "1") => "GANTRY_LANES is 1",
        _ if summary.profile.diverges_too_deeply => {
            "work-items part ways at hundreds of nested branches or exits of one loop.\n  Use a switch, a table or a loop"
        }
        0x1_0001.. => {
            "the private arrays of several work-items would not fit in the cache.\n  Make them smaller"
        }
        _ => "too few work-items can run together.\n  Launch more of them, in groups of at least 16",
    };
    reason.to_owned()
}
