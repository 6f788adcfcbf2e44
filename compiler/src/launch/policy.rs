//! Decides how much to compile for a launch, and what the code may take for granted.
//!
//! A short launch gets general code from Cranelift. A long one, or a kernel whose short launches have added up,
//! gets the wide tier, with the range and the integer arguments as constants. What is seen to
//! change is never a constant again, and a kernel that keeps needing new code falls back on general code.

use super::geometry::{Geometry, product};
use super::settings::Settings;
use super::site::Site;
use super::{BufferExtent, KernelCode, NdRange, Overrides, Request, Tier};
use gantry_codegen::Cpu;
use gantry_ir::{ParamKind, Query, Scalar};
use gantry_opt::group::Plan;
use gantry_opt::{Effort, Known, SMALL_OBJECT_BYTES, Specialisation};
use smallvec::SmallVec;
use std::sync::Arc;

/// Instructions times work-items from which a first launch repays the best code: about 100 µs without it.
const LONG_LAUNCH: u64 = 1 << 20;
/// A kernel with more instructions takes so long to compile that it must prove hot before it is specialised.
const LARGE_KERNEL: u64 = 4000;
/// How many specialised sites a kernel gets before it must earn more by running.
const FREE_SPECIALISATIONS: usize = 6;

/// Whether a launch's stores should bypass the cache, going by the size of its buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streaming {
    Never,
    WorthTrying,
    Likely,
}

/// All of a request that the choice of code depends on, apart from the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Circumstances {
    pub range: NdRange,
    pub threads: usize,
    pub streaming: Streaming,
    small_buffers: bool,
    unknown_memory: bool,
    disjoint: bool,
    overrides: Overrides,
}

impl Circumstances {
    pub fn of(request: &Request) -> Self {
        let buffers = request.buffers;
        let overlap = |a: &BufferExtent, b: &BufferExtent| {
            a.address < b.address + b.size && b.address < a.address + a.size
        };
        let is_apart = |(index, buffer): (usize, &BufferExtent)| {
            !buffers[..index].iter().any(|other| overlap(buffer, other))
        };
        let streaming = match buffers.iter().map(|buffer| buffer.size >> 20).sum() {
            0..16u64 => Streaming::Never,
            16..64 => Streaming::WorthTrying,
            _ => Streaming::Likely,
        };
        Self {
            range: request.range,
            threads: request.threads,
            streaming,
            small_buffers: !request.unknown_memory
                && buffers.iter().all(|buffer| buffer.size <= SMALL_OBJECT_BYTES),
            unknown_memory: request.unknown_memory,
            disjoint: !request.unknown_memory
                && buffers.len() <= 32
                && buffers.iter().enumerate().all(is_apart),
            overrides: request.overrides,
        }
    }
}

/// Bytes of the argument block that the code takes as constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pinned {
    offset: u32,
    size: u32,
    bits: u64,
}

impl Pinned {
    fn read(arguments: &[u8], offset: u32, size: u32) -> Self {
        let bytes = &arguments[offset as usize..][..size as usize];
        Self { offset, size, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    pub fn holds_for(&self, arguments: &[u8]) -> bool {
        *self == Self::read(arguments, self.offset, self.size)
    }
}

/// What all the code of one site assumes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub tier: Tier,
    pub cpu: Cpu,
    /// With the most lanes that are of use. Each variant sets its own, and what depends on them.
    pub plan: Plan,
    pub whole_lanes: u8,
    pub forced_lanes: Option<u8>,
    pub specialisation: Specialisation,
    pub pinned: SmallVec<[Pinned; 4]>,
    /// Whether better code is to be had once this has run for long enough.
    pub provisional: bool,
    specialised: bool,
}

#[derive(Default)]
pub struct History {
    hot: bool,
    /// The offsets of the integer arguments that have changed.
    unstable: Vec<u32>,
    /// The offset and size of the range in the first specialised launch, and whether a later one differed.
    first_range: Option<[[u64; 3]; 2]>,
    range_is_unstable: bool,
}

impl History {
    pub fn hot_and_changing(kernel: &KernelCode) -> Self {
        Self {
            hot: true,
            unstable: kernel.argument_offsets().to_vec(),
            first_range: None,
            range_is_unstable: true,
        }
    }

