//! Presents a machine function to `regalloc2`.

use super::isa::{CALLEE_SAVED, CALLER_SAVED, R11, RAX};
use super::machine::{Item, MachineFunction, Sequence, Special};
use crate::wide::spills::remove_needless_moves;
use crate::wide::target::RegisterFile;
use gantry_ir::timing::time;
use regalloc2::{
    Block, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, Output, PReg, PRegSet,
    RegAllocError, RegClass, RegallocOptions, VReg,
};
use smallvec::SmallVec;

pub const fn general(register: u8) -> PReg {
    PReg::new(register as usize, RegClass::Int)
}

/// Drops the removed items, and allocates registers for the rest.
///
/// A plain instruction's operands are its sources, in the order of `map_sources`, and then its result.
pub fn allocate(function: &mut MachineFunction, target: RegisterFile) -> Result<Output, RegAllocError> {
    let mut kept = 0;
    for block in &mut function.blocks {
        let count_kept = |items: &[Item]| items.iter().filter(|item| !matches!(item, Item::Removed)).count();
        let (items, mut counted, mut count) = (&function.items[block.items.clone()], 0, 0);
        for (index, _) in &mut block.lines {
            count += count_kept(&items[counted..*index]);
            counted = std::mem::replace(index, count);
        }
        count += count_kept(&items[counted..]);
        block.items = kept..kept + count;
        kept += count;
    }
    function.items.retain(|item| !matches!(item, Item::Removed));
    let environment = environment(target);
    let view = View::new(function, &environment);
    let mut allocation = regalloc2::run(&view, &environment, &RegallocOptions::default())?;
    time("spills", || remove_needless_moves(&view, &mut allocation));
    Ok(allocation)
}

fn environment(target: RegisterFile) -> MachineEnv {
    let set = |numbers: std::ops::Range<u32>, class| {
        numbers.map(|number| PReg::new(number as usize, class)).collect()
    };
    // `k0` cannot be a write mask, but it serves to break cycles of moves.
    let masks = set(1..if target.has_masks() { 8 } else { 1 }, RegClass::Float);
    MachineEnv {
        preferred_regs_by_class: [
            CALLER_SAVED.into_iter().map(general).collect(),
            masks,
            set(0..target.vector_registers(), RegClass::Vector),
        ],
        non_preferred_regs_by_class: [
            CALLEE_SAVED.into_iter().map(general).collect(),
            PRegSet::empty(),
            PRegSet::empty(),
        ],
        scratch_by_class: [None, Some(PReg::new(0, RegClass::Float)), None],
        fixed_stack_slots: Vec::new(),
    }
}

struct View<'a> {
    function: &'a MachineFunction,
    operands: Vec<Operand>,
    /// Where each item's operands start, and where the last one's end.
    starts: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
    caller_saved: PRegSet,
}

impl<'a> View<'a> {
    fn new(function: &'a MachineFunction, environment: &MachineEnv) -> Self {
        let mut operands = Vec::with_capacity(3 * function.items.len());
        let mut starts = Vec::with_capacity(function.items.len() + 1);
        for item in &function.items {
            starts.push(operands.len() as u32);
            match item {
                Item::Plain(inst) | Item::GuardedStore(inst) => {
                    inst.for_each_source(|source, anywhere| {
                        operands.push(if anywhere {
                            Operand::any_use(source)
                        } else {
                            Operand::reg_use(source)
                        });
                    });
                    operands.extend(inst.result.map(|result| match inst.tied {
                        Some(_) => Operand::reg_reuse_def(result, 0),
                        None => Operand::reg_def(result),
                    }));
                }
                Item::Special(special) => operands.extend(&special.operands),
                _ => {}
            }
        }
        starts.push(operands.len() as u32);
        let mut predecessors = vec![SmallVec::new(); function.blocks.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            block.successors.iter().for_each(|next| predecessors[next.index()].push(Block::new(index)));
        }
        let caller_saved =
            environment.preferred_regs_by_class.into_iter().fold(PRegSet::empty(), |a, b| a | b);
        Self { function, operands, starts, predecessors, caller_saved }
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.function.items.len()
    }

    fn num_blocks(&self) -> usize {
        self.function.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let items = &self.function.blocks[block.index()].items;
        InstRange::new(Inst::new(items.start), Inst::new(items.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.function.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.function.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.function.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.function.items[inst.index()], Item::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.function.items[inst.index()], Item::Jump | Item::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.function.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.starts[inst.index()] as usize..self.starts[inst.index() + 1] as usize]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let Item::Special(special) = &self.function.items[inst.index()] else { return PRegSet::empty() };
        let Special { sequence: Sequence::Call { preserves, .. }, operands } = &**special else {
            return PRegSet::empty();
        };
        let mut clobbers =
            if *preserves { [RAX, R11].into_iter().map(general).collect() } else { self.caller_saved };
        for operand in operands {
            if let (OperandKind::Def, OperandConstraint::FixedReg(result)) =
                (operand.kind(), operand.constraint())
            {
                clobbers.remove(result);
            }
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.function.registers
    }

    /// In words of 8 bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Vector { usize::from(self.function.vector_bytes) / 8 } else { 1 }
    }
}
