//! Decides how much to compile for a launch, and what the code may take for granted.
//!
//! A short launch gets general code from Cranelift. A long one, or a kernel whose short launches have added up,
//! gets the wide tier, with the range and the integer arguments as constants. What is seen to
//! change is never a constant again, and a kernel that keeps needing new code settles on general code.

use crate::geometry::{Geometry, product};
use crate::kernel::LoadedKernel;
use crate::settings::Settings;
use crate::shape::LaunchShape;
use gantry_codegen::Cpu;
use gantry_compiler::native::{Assumptions, Tier};
use gantry_ir::debug::Debugging;
use gantry_ir::{ParamKind, Query, Scalar};
use gantry_opt::{Effort, Known, Specialisation};
use gantry_vectorise::Plan;
use smallvec::SmallVec;

/// Instructions times work-items from which a first launch repays the best code: about 100 µs without it.
const LONG_LAUNCH: u64 = 1 << 20;
/// A kernel with more instructions takes so long to compile that it must prove hot before it is specialised.
const LARGE_KERNEL: u64 = 4000;
/// How many keys with constant sizes and arguments a kernel gets before it must earn more by running.
const FREE_SPECIALISATIONS: usize = 6;
/// How many keys a kernel gets while it is cold, and again once it is hot, before it settles on general code.
const MOST_KEYS: usize = 16;

/// Bytes of the argument block that the code takes as constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pinned {
    offset: u32,
    size: u32,
    bits: u64,
}

impl Pinned {
    fn read(arguments: &[u8], offset: u32, size: u32) -> Self {
        let bytes = &arguments[offset as usize..][..size as usize];
        Self { offset, size, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    fn holds_for(&self, arguments: &[u8]) -> bool {
        *self == Self::read(arguments, self.offset, self.size)
    }
}

/// One launch, as the policy sees it.
pub struct Demand<'a> {
    pub kernel: &'a LoadedKernel,
    pub shape: &'a LaunchShape,
    pub geometry: &'a Geometry,
    pub arguments: &'a [u8],
}

/// What the code for a key has cost, and how long it has run.
pub struct Usage<'a> {
    pub key: &'a SpecialisationKey,
    pub compile_ns: u64,
    pub busy_ns: u64,
    pub is_outgrown: bool,
}

/// Names one specialisation of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecialisationKey {
    pub assumptions: Assumptions,
    pinned: SmallVec<[Pinned; 4]>,
    /// Whether better code is to be had once this has run for long enough.
    pub provisional: bool,
    specialised: bool,
    /// Such code is tuned apart from that which may store round the cache.
    keeps_cached: bool,
}

/// How much of a launch its code takes as constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// Its sizes and integer arguments, and all that `General` does.
    Specialised,
    /// How well its rows fill vectors, and its image formats and samplers.
    General,
    /// So little that a few keys cover every launch.
    Settled,
}

#[derive(Default)]
pub struct History {
    hot: bool,
    /// The offsets of the arguments that have changed.
    unstable: Vec<u32>,
    /// The offset and size of the range in the first specialised launch, and whether a later one differed.
    first_range: Option<[[u64; 3]; 2]>,
    range_is_unstable: bool,
}

impl History {
    pub fn hot_and_changing(kernel: &LoadedKernel) -> Self {
        Self { hot: true, unstable: kernel.offsets.clone(), first_range: None, range_is_unstable: true }
    }

    /// Notes that a launch has proved long while it ran.
    pub fn mark_hot(&mut self) {
        self.hot = true;
    }

    /// The code that a launch should have. `known` lists all that the kernel has had.
    pub fn key(&mut self, demand: &Demand, known: &[Usage]) -> SpecialisationKey {
        self.observe(demand, known);
        if let Some(specialised) = demand.shape.overrides.specialise {
            return self.build(demand, if specialised { Fit::Specialised } else { Fit::General }, self.hot);
        }
        let has_room = known.iter().filter(|usage| usage.key.provisional != self.hot).count() < MOST_KEYS;
        let offer = |fit, may_be_new: bool| {
            Some(self.build(demand, fit, self.hot))
                .filter(|key| may_be_new || known.iter().any(|usage| usage.key == key))
        };
        let specialised = self.hot.then(|| offer(Fit::Specialised, has_room && can_afford_more(known)));
        let unsettled = specialised.flatten().or_else(|| offer(Fit::General, has_room));
        unsettled.unwrap_or_else(|| self.build(demand, Fit::Settled, self.hot))
    }

