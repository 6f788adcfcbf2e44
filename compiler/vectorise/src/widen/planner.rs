//! Chooses how each batch of accesses is made, and so which bytes it may touch. It emits nothing.
//!
//! The choice rests on how the lanes are spaced, on the sizes and offsets of the members, and on the target.
//! A load may also read bytes that lie between two that active work-items read, the rest of an aligned element,
//! and the slack round local memory. A store changes no byte but its own.

use super::batches::Member;
use super::transpose::MOST_PERMUTED_LANES;
use crate::Target;
use crate::notes::Finding;
use gantry_analysis::affine::speculation::{Runs, Speculation};
use gantry_ir::{AccessKind, Space};

/// Beyond this many words an element, gathering is as quick.
const MOST_WORDS: i64 = 16;
/// A window of the largest elements stays within [`crate::ARENA_SLACK`] of any of them.
const LARGEST_PERMUTED_ELEMENT: i64 = 16;
/// With fewer lanes, a gather is as quick as a window.
const LEAST_PERMUTED_LANES: u8 = 8;

/// What is known of the distances between the lanes.
pub(super) enum Spacing {
    Even(i64),
    Speculated(Speculation),
    Unknown,
}

/// For lanes that are `stride` bytes apart, and use most of the memory between them.
#[derive(Clone, Copy)]
pub(super) struct Dense {
    pub stride: i64,
    pub method: DenseMethod,
}

impl Dense {
    pub fn finding(self) -> Finding {
        match self.method {
            DenseMethod::Broadcast => Finding::UniformAccess,
            DenseMethod::Contiguous => Finding::ContiguousAccess,
            DenseMethod::Transposed { .. } => Finding::TransposedAccess,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum DenseMethod {
    Broadcast,
    Contiguous,
    /// Elements start `origin` bytes from the root, and are transposed in words of this size.
    Transposed {
        word: i64,
        origin: i64,
    },
}

/// The bytes that each lane moves at once, in words that are then transposed.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub start: i64,
    pub size: i64,
    pub word: i64,
}

/// One gather or scatter, and the positions in the batch of the members that it serves.
pub(super) enum Piece {
    Element(usize),
    Row(Row, Vec<usize>),
}

/// For lanes that may be anywhere.
pub(super) struct Scattered {
    /// These are tested first, in turn.
    pub patterns: Vec<Pattern>,
    /// If a load's lanes turn out to lie among two bundles' worth of such elements, those are read whole and permuted.
    pub window: Option<Dense>,
    pub pieces: Vec<Piece>,
    /// Whether a load first tests if its lanes are all at one address.
    pub may_coincide: bool,
}

/// A way for lanes to lie that a constant shuffle of whole vectors serves.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub runs: Runs,
    /// Of a run, in lanes. A power of two, below their count.
    pub length: usize,
    pub dense: Dense,
}

impl Scattered {
    pub fn is_permuted(&self) -> bool {
        self.window.is_some() || !self.patterns.is_empty()
    }
}

pub(super) enum AccessPlan {
    Dense(Dense),
    /// Evenly spaced, by this stride, but far apart.
    Sparse(i64, Vec<Piece>),
    Tested(Speculation, Dense, Scattered),
    Scattered(Scattered),
}

/// For lanes at constant distances.
pub(super) enum FixedPlan {
    Dense(Dense),
    Blocks(Blocks),
    /// With constant indices, from which the back end finds the runs.
    Pieces(Vec<Piece>),
}

/// Runs of as many elements as there are lanes, which hold a whole batch. A store fills them all.
pub(super) struct Blocks {
    pub dense: Dense,
    /// The members that one element has.
    pub fields: Vec<Member>,
    /// The bytes from lane 0 to each block.
    pub starts: Vec<i64>,
    /// For each member its field, and for each lane a block and a position in that.
    pub members: Vec<(usize, Vec<(usize, usize)>)>,
}

impl Row {
    fn holds(&self, member: &Member) -> bool {
        let (first, last) = (member.offset - self.start, member.end() - 1 - self.start);
        first >= 0 && last < self.size && first / self.word == last / self.word
    }
}

pub(super) struct Planner<'a> {
    pub members: &'a [Member],
    pub lanes: u8,
    pub target: Target,
    /// Whether faster code is worth more code.
    pub thorough: bool,
    /// Whether work-items work in groups. Those past the edge of the data cannot then return, and clamp their ids.
    pub in_groups: bool,
}

