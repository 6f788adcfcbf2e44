//! What a kernel uses and roughly what it costs, found before any optimisation.

use super::arena::operations;
use gantry_analysis::call_order::callers_first;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{EntitySet, FuncId, Inline, Kernel, Module, Op, ParamKind, Query, SecondaryMap, Space};

#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// Whether work-items of a group can communicate: by barriers, local memory or sub-groups.
    pub cooperates: bool,
    /// Whether, in groups of one work-item, all that can be dropped or made private at no loss.
    pub can_privatise: bool,
    pub has_barriers: bool,
    pub has_sub_groups: bool,
    pub sub_group_size: u8,
    /// Whether a work-item can tell which group it is in.
    pub sees_groups: bool,
    pub has_loops: bool,
    /// Whether a loop might wait for another work-item. Only the optimised kernel shows whether one does.
    pub might_wait: bool,
    pub calls_host: bool,
    /// The dimension along which work-items seem to walk through memory.
    pub axis: usize,
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// Instructions in the functions that the kernel reaches.
    pub size: u64,
    /// Instructions that a work-item may run, guessing the trips of each loop.
    pub work: u64,
}

const GUESSED_TRIPS: u64 = 32;
const MOST_WORK: u64 = 1 << 24;

impl Traits {
    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        let mut traits =
            Self { can_privatise: true, sub_group_size: kernel.sub_group_size(), ..Self::default() };
        let mut work = SecondaryMap::<FuncId, u64>::new();
        let mut locals = EntitySet::new();
        for id in callers_first(module, kernel.function).into_iter().rev() {
            let function = &module.functions[id];
            operations(function).for_each(|op| traits.note(op));
            for op in operations(function) {
                if let Op::GlobalAddress(global) = *op
                    && module.globals[global].space == Space::Local
                {
                    // A slot belongs to one function.
                    traits.can_privatise &= id == kernel.function;
                    let size = if locals.insert(global) { module.globals[global].size } else { 0 };
                    traits.local_bytes = traits.local_bytes.saturating_add(size);
                }
            }
            traits.might_wait |= super::progress::reads_polls(function);
            traits.size += function.instruction_count() as u64;
            traits.private_bytes =
                function.slots.values().fold(traits.private_bytes, |sum, slot| sum.saturating_add(slot.size));
            if function.inline == Inline::Cold {
                continue;
            }
            let cfg = Cfg::new(function);
            let loops = Loops::new(&cfg, &Dominators::new(&cfg));
            traits.has_loops |= !loops.loops.is_empty() || !loops.reducible;
            let cost = |op: &Op| if let Op::Call(callee, _) = *op { work[callee] } else { 1 };
            let blocks = cfg.order.iter().map(|&block| {
                let once: u64 =
                    function.blocks[block].insts.iter().map(|&inst| cost(function.op(inst))).sum();
                (once.min(MOST_WORK) * GUESSED_TRIPS.pow(loops.depth(block).min(3))).min(MOST_WORK)
            });
            work[id] = blocks.sum::<u64>().min(MOST_WORK);
        }
        traits.might_wait &= traits.has_loops;
        traits.work = work[kernel.function].max(1);
        let local_arguments =
            kernel.params.iter().any(|param| param.kind == ParamKind::Pointer(Space::Local));
        traits.cooperates =
            traits.has_barriers || traits.has_sub_groups || traits.local_bytes > 0 || local_arguments;
        traits.can_privatise &= !(local_arguments || traits.has_sub_groups || traits.calls_host);
        // Printed lines keep their usual order, and sub-groups are defined by dimension 0.
        if !traits.calls_host && !traits.has_sub_groups {
            traits.axis = super::axis::preferred(&module.functions[kernel.function]);
        }
        traits
    }

    fn note(&mut self, op: &Op) {
        use Query::*;
        match op {
            Op::Barrier => self.has_barriers = true,
            Op::SubGroup { .. } | Op::Query(MaxSubGroupSize | SubGroupId | SubGroupLocalId) => {
                self.has_sub_groups = true
            }
            Op::Query(LocalId(_) | GroupId(_) | LocalSize(_)) => self.sees_groups = true,
            Op::Host(..) => self.calls_host = true,
            // The answer would change, and an atomic on private memory would take a lock.
            Op::SpaceOf(_)
            | Op::Atomic { space: Space::Local, .. }
            | Op::CompareExchange { space: Space::Local, .. } => self.can_privatise = false,
            _ => {}
        }
    }
}
