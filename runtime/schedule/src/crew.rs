//! The threads that a device has, team by team.

use crate::Layout;
use std::ops::Range;

/// How many teams each team invites.
const FAN_OUT: usize = 4;

/// A team's part in a crew. Seats number the crew's threads, so that close numbers are close in the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub team: usize,
    pub seats: Range<usize>,
}

impl Member {
    /// How many of the crew's first `threads` it has.
    pub fn share_of(&self, threads: usize) -> usize {
        threads.min(self.seats.end).saturating_sub(self.seats.start)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crew {
    /// At least one. Jobs are posted to the first.
    pub(crate) members: Vec<Member>,
}

impl Crew {
    /// The threads of the compute units for which `has_unit` is true; or the first thread, if there are none.
    pub fn new(layout: &Layout, has_unit: impl Fn(usize) -> bool) -> Self {
        let mut members: Vec<Member> = Vec::new();
        for (team, place) in layout.teams.iter().enumerate() {
            let first = members.last().map_or(0, |member| member.seats.end);
            let count = place.units.iter().filter(|&&unit| has_unit(unit)).count();
            members.extend((count > 0).then_some(Member { team, seats: first..first + count }));
        }
        if members.is_empty() {
            members.push(Member { team: 0, seats: 0..1 });
        }
        Self { members }
    }

    pub(crate) fn threads(&self) -> usize {
        self.members.last().map_or(0, |member| member.seats.end)
    }

    /// How many members hold the first `threads` seats.
    pub(crate) fn members_for(&self, threads: usize) -> usize {
        self.members.partition_point(|member| member.seats.start < threads).max(1)
    }

    /// The members that `member` invites to a job for `threads`.
    pub(crate) fn invitees(&self, member: usize, threads: usize) -> Range<usize> {
        let first = member * FAN_OUT + 1;
        first..(first + FAN_OUT).min(self.members_for(threads))
    }
}
