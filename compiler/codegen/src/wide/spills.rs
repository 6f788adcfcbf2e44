//! Removes the spills and reloads that the register allocator repeats from block to block.
//!
//! A value that is reloaded for one use often stays in its register up to a join or a back edge, and is stored there
//! again, although its slot has it still. Without that store, the reloads on the other paths have no use either.
//!
//! Requires: blocks are in reverse postorder, and no register has a number above 31. Cost: linear, for a few sweeps.

use regalloc2::{Allocation, Block, Edit, Function, InstPosition, OperandKind, Output, PReg};

/// Each sweep sees through one more level of loops. Past this many, the code stays as it is.
const MOST_SWEEPS: usize = 10;
const REGISTERS_IN_CLASS: usize = 32;
const NO_SLOT: u32 = u32::MAX;

/// For each register, a slot that holds the same bits.
type Mirrors = [u32; 3 * REGISTERS_IN_CLASS];
type RegisterSet = u128;

#[derive(Clone, Copy)]
enum Step {
    /// With its index among the allocator's edits.
    Move(usize, Allocation, Allocation),
    /// A run of instructions: the registers whose earlier contents it reads, and those that it writes.
    Work { reads: RegisterSet, writes: RegisterSet },
}

fn number(register: PReg) -> usize {
    register.class() as usize * REGISTERS_IN_CLASS + register.hw_enc()
}

fn set_of(place: Allocation) -> RegisterSet {
    place.as_reg().map_or(0, |register| 1 << number(register))
}

/// Requires: instructions write only registers.
pub fn remove_needless_moves(function: &impl Function, allocation: &mut Output) {
    if allocation.num_spillslots == 0 {
        return;
    }
    let mut steps = steps(function, allocation);
    let mut is_needless = vec![false; allocation.edits.len()];
    for find in [repeated_stores, unread_moves] {
        find(function, &steps).into_iter().flatten().for_each(|edit| is_needless[edit] = true);
        for block in &mut steps {
            block.retain(|step| !matches!(*step, Step::Move(edit, ..) if is_needless[edit]));
        }
    }
    let mut is_needless = is_needless.into_iter();
    allocation.edits.retain(|_| is_needless.next() == Some(false));
}

/// For each block.
fn steps(function: &impl Function, allocation: &Output) -> Vec<Vec<Step>> {
    let mut edits = allocation.edits.iter().enumerate().peekable();
    let of_block = |block: usize| {
        let mut steps = Vec::new();
        for inst in function.block_insns(Block::new(block)).iter() {
            for side in [InstPosition::Before, InstPosition::After] {
                while let Some((edit, &(_, Edit::Move { from, to }))) =
                    edits.next_if(|(_, (at, _))| (at.inst(), at.pos()) == (inst, side))
                {
                    steps.push(Step::Move(edit, from, to));
                }
                if side == InstPosition::Before {
                    add_instruction(&mut steps, function, allocation, inst);
                }
            }
        }
        steps
    };
    (0..function.num_blocks()).map(of_block).collect()
}

fn add_instruction(
    steps: &mut Vec<Step>,
    function: &impl Function,
    allocation: &Output,
    inst: regalloc2::Inst,
) {
    let clobbers = function.inst_clobbers(inst).into_iter();
    let (mut used, mut defined) = (0, clobbers.fold(0, |set, register| set | 1 << number(register)));
    for (operand, &place) in function.inst_operands(inst).iter().zip(allocation.inst_allocs(inst)) {
        match operand.kind() {
            OperandKind::Use => used |= set_of(place),
            OperandKind::Def => defined |= set_of(place),
        }
        debug_assert!(operand.kind() == OperandKind::Use || place.is_reg());
    }
    match steps.last_mut() {
        Some(Step::Work { reads, writes }) => {
            (*reads, *writes) = (*reads | used & !*writes, *writes | defined)
        }
        _ => steps.push(Step::Work { reads: used, writes: defined }),
    }
}

/// Calls `sweep` until it changes nothing, and gives the edits that the last call found.
fn when_settled(mut sweep: impl FnMut(&mut Vec<usize>) -> bool) -> Option<Vec<usize>> {
    (0..MOST_SWEEPS).find_map(|_| {
        let mut found = Vec::new();
        (!sweep(&mut found)).then_some(found)
    })
}

fn repeated_stores(function: &impl Function, steps: &[Vec<Step>]) -> Option<Vec<usize>> {
    let mut at_ends: Vec<Option<Mirrors>> = vec![None; steps.len()];
    when_settled(|found| {
        let mut changed = false;
        for (block, steps) in steps.iter().enumerate() {
            let sources =
                function.block_preds(Block::new(block)).iter().filter_map(|source| at_ends[source.index()]);
            let agreed = |a: Mirrors, b: Mirrors| {
                std::array::from_fn(|at| if a[at] == b[at] { a[at] } else { NO_SLOT })
            };
            let mut mirrors = sources.reduce(agreed).unwrap_or([NO_SLOT; _]);
            found.extend(steps.iter().filter_map(|&step| follow(&mut mirrors, step)));
            changed |= at_ends[block].replace(mirrors) != Some(mirrors);
        }
        changed
    })
}

/// Gives the edit of a store that changes nothing.
fn follow(mirrors: &mut Mirrors, step: Step) -> Option<usize> {
    let slot = |place: Allocation| place.as_stack().map_or(NO_SLOT, |slot| slot.index() as u32);
    match step {
        Step::Work { mut writes, .. } => {
            while writes != 0 {
                mirrors[writes.trailing_zeros() as usize] = NO_SLOT;
                writes &= writes - 1;
            }
        }
        Step::Move(edit, from, to) => match (from.as_reg().map(number), to.as_reg().map(number)) {
            (source, Some(target)) => mirrors[target] = source.map_or(slot(from), |source| mirrors[source]),
            (Some(source), None) if mirrors[source] == slot(to) => return Some(edit),
            (source, None) => {
                *mirrors = mirrors.map(|mirror| if mirror == slot(to) { NO_SLOT } else { mirror });
                source.into_iter().for_each(|source| mirrors[source] = slot(to));
            }
        },
    }
    None
}

/// Those into a register that nothing reads.
fn unread_moves(function: &impl Function, steps: &[Vec<Step>]) -> Option<Vec<usize>> {
    let mut at_starts: Vec<RegisterSet> = vec![0; steps.len()];
    when_settled(|found| {
        let mut changed = false;
        for (block, steps) in steps.iter().enumerate().rev() {
            let targets = function.block_succs(Block::new(block)).iter();
            let mut live = targets.fold(0, |live, target| live | at_starts[target.index()]);
            for &step in steps.iter().rev() {
                match step {
                    Step::Work { reads, writes } => live = live & !writes | reads,
                    Step::Move(edit, _, to) if to.is_reg() && live & set_of(to) == 0 => found.push(edit),
                    Step::Move(_, from, to) => live = live & !set_of(to) | set_of(from),
                }
            }
            changed |= std::mem::replace(&mut at_starts[block], live) != live;
        }
        changed
    })
}