    pub fn key(
        &mut self,
        kernel: &KernelCode,
        sites: &[Arc<Site>],
        circumstances: &Circumstances,
        geometry: &Geometry,
        arguments: &[u8],
    ) -> Key {
        for pinned in
            sites.iter().flat_map(|site| &site.key.pinned).filter(|pinned| !pinned.holds_for(arguments))
        {
            if !self.unstable.contains(&pinned.offset) {
                self.unstable.push(pinned.offset);
            }
        }
        let overrides = Settings::get().complete(circumstances.overrides);
        let is_large = kernel.traits().size > LARGE_KERNEL;
        let is_long = product(circumstances.range.global).saturating_mul(kernel.traits().work) >= LONG_LAUNCH;
        self.hot |= sites.iter().any(|site| site.is_outgrown()) || is_long && !is_large;
        if self.hot {
            let range = [circumstances.range.offset, circumstances.range.global];
            self.range_is_unstable |= *self.first_range.get_or_insert(range) != range;
        }
        let build = |specialised: bool| {
            let best = self.hot || is_large || specialised;
            let mut key = Key::general(kernel, circumstances, geometry, overrides, best);
            key.provisional = !self.hot && overrides.specialise.is_none();
            key.pin_arguments(kernel, arguments, |offset| specialised && !self.unstable.contains(&offset));
            if specialised {
                key.specialise(circumstances, geometry, !self.range_is_unstable);
            } else if is_large {
                key.whole_lanes = 1;
            }
            key
        };
        if let Some(specialised) = overrides.specialise.or((!self.hot).then_some(false)) {
            return build(specialised);
        }
        let key = build(true);
        let specialised = sites.iter().filter(|site| site.key.specialised);
        let (compiling, running) =
            sites.iter().fold((0, 0), |sums, site| (sums.0 + site.compile_ns(), sums.1 + site.busy_ns()));
        let affordable = specialised.count() < FREE_SPECIALISATIONS || compiling * 4 < running;
        if affordable || sites.iter().any(|site| site.key == key) { key } else { build(false) }
    }
}

impl Key {
    fn general(
        kernel: &KernelCode,
        circumstances: &Circumstances,
        geometry: &Geometry,
        overrides: Overrides,
        best: bool,
    ) -> Self {
        let cpu = overrides.cpu.unwrap_or_else(Cpu::host);
        let wide =
            cpu.wide_register_bytes().is_some() && overrides.tier.map_or(best, |tier| tier == Tier::Wide);
        // Each lane count is compiled apart, so quick code tells few of them apart.
        let lanes = geometry.most_lanes.min(if best { u8::MAX } else { 8 });
        let single_rows = [0, 1, 2].map(|dimension| dimension >= circumstances.range.dimensions);
        let plan = Plan {
            lanes,
            layout: geometry.layout,
            merged: geometry.merged,
            extents: single_rows.map(|single| single.then_some(1)),
            whole_bundles: false,
            small_buffers: circumstances.small_buffers,
            streaming: false,
            thorough: best,
        };
        let specialisation = Specialisation {
            disjoint_buffers: best && circumstances.disjoint,
            small_buffers: plan.small_buffers,
            unknown_buffers: circumstances.unknown_memory,
            has_fma: cpu.has_fma(),
            effort: if best { Effort::Full } else { Effort::Quick },
            ..Specialisation::default()
        };
        let needed = if kernel.traits().has_sub_groups {
            gantry_ir::SUB_GROUP_SIZE
        } else {
            overrides.lanes.unwrap_or(lanes)
        };
        Self {
            tier: if wide { Tier::Wide } else { Tier::Cranelift },
            cpu,
            plan,
            whole_lanes: geometry.whole_lanes.min(needed),
            forced_lanes: overrides.lanes,
            specialisation,
            pinned: SmallVec::new(),
            provisional: false,
            specialised: false,
        }
    }

    /// Formats and samplers are always constant, since sampling is slow in its general form.
    fn pin_arguments(&mut self, kernel: &KernelCode, arguments: &[u8], is_stable: impl Fn(u32) -> bool) {
        for (param, &offset) in kernel.info().params.iter().zip(kernel.argument_offsets()) {
            let mut pin = |offset: u32, size: u32| {
                self.pinned.push(Pinned::read(arguments, offset, size));
                self.pinned[self.pinned.len() - 1].bits
            };
            let (known, count) = match param.kind {
                ParamKind::Image(..) => (Known::ImageFormat(pin(offset + 6, 2) as u16), 1),
                ParamKind::Sampler => (Known::Bits(pin(offset, 4)), 1),
                ParamKind::Number { scalar, components: 1 }
                    if Scalar::is_int(scalar) && is_stable(offset) =>
                {
                    (Known::Bits(pin(offset, scalar.bytes())), 1)
                }
                ParamKind::Number { components, .. } => (Known::Unknown, components.into()),
                ParamKind::Aggregate | ParamKind::Pointer(_) => (Known::Unknown, 1),
            };
            self.specialisation.params.extend(std::iter::repeat_n(known, count));
        }
    }

    fn specialise(&mut self, circumstances: &Circumstances, geometry: &Geometry, on_range: bool) {
        self.specialised = true;
        let (range, queries) = (&circumstances.range, &mut self.specialisation.queries);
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
                self.plan.extents[index] = Some(local as u32);
            }
        }
    }
}