impl Planner<'_> {
    pub(super) fn plan(&self, spacing: Spacing) -> AccessPlan {
        let access = self.members[0].access;
        let may_coincide = self.thorough
            && self.in_groups
            && !self.is_store()
            && access.kind == AccessKind::Plain
            && matches!(access.space, Space::Global | Space::Constant)
            && matches!(&spacing, Spacing::Speculated(speculation) if speculation.is_clamped());
        let mut scattered =
            Scattered { patterns: Vec::new(), window: None, pieces: Vec::new(), may_coincide };
        match spacing {
            Spacing::Even(stride) => self
                .dense(stride)
                .map_or_else(|| AccessPlan::Sparse(stride, self.pieces()), AccessPlan::Dense),
            Spacing::Speculated(speculation)
                if let Some(dense) = self.dense(speculation.address().stride) =>
            {
                scattered.pieces = self.pieces();
                if self.suits_window(&speculation, dense) {
                    scattered.patterns = self.patterns(&speculation, dense);
                    let is_spread =
                        scattered.patterns.first().is_some_and(|pattern| pattern.runs == Runs::Spread);
                    scattered.window = Some(dense).filter(|_| !self.is_store() && !is_spread);
                }
                match speculation.may_hold {
                    true => AccessPlan::Tested(speculation, dense, scattered),
                    false => AccessPlan::Scattered(scattered),
                }
            }
            _ => AccessPlan::Scattered(Scattered { pieces: self.pieces(), ..scattered }),
        }
    }

    /// `distances` are the bytes from lane 0 to each lane.
    pub(super) fn plan_fixed(&self, distances: &[i64]) -> FixedPlan {
        let is_even = (0..).zip(distances).all(|(lane, &distance)| distance == lane * distances[1]);
        let dense = self.dense(distances[1]).filter(|_| is_even).map(FixedPlan::Dense);
        let blocks = || self.blocks(distances).map(FixedPlan::Blocks);
        // Where neighbouring lanes lie together, a row for each would read the same bytes again.
        let has_runs = distances.windows(2).any(|pair| (pair[1] - pair[0]).abs() <= self.members[0].size());
        let pieces =
            || if has_runs { (0..self.members.len()).map(Piece::Element).collect() } else { self.pieces() };
        dense.or_else(blocks).unwrap_or_else(|| FixedPlan::Pieces(pieces()))
    }

    fn blocks(&self, distances: &[i64]) -> Option<Blocks> {
        let (origin, lanes) = (self.extent().0, i64::from(self.lanes));
        let size =
            1 << distances.iter().fold(LARGEST_PERMUTED_ELEMENT, |bits, at| bits | at).trailing_zeros();
        let element_of = |member: &Member| (member.offset - origin) / size;
        let fields: Vec<Member> =
            self.members.iter().copied().filter(|member| element_of(member) == 0).collect();
        let field_of = |member: &Member| {
            let offset = member.offset - element_of(member) * size;
            fields.iter().position(|field| (field.offset, field.scalar) == (offset, member.scalar))
        };
        let mut elements: Vec<i64> = self.members.iter().map(element_of).collect();
        elements.sort_unstable();
        elements.dedup();
        let is_regular = elements.len() * fields.len() == self.members.len()
            && fields.iter().all(|field| field.end() <= origin + size);
        let can_shuffle = self.target.has_shuffles && self.lanes <= MOST_PERMUTED_LANES;
        if !is_regular || !can_shuffle || self.members[0].access.kind != AccessKind::Plain {
            return None;
        }

        let in_lanes = |element: i64| distances.iter().map(move |distance| element + distance / size);
        let mut wanted: Vec<i64> = elements.iter().flat_map(|&element| in_lanes(element)).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let last_start = Some(wanted[wanted.len() - 1] + 1 - lanes).filter(|&start| start >= wanted[0])?;
        let mut starts = Vec::new();
        for &element in &wanted {
            if starts.last().is_none_or(|start| element >= start + lanes) {
                starts.push(element.min(last_start));
            }
        }
        let is_filled = wanted.len() == starts.len() * lanes as usize
            && starts.len() == elements.len()
            && fields.iter().map(Member::size).sum::<i64>() == size;
        if !is_filled && (self.is_store() || starts.len() > 2 * elements.len()) {
            return None;
        }
        let place = |element: i64| {
            let block = starts.partition_point(|start| start + lanes <= element);
            (block, (element - starts[block]) as usize)
        };
        let places =
            |member: &Member| Some((field_of(member)?, in_lanes(element_of(member)).map(place).collect()));
        let members = self.members.iter().map(places).collect::<Option<_>>()?;
        let dense = Planner { members: &fields, ..*self }.dense(size)?;
        Some(Blocks { dense, starts: starts.iter().map(|start| start * size).collect(), fields, members })
    }

    fn patterns(&self, speculation: &Speculation, dense: Dense) -> Vec<Pattern> {
        let lengths = (0..self.lanes.ilog2()).map(|exponent| 1 << exponent);
        let likely =
            lengths.filter(|&length| speculation.period.is_none_or(|period| period == length as u64));
        likely
            .filter_map(|length| Some(Pattern { runs: speculation.likely_runs()?, length, dense }))
            .collect()
    }

    fn is_store(&self) -> bool {
        self.members[0].stored.is_some()
    }

    fn dense(&self, stride: i64) -> Option<Dense> {
        let method = match stride {
            0 => DenseMethod::Broadcast,
            _ if self.members.iter().all(|member| member.size() == stride) => DenseMethod::Contiguous,
            _ => self.transposed(stride)?,
        };
        Some(Dense { stride, method })
    }

    fn transposed(&self, stride: i64) -> Option<DenseMethod> {
        let members = self.members;
        let word = members.iter().map(Member::size).fold(1 << (stride | 4).trailing_zeros(), i64::max);
        // An odd factor in the count of words takes a permutation, and a blend for each of them.
        let odd_factor = stride >> stride.trailing_zeros();
        let can_shuffle = odd_factor == 1 || odd_factor <= 7 && self.lanes <= MOST_PERMUTED_LANES;
        if stride % word != 0 || !(1..=MOST_WORDS).contains(&(stride / word)) || !can_shuffle {
            return None;
        }
        // Words start where an aligned member does. The rest of such a word lies in the same page, so it may be read.
        let aligned = members.iter().find(|member| i64::from(member.access.align) >= word);
        let first = members.iter().map(|member| member.offset).min()?;
        let origin = first - aligned.map_or(0, |aligned| (first - aligned.offset).rem_euclid(word));
        let word_of = |offset: i64| (offset - origin) / word;
        let fits_its_word = |member: &Member| {
            let sharing = members.iter().filter(|other| word_of(other.offset) == word_of(member.offset));
            let is_full = sharing.map(Member::size).sum::<i64>() == word;
            word_of(member.offset) == word_of(member.end() - 1)
                && (is_full || aligned.is_some() && !self.is_store())
        };
        members.iter().all(fits_its_word).then_some(DenseMethod::Transposed { word, origin })
    }

    fn suits_window(&self, speculation: &Speculation, Dense { stride, method }: Dense) -> bool {
        let access = self.members[0].access;
        let has_masks = self.target.has_narrow_masks
            || match method {
                DenseMethod::Transposed { word, .. } => word >= 4,
                _ => stride >= 4,
            };
        let is_worth_it = match access.space {
            Space::Local => true,
            Space::Global | Space::Constant => has_masks && speculation.is_periodic(),
            Space::Private | Space::Generic => false,
        };
        let width = stride.unsigned_abs() * u64::from(self.lanes);
        let may_fit =
            speculation.may_hold || speculation.address().spread.is_some_and(|bytes| bytes <= 3 * width);
        self.thorough
            && is_worth_it
            && may_fit
            && access.kind == AccessKind::Plain
            && (LEAST_PERMUTED_LANES..=MOST_PERMUTED_LANES).contains(&self.lanes)
            && (1..=LARGEST_PERMUTED_ELEMENT).contains(&stride)
            && stride.count_ones() == 1
    }

    /// Where the lowest member starts, and the highest ends.
    fn extent(&self) -> (i64, i64) {
        let widen =
            |(start, end): (i64, i64), member: &Member| (start.min(member.offset), end.max(member.end()));
        self.members.iter().fold((i64::MAX, i64::MIN), widen)
    }

    /// Covers the members from the lowest up.
    pub(super) fn pieces(&self) -> Vec<Piece> {
        let mut left: Vec<usize> = (0..self.members.len()).collect();
        left.sort_by_key(|&position| self.members[position].offset);
        let mut pieces = Vec::new();
        while let Some(&first) = left.first() {
            pieces.push(match self.row(&left) {
                Some(row) => {
                    Piece::Row(row, left.extract_if(.., |at| row.holds(&self.members[*at])).collect())
                }
                None => {
                    left.remove(0);
                    Piece::Element(first)
                }
            });
        }
        pieces
    }

    /// The longest row that holds the first of some members, is safe to move, and is at least half wanted.
    fn row(&self, left: &[usize]) -> Option<Row> {
        let (first, (start, end)) = (&self.members[left[0]], self.extent());
        [64, 32, 16, 8, 4].into_iter().find_map(|size: i64| {
            let word = if size <= 8 { size } else { first.size().max(4) };
            let is_aligned = size <= i64::from(first.access.align);
            // The last row of a load may step back over bytes that it does not need.
            let excess = if is_aligned { 0 } else { (first.offset + size - end).max(0) };
            let row = Row { start: first.offset - excess, size, word };
            let held = || left.iter().map(|&at| &self.members[at]).filter(|member| row.holds(member));
            let wanted: i64 = held().map(Member::size).sum();
            let is_safe = if self.is_store() { wanted == size } else { row.start >= start };
            let is_useful = held().count() > 1 && wanted * 2 >= size && size / word <= self.lanes.into();
            (is_safe && is_useful && row.holds(first)).then_some(row)
        })
    }
}