    /// Other keys whose code is right for a launch, the best first.
    pub fn stand_ins(&self, demand: &Demand) -> impl Iterator<Item = SpecialisationKey> {
        let choices =
            [(Fit::General, true), (Fit::Settled, true), (Fit::General, false), (Fit::Settled, false)];
        let allowed = choices.into_iter().filter(|_| demand.shape.overrides.specialise.is_none());
        allowed.map(|(fit, hot)| self.build(demand, fit, hot))
    }

    fn observe(&mut self, Demand { kernel, shape, arguments, .. }: &Demand, known: &[Usage]) {
        for pinned in known.iter().flat_map(|usage| &usage.key.pinned) {
            if !pinned.holds_for(arguments) && !self.unstable.contains(&pinned.offset) {
                self.unstable.push(pinned.offset);
            }
        }
        let is_long = product(shape.range.global).saturating_mul(kernel.traits().work) >= LONG_LAUNCH;
        self.hot |= known.iter().any(|usage| usage.is_outgrown) || is_long && !is_large(kernel);
        if self.hot {
            let range = [shape.range.offset, shape.range.global];
            self.range_is_unstable |= *self.first_range.get_or_insert(range) != range;
        }
    }

    fn build(&self, demand: &Demand, fit: Fit, hot: bool) -> SpecialisationKey {
        let (is_large, specialised) = (is_large(demand.kernel), fit == Fit::Specialised);
        let mut key = SpecialisationKey {
            assumptions: general_assumptions(demand, fit, hot || is_large || specialised),
            pinned: SmallVec::new(),
            provisional: !hot && demand.shape.overrides.specialise.is_none(),
            specialised,
            keeps_cached: demand.shape.overrides.keeps_cached && hot,
        };
        key.pin_arguments(demand, fit, &self.unstable);
        if specialised {
            key.pin_sizes(demand, !self.range_is_unstable);
        } else if fit == Fit::General && has_fixed_tiles(demand) {
            key.pin_sizes(demand, false);
        } else if is_large || fit == Fit::Settled {
            key.assumptions.whole_lanes = 1;
        }
        key
    }
}

fn is_large(kernel: &LoadedKernel) -> bool {
    kernel.traits().size > LARGE_KERNEL
}

/// Whether every launch has tiles of this size, as the kernel requires it of its groups.
fn has_fixed_tiles(Demand { kernel, geometry, .. }: &Demand) -> bool {
    kernel.info().required_group_size.is_some() && !geometry.merged
}

fn can_afford_more(known: &[Usage]) -> bool {
    let compiling: u64 = known.iter().map(|usage| usage.compile_ns).sum();
    let running: u64 = known.iter().map(|usage| usage.busy_ns).sum();
    known.iter().filter(|usage| usage.key.specialised).count() < FREE_SPECIALISATIONS
        || compiling * 4 < running
}

