//! Words the vectoriser's notes against the source's lines.

use gantry_compiler::locate;
use gantry_compiler::native::Compiled;
use gantry_jit::{KernelCode, NdRange, Tier};
use gantry_vectorise::{Finding, Layout};
use std::collections::{BTreeMap, BTreeSet};

const GATHER_CURE: &str = "Gathers and scatters move one element a lane. Let neighbouring work-items use neighbouring\n\
    elements: make get_global_id(0) the last index, or turn an array of structs into a struct of arrays.";
const DIVERGENCE_CURE: &str = "Where the lanes disagree, both sides of a branch run, and a loop runs until its last lane\n\
    is done. It costs little if neighbouring work-items mostly agree.";
const LANE_CURE: &str = "Atomics, printf and rare library paths run once for each lane. Sum in a private variable\n\
    first, and use one atomic for the total.";

/// What a finding is called, and any advice on it.
fn words(finding: Finding) -> (String, Option<&'static str>) {
    let (text, cure) = match finding {
        Finding::UniformAccess => ("uniform: one address for all lanes", None),
        Finding::ContiguousAccess => ("contiguous", None),
        Finding::TransposedAccess => ("contiguous elements, transposed into their fields", None),
        Finding::TestedAccess => ("tested at run time, and moved whole if contiguous", None),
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

pub fn report(code: &KernelCode, range: &NdRange, stages: &Compiled) -> String {
    let mut text = summary(code, range, stages);
    let mut lines = BTreeMap::<_, BTreeSet<_>>::new();
    for note in &stages.notes {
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
            // A test's fallback is not a finding of its own.
            let is_fallback = matches!(finding, Finding::Gather | Finding::Scatter)
                && findings.contains(&(caret, Finding::TestedAccess));
            if !is_fallback {
                let (name, cure) = words(finding);
                text += &format!("      | {:caret$}^ {name}\n", "");
                cures.extend(cure);
            }
        }
    }
    cures.into_iter().fold(text, |text, cure| format!("{text}\n{cure}\n"))
}

fn summary(code: &KernelCode, range: &NdRange, stages: &Compiled) -> String {
    let show = |size: [u64; 3]| size.map(|size| size.to_string())[..range.dimensions as usize].join(" x ");
    let local = range.local.unwrap_or_else(|| code.suggested_local_size(range, 1));
    let tier = if stages.tier == Tier::Wide { "wide" } else { "Cranelift" };
    let (name, lanes) = (&code.info().name, stages.plan.lanes);
    let arrangement = match stages.plan.layout {
        _ if lanes == 1 => format!("1 lane, because {}", why_one_lane(code, stages)),
        Layout::Rows(axis) => format!("{lanes} lanes along dimension {axis}"),
        Layout::Linear => format!("{lanes} lanes in the order of the linear local id"),
    };
    let declined = stages.declined.as_ref().map(|reason| format!("  the wide tier declined it: {reason}\n"));
    format!(
        "kernel {name}, for {} work-items in groups of {}\n  {arrangement}\n  \
         {} bytes of code from the {tier} tier, {} of private memory a work-item, {} of local variables\n{}",
        show(range.global),
        show(local),
        stages.code.object.code.len(),
        stages.profile.private_bytes,
        code.local_memory_size(),
        declined.unwrap_or_default(),
    )
}

fn why_one_lane(code: &KernelCode, stages: &Compiled) -> String {
    if let Some(loc) = stages.profile.spin_lock {
        let place = locate(&code.module().sources, loc).map(|at| format!(" at {}:{}", at.file, at.line));
        return format!(
            "the loop{} may wait for another work-item, which in one vector would never run.\n  \
             Use a single atomic operation, or a barrier, in place of the loop",
            place.unwrap_or_default()
        );
    }
    let reason = match stages.profile.private_bytes {
        _ if std::env::var("GANTRY_LANES").is_ok_and(|lanes| lanes == "1") => "GANTRY_LANES is 1",
        _ if stages.profile.diverges_too_deeply => {
            "work-items part ways at hundreds of nested branches or exits of one loop.\n  Use a switch, a table or a loop"
        }
        0x1_0001.. => {
            "the private arrays of several work-items would not fit in the cache.\n  Make them smaller"
        }
        _ => "too few work-items can run together.\n  Launch more of them, in groups of at least 16",
    };
    reason.to_owned()
}
