//! Words a report in the terms of the source.

use super::bounds::Bounds;
use super::region::{NULL_PAGE, Region};
use crate::geometry::product;
use gantry_clc::{Diagnostic, Severity};
use gantry_compiler::locate;
use gantry_ir::Space;
use gantry_sanitize::{Fault, MEMBER_BITS, Object, ObjectKind, PARTY_BITS, Parties, Report, UNBOUNDED};

const NEEDS_BARRIER: &str = "a barrier(CLK_LOCAL_MEM_FENCE) must come between the two accesses";

/// The memory that an access touched.
struct Target {
    name: String,
    region: Region,
    offset: i64,
}

impl Bounds {
    pub(super) fn describe(&self, report: &Report, is_error: bool) -> String {
        let verb = if report.writes { "write" } else { "read" };
        let access = format!("{verb} of {}", bytes(report.size));
        let target = self.target(report);
        let place = match &target {
            Some(Target { name, offset, .. }) => format!("at offset {offset} of {name}"),
            None => format!("at address {:#x}", report.offset),
        };
        let deed = if matches!(report.fault, Fault::RaceWithRead | Fault::GlobalRaceWithRead) {
            "reads"
        } else {
            "writes"
        };
        let (message, help) = match report.fault {
            Fault::Access => (access_problem(report, target.as_ref(), &access, &place), None),
            Fault::Unwritten => (
                format!("uninitialised {access} {place}"),
                Some("no work-item of the group has written it yet; if one does later, a barrier is missing"),
            ),
            Fault::RaceWithRead | Fault::RaceWithWrite => (
                format!("racing {access} {place}, which {} also {deed}", self.other_party(report)),
                Some(NEEDS_BARRIER),
            ),
            Fault::Barrier => (
                "only part of the work-group reaches this barrier".to_owned(),
                Some("every work-item of a group must reach the same barriers, as many times"),
            ),
            Fault::GlobalRaceWithRead | Fault::GlobalRaceWithWrite => (
                format!("racing {access} {place}, which {} also {deed}", self.global_rival(report)),
                Some(
                    "use an atomic function or a second kernel; within a group, a barrier(CLK_GLOBAL_MEM_FENCE) also orders them",
                ),
            ),
            Fault::UnwrittenBuffer => (
                format!("uninitialised {access} {place}"),
                Some("no command or kernel has written it since the buffer was made"),
            ),
            Fault::UnwrittenPrivate => {
                let object = report.object().and_then(|index| self.instrumented.objects.get(index));
                (
                    format!(
                        "use of an uninitialised value from {}",
                        object.map_or("a private variable".to_owned(), name)
                    ),
                    None,
                )
            }
            Fault::Division => ("integer division by zero".to_owned(), None),
        };
        let sources = self.instrumented.kernel.sources();
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        let diagnostic =
            Diagnostic { location: locate(sources, report.loc), severity, ..Diagnostic::error(message) };
        let other = report
            .global_rival
            .and_then(|rival| sources.position(*self.instrumented.sites.get(rival.site)?))
            .map(|at| {
                let file = sources.files[at.file as usize].name.escape_debug();
                format!("      = the other access is at {file}:{}:{}\n", at.line, at.column)
            });
        let help = help.map(|help| format!("      = help: {help}\n")).unwrap_or_default();
        let (kernel, work_item) = (&self.instrumented.kernel.info().name, self.work_item(report.work_item));
        format!("{diagnostic}      = in kernel '{kernel}', {work_item}\n{}{help}", other.unwrap_or_default())
    }

    fn target(&self, report: &Report) -> Option<Target> {
        let offset = report.offset as u64;
        let (name, region, offset) = match (report.fault, report.object()) {
            (fault, Some(index)) if fault == Fault::Access || fault.is_warning() => {
                let object = self.instrumented.objects.get(index)?;
                (name(object), self.region_of(object), offset)
            }
            (Fault::Access, None) => {
                let region = self.region_at(offset)?;
                let is_argument = |object: &&Object| {
                    object.space != Space::Local && self.region_of(object).start == region.start
                };
                let name = self
                    .instrumented
                    .objects
                    .iter()
                    .find(is_argument)
                    .map_or("an allocation".to_owned(), name);
                (name, region, offset - region.start)
            }
            _ => {
                let local = self.instrumented.objects.iter().filter(|object| object.space == Space::Local);
                let before = local
                    .map(|object| (object, self.region_of(object)))
                    .filter(|(_, region)| region.start <= offset);
                let (object, region) = before.max_by_key(|(_, region)| region.start)?;
                (name(object), region, offset - region.start)
            }
        };
        let name = match region.size {
            0 if region.start == 0 => format!("{name}, which is null"),
            UNBOUNDED => return None,
            size => format!("{name} ({})", bytes(size)),
        };
        Some(Target { name, region, offset: offset as i64 })
    }

