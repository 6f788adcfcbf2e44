//! A team's bookkeeping: which jobs are ready, and which threads may run them.
//!
//! There is one slot for each of the team's CPUs. The home team keeps its last for the application's thread, which
//! usually comes to wait and can then help without being woken. It opens to workers once that thread is asleep or late.

use crate::Task;
use crate::crew::Member;
use crate::job::{Hold, Invitation, TeamHold};
use crate::layout::MOST_THREADS;
use crate::sync::Arc;
use std::collections::VecDeque;

/// How far a thread looks for a job, so that a long list costs it constant time.
const SEARCH_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Wake workers only for jobs that repay it.
    OnDemand,
    /// Give every job a thread.
    Now,
    /// Nobody is coming to help, or the estimates were too low: use every slot.
    AllSlots,
}

pub(crate) enum Offer<T> {
    Job(Hold<T>),
    /// With the member that this team is, if it is to invite others in its turn.
    Invitation(Invitation<T>, Option<usize>),
    /// The home team has more jobs than threads.
    Backlog,
}

/// A set of a team's seats.
type SeatMask = u32;
const _: () = assert!(MOST_THREADS < SeatMask::BITS as usize);

pub(crate) struct Entry<T> {
    offer: Offer<T>,
    priority: u8,
    first_seat: usize,
    /// How many of the team's threads to wake, and how many can take part.
    wanted: usize,
    seats: usize,
    taken: SeatMask,
    /// Whether other teams have seats of their own in the job.
    is_spread: bool,
    has_guest: bool,
}

impl<T> Entry<T> {
    pub fn new(offer: Offer<T>, priority: u8, member: &Member, [wanted, most]: [usize; 2]) -> Self {
        let (wanted, seats) = (member.share_of(wanted), member.share_of(most));
        let (first_seat, is_spread) = (member.seats.start, most > member.seats.end);
        Self { offer, priority, first_seat, wanted, seats, taken: 0, is_spread, has_guest: false }
    }

    pub fn backlog() -> Self {
        Self::new(Offer::Backlog, 0, &Member { team: 0, seats: 0..1 }, [1, 1])
    }

    fn arrivals(&self) -> usize {
        self.taken.count_ones() as usize
    }

    fn missing(&self, urgency: Urgency) -> usize {
        let threads = match urgency {
            Urgency::OnDemand => self.wanted,
            Urgency::Now => self.wanted.max(1),
            Urgency::AllSlots => self.seats,
        };
        threads.saturating_sub(self.arrivals())
    }

    /// Were a guest to sit in a job that is spread, its own seat there would stay empty, and a thread of this team idle.
    /// So just one comes, if nobody else has, and it takes no seat. Someone must take the job off this list.
    fn missing_guests(&self, urgency: Urgency) -> usize {
        if self.is_spread { usize::from(self.taken == 0 && !self.has_guest) } else { self.missing(urgency) }
    }

    /// Seats that have a stripe of their own go first. Seat 0 is the last of those, as the application's thread prefers it.
    fn take_seat(&mut self, preferred: usize) -> usize {
        let with_stripe = !self.taken & ((1 << self.wanted) - 1);
        let seat = match with_stripe {
            0 => self.taken.trailing_ones() as usize,
            free if free >> preferred & 1 == 1 => preferred,
            free => free.ilog2() as usize,
        };
        self.taken |= 1 << seat;
        seat
    }
}

/// A thread's part in a job.
pub(crate) struct Assignment<T> {
    pub hold: Hold<T>,
    /// Within the team.
    pub seat: usize,
    pub first_seat: usize,
    pub is_first: bool,
    /// Whether the job was left in the list for more threads.
    pub is_listed: bool,
    /// To pass on, as this member of the crew.
    pub invitation: Option<(Invitation<T>, usize)>,
}

pub(crate) enum Duty<T> {
    Job(Assignment<T>),
    VisitHome,
}

