//! Removes the instructions that folding made dead, and arranges operands so as to need few moves.

use super::isa::{Effect, Immediate, Symmetry, table};
use super::machine::{Inst, Item, MachineFunction, Memory, Rm};
use regalloc2::VReg;

const UNUSED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Life {
    defined: u32,
    nest: u32,
    last_use: u32,
    /// Of a parameter. Uses after its loop are usually reached from the loop's head, and not through its body.
    last_use_in_nest: u32,
    /// Whether it is a block's parameter or shares one's register, and so may be carried round a loop.
    carried: bool,
}

pub fn refine(function: &mut MachineFunction) {
    let mut lives =
        vec![
            Life { defined: 0, nest: 0, last_use: UNUSED, last_use_in_nest: UNUSED, carried: false };
            function.registers
        ];
    for block in &function.blocks {
        for param in &block.params {
            let life = &mut lives[param.vreg()];
            (life.defined, life.nest, life.carried) = (block.items.start as u32, block.nest, true);
        }
    }
    remove_dead(function, &mut lives);
    for block in &function.blocks {
        for position in block.items.clone() {
            let Item::Plain(inst) = &mut function.items[position] else { continue };
            let Some(result) = inst.result else { continue };
            // What it is worth to overwrite a source: nothing unless this is its last use.
            let worth = |source: VReg| {
                let life = lives[source.vreg()];
                let dies = [life.last_use, life.last_use_in_nest].contains(&(position as u32))
                    && life.nest == block.nest;
                if dies { 1 + u8::from(life.carried) } else { 0 }
            };
            choose_tied(inst, worth);
            // The oldest source is the likeliest to be spilled, and `rm` can read it from the stack.
            if let (Some(vvvv), Rm::Register(rm)) = (inst.vvvv, inst.rm)
                && inst.opcode.symmetry != Symmetry::None
                && lives[vvvv.vreg()].defined < lives[rm.vreg()].defined
            {
                inst.swap_untied();
            }
            let carried = inst.tied.is_some_and(|tied| lives[tied.vreg()].carried);
            let life = &mut lives[result.vreg()];
            (life.defined, life.nest, life.carried) = (position as u32, block.nest, carried);
        }
    }
}

/// One backward sweep finds every dead instruction, since definitions come before their uses.
fn remove_dead(function: &mut MachineFunction, lives: &mut [Life]) {
    for block in function.blocks.iter().rev() {
        let note_use = |lives: &mut [Life], source: VReg, position: usize| {
            let life = &mut lives[source.vreg()];
            if life.last_use == UNUSED {
                life.last_use = position as u32;
            }
            if life.last_use_in_nest == UNUSED && life.carried && life.nest == block.nest {
                life.last_use_in_nest = position as u32;
            }
        };
        block.arguments.iter().for_each(|&argument| note_use(lives, argument, block.items.end - 1));
        let mut flags_needed = false;
        for position in block.items.clone().rev() {
            let item = &mut function.items[position];
            match item {
                Item::Plain(inst) => {
                    let used = inst.result.is_some_and(|result| lives[result.vreg()].last_use != UNUSED);
                    let needed = match inst.opcode.effect {
                        Effect::None => used,
                        Effect::Always => true,
                        Effect::SetsFlags => std::mem::take(&mut flags_needed) || used,
                        Effect::ReadsFlags => {
                            flags_needed |= used;
                            used
                        }
                    };
                    if !needed {
                        *item = Item::Removed;
                    }
                }
                Item::Branch(_) | Item::GuardedStore(_) => flags_needed = true,
                _ => {}
            }
            item.for_each_source(|source| note_use(lives, source, position));
        }
    }
}

fn choose_tied(inst: &mut Inst, worth: impl Fn(VReg) -> u8) {
    let (Some(tied), None) = (inst.tied, inst.mask) else { return };
    let in_rm = if let Rm::Register(rm) = inst.rm { worth(rm) } else { 0 };
    match (inst.opcode.symmetry, inst.vvvv) {
        (Symmetry::Fused | Symmetry::Ternary, Some(vvvv)) if worth(vvvv).max(in_rm) > worth(tied) => {
            if in_rm > worth(vvvv) {
                inst.swap_untied();
            }
            inst.swap_tied();
        }
        (Symmetry::Commutative, None) if in_rm > worth(tied) => inst.swap_tied(),
        _ if worth(tied) == 0 => *inst = without_tie(inst, tied).unwrap_or(*inst),
        _ => {}
    }
}

/// An addition as `lea`, which leaves its sources alone.
fn without_tie(inst: &Inst, tied: VReg) -> Option<Inst> {
    let displacement = match inst.immediate {
        Immediate::None => 0,
        Immediate::Byte(byte) => i32::from(byte as i8),
        Immediate::Dword(dword) => dword,
    };
    let address = match inst.rm {
        Rm::Register(other) if inst.opcode == table::ADD => Memory::at(tied).indexed(other, 1),
        Rm::None if inst.opcode == Inst::with_constant(table::ADD, inst.size, displacement).opcode => {
            Memory { displacement, ..Memory::at(tied) }
        }
        _ => return None,
    };
    Some(Inst { result: inst.result, ..Inst::new(table::LEA, inst.size).rm(address) })
}