fn general_assumptions(Demand { kernel, shape, geometry, .. }: &Demand, fit: Fit, best: bool) -> Assumptions {
    let (mut overrides, debugging) =
        (Settings::get().complete(shape.overrides), crate::debug::level_for(kernel));
    let is_stepped = debugging == Debugging::Variables;
    if is_stepped {
        (overrides.tier, overrides.lanes) = (Some(Tier::Cranelift), Some(1));
    }
    let best = best && !is_stepped;
    let cpu = overrides.cpu.unwrap_or_else(Cpu::host);
    let wide = cpu.wide_register_bytes().is_some() && overrides.tier.map_or(best, |tier| tier == Tier::Wide);
    // Each lane count is compiled apart, so quick code and settled code tell few of them apart.
    let lanes = match geometry.most_lanes {
        2..=32 if fit == Fit::Settled => 16,
        lanes => lanes,
    };
    let lanes = lanes.min(if best { u8::MAX } else { 8 });
    let single_rows = [0, 1, 2].map(|dimension| dimension >= shape.range.dimensions);
    let plan = Plan {
        lanes,
        layout: geometry.layout,
        merged: geometry.merged,
        extents: single_rows.map(|single| single.then_some(1)),
        whole_bundles: false,
        small_buffers: shape.small_buffers,
        disjoint_buffers: best && shape.disjoint,
        streaming: false,
        thorough: best,
        keeps_variables: false,
    };
    let specialisation = Specialisation {
        disjoint_buffers: plan.disjoint_buffers,
        small_buffers: plan.small_buffers,
        unknown_buffers: shape.unknown_memory,
        has_fma: cpu.has_fma(),
        effort: if best { Effort::Full } else { Effort::Quick },
        debugging,
        ..Specialisation::default()
    };
    let needed = if kernel.traits().has_sub_groups {
        kernel.info().sub_group_size()
    } else {
        overrides.lanes.unwrap_or(lanes)
    };
    Assumptions {
        tier: if wide { Tier::Wide } else { Tier::Cranelift },
        cpu,
        plan,
        whole_lanes: geometry.whole_lanes.min(needed),
        forced_lanes: overrides.lanes,
        specialisation,
    }
}

impl SpecialisationKey {
    pub fn suits(&self, arguments: &[u8]) -> bool {
        self.pinned.iter().all(|pinned| pinned.holds_for(arguments))
    }

    /// Sampling is slow in its general form, so only settled code leaves a format or sampler open, and only
    /// one that has changed.
    fn pin_arguments(&mut self, Demand { kernel, arguments, .. }: &Demand, fit: Fit, unstable: &[u32]) {
        let pins_integer = |offset| fit == Fit::Specialised && !unstable.contains(&offset);
        let pins_sampling = |offset| fit != Fit::Settled || !unstable.contains(&offset);
        for (param, &offset) in kernel.info().params.iter().zip(&kernel.offsets) {
            let mut pin = |offset: u32, size: u32| {
                self.pinned.push(Pinned::read(arguments, offset, size));
                self.pinned[self.pinned.len() - 1].bits
            };
            let (known, count) = match param.kind {
                ParamKind::Image(..) if pins_sampling(offset + 6) => {
                    (Known::ImageFormat(pin(offset + 6, 2) as u16), 1)
                }
                ParamKind::Sampler if pins_sampling(offset) => (Known::Bits(pin(offset, 4)), 1),
                ParamKind::Number { scalar, components: 1 }
                    if Scalar::is_int(scalar) && pins_integer(offset) =>
                {
                    (Known::Bits(pin(offset, scalar.bytes())), 1)
                }
                ParamKind::Number { components, .. } => (Known::Unknown, components.into()),
                ParamKind::Aggregate | ParamKind::Pointer(_) | ParamKind::Image(..) | ParamKind::Sampler => {
                    (Known::Unknown, 1)
                }
            };
            self.assumptions.specialisation.params.extend(std::iter::repeat_n(known, count));
        }
    }

    fn pin_sizes(&mut self, Demand { shape, geometry, .. }: &Demand, on_range: bool) {
        let (range, queries) = (&shape.range, &mut self.assumptions.specialisation.queries);
        for (index, dimension) in (0..3).zip(0..) {
            let (local, is_uniform) =
                (geometry.local[index], range.global[index].is_multiple_of(geometry.local[index]));
            if on_range {
                queries.push((Query::GlobalOffset(dimension), range.offset[index]));
                queries.push((Query::GlobalSize(dimension), range.global[index]));
                queries.push((Query::NumGroups(dimension), geometry.groups[index]));
            }
            if geometry.merged && range.local.is_none() && !on_range {
                continue;
            }
            queries.push((Query::EnqueuedLocalSize(dimension), local));
            queries.extend(is_uniform.then_some((Query::LocalSize(dimension), local)));
            queries.extend((local == 1).then_some((Query::LocalId(dimension), 0)));
            if !geometry.merged && is_uniform {
                self.assumptions.plan.extents[index] = Some(local as u32);
            }
        }
    }
}
