//! Estimates what each extra lane costs a kernel, in registers and in memory.
//!
//! Cost: linear. Live ranges are intervals of the schedule, which is exact enough for a choice among powers of
//! two.

use super::Plan;
use super::arena::PrivateLayout;
use super::instances;
use super::locks::{polling_functions, spin_lock};
use gantry_analysis::affine::speculation::Speculation;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::Shape;
use gantry_ir::{Block, Function, Loc, Module, Op, Scalar, SecondaryMap, Value};

/// The kernel is analysed as if it had so many lanes.
const TYPICAL_LANES: u8 = 16;
/// In bytes. Lanes that lie further apart are gathered.
const WIDEST_DENSE_STRIDE: i64 = 64;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Profile {
    /// The most 32-bit words that one work-item keeps in vector registers in its hottest code.
    pub live_words: u32,
    /// The same without those that the code only reads, which cost little on the stack.
    pub changing_words: u32,
    /// The instructions of that code, and how many of them gather or scatter.
    pub hot_instructions: u32,
    pub hot_gathers: u32,
    /// Whether that code is in a loop that lanes leave at different times.
    pub has_ragged_loop: bool,
    /// Whether most of those words are halves of 64-bit values, which fill a register with half the lanes.
    pub mostly_64_bit: bool,
    /// More lanes than this would turn transposed accesses into gathers.
    pub most_lanes: Option<u8>,
    pub instructions: u32,
    pub private_bytes: u64,
    /// A loop that waits for another work-item, which may be in the same bundle.
    pub spin_lock: Option<Loc>,
    /// Whether vectors would need so many masks at once that their code would take too long to make.
    pub diverges_too_deeply: bool,
}

pub fn profile(module: &Module, plan: &Plan) -> Profile {
    let private = PrivateLayout::new(module);
    let mut profile = Profile { private_bytes: private.size, ..Profile::default() };
    let polling = polling_functions(module);
    let vectorised =
        instances::analyse_within_budget(module, &Plan { lanes: TYPICAL_LANES, ..*plan }, &private);
    profile.diverges_too_deeply = vectorised.is_none();
    let instances =
        vectorised.unwrap_or_else(|| instances::analyse(module, &Plan { lanes: 1, ..*plan }, &private));
    for (index, instance) in instances.iter().enumerate() {
        let function = &module.functions[instance.function];
        profile.instructions += function.instruction_count() as u32;
        if polling.contains(instance.function) {
            profile.spin_lock = profile.spin_lock.or_else(|| {
                spin_lock(function, &instance.flow, &polling, plan.disjoint_buffers && index == 0)
            });
        }
        if index == 0 {
            measure_hot_code(function, &instance.flow, &mut profile);
        }
    }
    profile
}

/// A condition takes as much room as the words that it chooses between.
fn lane_bytes(scalar: Scalar) -> u32 {
    if scalar == Scalar::Bool { 4 } else { scalar.bytes() }
}

/// Whether an address keeps to a short stride in most bundles, as one that is clamped at an edge does.
fn is_mostly_dense(function: &Function, flow: &Divergence, block: Block, address: Value) -> bool {
    Speculation::new(function, flow, block, TYPICAL_LANES, address, &|_| None).is_some_and(|speculation| {
        speculation.may_hold
            && !speculation.is_periodic()
            && speculation.address().stride.abs() <= WIDEST_DENSE_STRIDE
    })
}

fn measure_hot_code(function: &Function, flow: &Divergence, profile: &mut Profile) {
    let schedule = &flow.schedule;
    let depth = |block| if function.blocks[block].cold { 0 } else { schedule.loops.depth(block) };
    let deepest = schedule.order.iter().map(|&block| depth(block)).max().unwrap_or(0);
    let mut spans = SecondaryMap::<Value, Option<(usize, usize)>>::new();
    let mut changes: Vec<i32> = Vec::new();
    let mut seen = Vec::new();
    for &block in schedule.order.iter().filter(|&&block| depth(block) == deepest) {
        let data = &function.blocks[block];
        profile.has_ragged_loop |=
            schedule.loops.around(block).next().is_some_and(|id| flow.is_divergent(id));
        let loop_start = schedule.loops.headed_by(block).is_some().then_some(changes.len());
        let mut touch = |value: Value, at: usize| {
            if flow.shape(value) == Shape::Varying {
                seen.extend(spans[value].is_none().then_some(value));
                spans[value] = Some((spans[value].map_or(at, |(start, _)| start), at));
            }
        };
        data.params.iter().for_each(|&param| touch(param, loop_start.unwrap_or(changes.len())));
        for &inst in &data.insts {
            function.op(inst).for_each_operand(|operand| touch(operand, changes.len()));
            touch(inst, changes.len());
            changes.push(0);
            profile.hot_instructions += 1;
            if let Op::Load { address, .. } | Op::Store { address, .. } = *function.op(inst) {
                let stride = flow.shape_at(address, block).stride();
                if stride
                    .is_some_and(|bytes| (1..=WIDEST_DENSE_STRIDE).contains(&bytes) && bytes.count_ones() > 1)
                {
                    profile.most_lanes = Some(super::widen::MOST_PERMUTED_LANES);
                }
                let is_dense = match stride {
                    Some(bytes) => bytes.abs() <= WIDEST_DENSE_STRIDE,
                    None => is_mostly_dense(function, flow, block, address),
                };
                profile.hot_gathers += u32::from(!is_dense);
            }
        }
        data.terminator.for_each_operand(|operand| touch(operand, changes.len()));
        changes.push(0);
    }
    // Values from outside the loop stay live throughout, but can be read from the stack at little cost.
    let mut outside = 0;
    let long = seen.iter().filter(|&&value| function.ty(value).scalar.bytes() == 8).count();
    profile.mostly_64_bit = long * 2 > seen.len();
    for value in seen {
        let Some((start, end)) = spans[value] else { continue };
        let size = lane_bytes(function.ty(value).scalar) as i32;
        if schedule.home[value].is_some_and(|home| depth(home) < deepest) {
            outside += size;
        } else {
            changes[start] += size;
            changes[end] -= size;
        }
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live)
    });
    profile.changing_words = (live.max().unwrap_or(0) as u32).div_ceil(4);
    profile.live_words = profile.changing_words + outside as u32 / 8;
}