pub(crate) struct WorkerSlots<T> {
    count: usize,
    keeps_last: bool,
    ready: VecDeque<Entry<T>>,
    working: usize,
    /// Application threads that are running a job.
    helping: usize,
    /// Workers that have been called, or are spinning.
    idle: usize,
    is_last_open: bool,
    /// Workers of other teams: how many there are, have been called, and are running a job of this list.
    possible_guests: usize,
    called_guests: usize,
    working_guests: usize,
}

impl<T: Task> WorkerSlots<T> {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            keeps_last: false,
            ready: VecDeque::new(),
            working: 0,
            helping: 0,
            idle: 0,
            is_last_open: false,
            possible_guests: 0,
            called_guests: 0,
            working_guests: 0,
        }
    }

    pub fn of_home(count: usize, possible_guests: usize) -> Self {
        Self { keeps_last: true, possible_guests, ..Self::new(count) }
    }

    /// An entry goes behind those of its own priority, and ahead of those of a lower one.
    pub fn add(&mut self, entry: Entry<T>) {
        let is_ahead = |ready: &Entry<T>| ready.priority >= entry.priority;
        let place = if self.ready.back().is_none_or(is_ahead) {
            self.ready.len()
        } else {
            self.ready.partition_point(is_ahead)
        };
        self.ready.insert(place, entry);
    }

    /// Keeps invitations from piling up while the team is busy.
    pub fn drop_stale_invitations(&mut self) {
        self.ready.retain(
            |entry| !matches!(&entry.offer, Offer::Invitation(invitation, _) if invitation.is_stale()),
        );
    }

    /// Forgets a job that has no unit left to claim.
    pub fn remove(&mut self, hold: &Hold<T>) {
        let is_it = |entry: &Entry<T>| matches!(&entry.offer, Offer::Job(listed) if listed.is(hold));
        if let Some(index) = self.ready.iter().take(SEARCH_DEPTH).position(is_it) {
            self.ready.remove(index);
        }
    }

    pub fn has_jobs(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn has_free_slot(&self) -> bool {
        self.working + self.helping < self.count
    }

    fn worker_slots(&self) -> usize {
        self.count.saturating_sub(self.helping.max(usize::from(self.keeps_last && !self.is_last_open)))
    }

    /// Seats a thread at an entry. `None` if that was a stale invitation, which is gone now.
    fn join(&mut self, index: usize, preferred_seat: usize) -> Option<Duty<T>> {
        let entry = &mut self.ready[index];
        let (is_first, first_seat) = (entry.taken == 0, entry.first_seat);
        let seat = entry.take_seat(preferred_seat);
        let is_listed = entry.arrivals() < entry.seats;
        let (hold, invitation) = match std::mem::replace(&mut entry.offer, Offer::Backlog) {
            Offer::Job(hold) => (Some(hold), None),
            Offer::Invitation(invitation, member) => {
                let hold = invitation.job.upgrade().map(|job| Hold::ThroughTeam(Arc::new(TeamHold(job))));
                (hold, member.map(|member| (invitation, member)))
            }
            Offer::Backlog => return self.ready.remove(index).map(|_| Duty::VisitHome),
        };
        match &hold {
            Some(hold) if is_listed => entry.offer = Offer::Job(hold.clone()),
            _ => drop(self.ready.remove(index)),
        }
        Some(Duty::Job(Assignment { hold: hold?, seat, first_seat, is_first, is_listed, invitation }))
    }

    fn join_first(&mut self, preferred_seat: usize) -> Option<Duty<T>> {
        while self.has_jobs() {
            if let Some(duty) = self.join(0, preferred_seat) {
                return Some(duty);
            }
        }
        None
    }

    /// Counts as idle the workers that should now be called, and returns how many they are.
    pub fn recruit(&mut self, urgency: Urgency) -> usize {
        if urgency == Urgency::AllSlots || (urgency == Urgency::Now && self.count == 1) {
            self.is_last_open |= self.has_free_slot() && (self.has_jobs() || self.working > 0);
        }
        let demand: usize = self.ready.iter().take(self.count).map(|entry| entry.missing(urgency)).sum();
        let recruits = demand.min(self.worker_slots().saturating_sub(self.working)).saturating_sub(self.idle);
        self.idle += recruits;
        recruits
    }

    /// Counts as called the guests that the jobs need beyond this team, and returns their numbers. The first job waits
    /// for the team's own threads, which are usually just leaving the one before it, unless it is late.
    pub fn recruit_guests(&mut self, urgency: Urgency) -> std::ops::Range<usize> {
        let first = self.called_guests + self.working_guests;
        if first == self.possible_guests || !self.has_jobs() {
            return 0..0;
        }
        let horizon = self.count + self.possible_guests;
        let demand: usize = self.ready.iter().take(horizon).map(|entry| entry.missing(urgency)).sum();
        let open: usize = self.ready.iter().take(horizon).map(|entry| entry.missing_guests(urgency)).sum();
        let room = self.count.saturating_sub(self.working + self.helping);
        let patient = if urgency == Urgency::AllSlots { 0 } else { self.ready[0].missing(urgency) };
        let unmet = demand.saturating_sub(room.max(patient)).min(open).saturating_sub(self.called_guests);
        let guests = unmet.min(self.possible_guests - first);
        self.called_guests += guests;
        first..first + guests
    }

    pub fn assign_worker(&mut self, preferred_seat: usize) -> Option<Duty<T>> {
        if self.working >= self.worker_slots() {
            return None;
        }
        let duty = self.join_first(preferred_seat)?;
        self.idle -= 1;
        self.working += 1;
        Some(duty)
    }

    pub fn release_worker(&mut self) {
        self.working -= 1;
        self.idle += 1;
        self.is_last_open &= self.working > 0 || self.has_jobs();
    }

    /// Whether an idle worker can spin without taking a core from anyone.
    pub fn worker_may_spin(&self) -> bool {
        self.working + self.idle <= self.worker_slots()
    }

    pub fn dismiss_worker(&mut self) {
        self.idle -= 1;
    }

    fn place_for_guest(&self) -> Option<usize> {
        self.ready.iter().take(SEARCH_DEPTH).position(|entry| entry.missing_guests(Urgency::AllSlots) > 0)
    }

    pub fn assign_guest(&mut self) -> Option<Assignment<T>> {
        self.called_guests -= 1;
        let index = self.place_for_guest()?;
        let assignment = match &mut self.ready[index] {
            Entry { offer: Offer::Job(hold), is_spread: true, has_guest, .. } => {
                *has_guest = true;
                let hold = hold.clone();
                Assignment { hold, seat: 0, first_seat: 0, is_first: true, is_listed: true, invitation: None }
            }
            _ => match self.join(index, MOST_THREADS)? {
                Duty::Job(assignment) => assignment,
                Duty::VisitHome => return None,
            },
        };
        self.working_guests += 1;
        Some(assignment)
    }

    /// Says whether the guest is called again.
    pub fn release_guest(&mut self) -> bool {
        self.working_guests -= 1;
        let is_called = self.place_for_guest().is_some();
        self.called_guests += usize::from(is_called);
        is_called
    }

    /// A waiter starts a job even when the slots are full, since their jobs might never end.
    pub fn assign_waiter(&mut self, is_needed: impl Fn(&T) -> bool) -> Option<Assignment<T>> {
        let suits = |entry: &Entry<T>| {
            (entry.taken == 0 || self.has_free_slot())
                && matches!(&entry.offer, Offer::Job(hold) if is_needed(&hold.job().task))
        };
        let index = self.ready.iter().take(SEARCH_DEPTH).position(suits)?;
        let Duty::Job(assignment) = self.join(index, 0)? else { return None };
        self.helping += 1;
        Some(assignment)
    }

    pub fn release_waiter(&mut self) {
        self.helping -= 1;
        self.is_last_open &= self.has_jobs();
    }
}