    fn other_party(&self, report: &Report) -> String {
        match (report.rival(), self.instrumented.parties == Parties::SubGroups, self.range.local) {
            (None, ..) => "another work-item".to_owned(),
            (Some(id), true, _) => format!("sub-group {id}"),
            (Some(id), false, None) => format!("the work-item with linear local id {id}"),
            (Some(id), false, Some(size)) => {
                format!("the work-item with local id {}", self.show(unflatten(id.into(), size)))
            }
        }
    }

    /// A party has only so many bits, and another thread may have replaced it.
    fn global_rival(&self, report: &Report) -> String {
        let (range, parties) = (&self.range, self.instrumented.parties);
        let in_groups = |(party, size): (u64, [u64; 3])| {
            let counts = [0, 1, 2].map(|axis| range.global[axis].div_ceil(size[axis]));
            let (group, member) =
                (unflatten(party >> MEMBER_BITS, counts), party & !(u64::MAX << MEMBER_BITS));
            let size = [0, 1, 2].map(|axis| {
                size[axis].min(range.global[axis].saturating_sub(group[axis] * size[axis])).max(1)
            });
            (product(counts) >> (PARTY_BITS - MEMBER_BITS) == 0).then(|| match parties {
                Parties::SubGroups => format!("sub-group {member} of group {}", self.show(group)),
                _ => format!(
                    "the work-item with local id {} in group {}",
                    self.show(unflatten(member, size)),
                    self.show(group)
                ),
            })
        };
        let party = report.global_rival.map(|rival| rival.party);
        let name = match parties {
            Parties::WorkItems => party
                .filter(|&party| party != report.work_item && product(range.global) >> PARTY_BITS == 0)
                .map(|party| format!("the work-item with global id {}", self.global_id(party))),
            _ => party.zip(range.local).and_then(in_groups),
        };
        name.unwrap_or("another work-item".to_owned())
    }

    fn global_id(&self, linear_id: u64) -> String {
        let id = unflatten(linear_id, self.range.global);
        self.show([0, 1, 2].map(|axis| id[axis].wrapping_add(self.range.offset[axis])))
    }

    fn work_item(&self, linear_id: u64) -> String {
        let (id, global) = (unflatten(linear_id, self.range.global), self.global_id(linear_id));
        let Some(size) = self.range.local else { return format!("global id {global}") };
        let local = self.show([0, 1, 2].map(|axis| id[axis] % size[axis]));
        format!(
            "global id {global}, local id {local}, group {}",
            self.show([0, 1, 2].map(|axis| id[axis] / size[axis]))
        )
    }

    fn show(&self, id: [u64; 3]) -> String {
        let parts: Vec<_> = id.iter().take(self.range.dimensions as usize).map(u64::to_string).collect();
        format!("({})", parts.join(", "))
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn unflatten(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}

fn name(object: &Object) -> String {
    let space = format!("{:?}", object.space).to_lowercase();
    match (object.kind, object.name.as_str()) {
        (ObjectKind::Argument(index), name) => format!("{space} argument {index} '{name}'"),
        (ObjectKind::Variable { .. }, "") => format!("an unnamed {space} value"),
        (ObjectKind::Variable { .. }, name) => format!("{space} variable '{name}'"),
    }
}

fn access_problem(report: &Report, target: Option<&Target>, access: &str, place: &str) -> String {
    let is_aligned = (report.offset as u64).is_multiple_of(report.align);
    let misaligned = format!("misaligned {access} {place}: its type needs a multiple of {}", report.align);
    match target {
        Some(Target { region, .. }) if region.is_freed => format!("{access} {place}, which has been freed"),
        Some(&Target { region, offset, .. }) if (offset as u64).saturating_add(report.size) > region.size => {
            format!("out-of-bounds {access} {place}")
        }
        Some(Target { region, .. }) if report.writes && region.is_read_only => {
            format!("{access} {place}, which is read-only")
        }
        Some(_) => misaligned,
        None if (report.offset as u64) < NULL_PAGE => format!("{access} through a null pointer, {place}"),
        None if !is_aligned => misaligned,
        None => format!("out-of-bounds {access} {place}, outside all of the kernel's memory"),
    }
}
