//! Finds data races. Groups run one after another, and so do the work-items between two barriers.

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// Counts *phases*: the stretches between barriers, of all groups and launches.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    phase: u32,
    group_start: u32,
    launch_start: u32,
    pub item: u32,
}

impl Clock {
    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    pub fn start_group(&mut self) {
        self.phase += 1;
        self.group_start = self.phase;
    }

    pub fn start_launch(&mut self) {
        self.start_group();
        self.launch_start = self.phase;
    }
}

const SEVERAL_ITEMS: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Visit {
    phase: u32,
    item: u32,
}

impl Visit {
    fn is_by_another_group(self, now: Clock) -> bool {
        (now.launch_start..now.group_start).contains(&self.phase)
    }

    fn is_concurrent(self, now: Clock) -> bool {
        self.is_by_another_group(now) || self.phase == now.phase && self.item != now.item
    }
}

/// For one byte, the visit of each kind that conflicts with the most.
#[derive(Clone, Copy, Default)]
pub struct History([Visit; 3]);

impl History {
    /// Notes an access, and says whether it is free of races.
    pub fn admits(&mut self, access: Access, now: Clock) -> bool {
        let conflicts = |kind: Access| {
            (kind != access || kind == Access::Write) && self.0[kind as usize].is_concurrent(now)
        };
        let races = [Access::Read, Access::Write, Access::Atomic].into_iter().any(conflicts);
        let visit = &mut self.0[access as usize];
        if !visit.is_by_another_group(now) {
            *visit = Visit {
                phase: now.phase,
                item: if visit.is_concurrent(now) { SEVERAL_ITEMS } else { now.item },
            };
        }
        !races
    }
}
