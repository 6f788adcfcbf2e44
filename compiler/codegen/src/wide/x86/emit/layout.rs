//! Orders encoded blocks and joins them with the shortest jumps.
//!
//! Empty blocks are bypassed and cold ones go last. An innermost loop is rotated so that it ends in its exit
//! test, and its top is aligned.

use super::super::isa::{Assembler, Condition};
use super::super::machine::{Item, MachineBlock};
use super::BodyWriter;
use smallvec::SmallVec;

const LOOP_ALIGNMENT: usize = 32;
/// After this many rounds of growing jumps, all become long, which keeps the time linear.
const ROUNDS: usize = 8;

#[derive(Clone, Copy)]
struct Jump {
    condition: Option<Condition>,
    target: usize,
    short: bool,
}

impl Jump {
    fn bytes(self) -> usize {
        if self.short { 2 } else { 5 + usize::from(self.condition.is_some()) }
    }
}

struct Piece {
    block: usize,
    aligned: bool,
    jumps: SmallVec<[Jump; 2]>,
}

/// Appends the function to `out`, and gives each block's new position.
pub fn place(
    blocks: &[MachineBlock],
    body: &BodyWriter,
    starts: &[usize],
    out: &mut Assembler,
) -> Vec<usize> {
    let size = |block: usize| starts[block + 1] - starts[block];
    let finals = bypass(blocks, size);
    let targets: Vec<SmallVec<[usize; 2]>> = blocks
        .iter()
        .map(|block| block.successors.iter().map(|next| finals[next.index()]).collect())
        .collect();
    let (mut order, cold): (Vec<_>, Vec<_>) =
        (0..blocks.len()).filter(|&block| finals[block] == block).partition(|&block| !blocks[block].cold);
    let mut tops = vec![false; blocks.len()];
    for run in order.chunk_by_mut(|&a, &b| blocks[a].nest == blocks[b].nest) {
        if blocks[run[0]].in_leaf_loop {
            rotate(run, blocks, &targets);
            tops[run[0]] = true;
        }
    }
    order.extend(cold);

    let piece = |(index, &block): (usize, &usize)| {
        let next = order.get(index + 1).copied();
        let jump = |condition, target| Jump { condition, target, short: true };
        let mut jumps: SmallVec<[Jump; 2]> =
            match (&body.function.items[blocks[block].items.end - 1], &targets[block][..]) {
                (&Item::Branch(condition), &[yes, no])
                    if next == Some(yes) || (blocks[no].cold && next != Some(no)) =>
                {
                    [jump(Some(condition.inverse()), no), jump(None, yes)].into()
                }
                (&Item::Branch(condition), &[yes, no]) => [jump(Some(condition), yes), jump(None, no)].into(),
                (_, targets) => targets.iter().map(|&target| jump(None, target)).collect(),
            };
        jumps.retain(|jump| jump.condition.is_some() || next != Some(jump.target));
        Piece { block, aligned: tops[block], jumps }
    };
    let mut pieces: Vec<Piece> = order.iter().enumerate().map(piece).collect();
    let positions = settle(&mut pieces, blocks.len(), out.position(), size);
    for piece in &pieces {
        out.pad(positions[piece.block] - out.position());
        out.bytes(&body.out.code[starts[piece.block]..starts[piece.block + 1]]);
        for jump in &piece.jumps {
            let displacement = positions[jump.target] as i32 - (out.position() + jump.bytes()) as i32;
            out.jump(jump.condition, displacement, jump.short);
        }
    }
    positions
}

/// The block that a jump to each block should go to instead. Only forward chains are followed to their end.
fn bypass(blocks: &[MachineBlock], size: impl Fn(usize) -> usize) -> Vec<usize> {
    let only_jump = |block: usize| match blocks[block].successors[..] {
        [next] if block != 0 && size(block) == 0 => Some(next.index()),
        _ => None,
    };
    let mut finals: Vec<usize> = (0..blocks.len()).collect();
    for block in (0..blocks.len()).rev() {
        match only_jump(block) {
            Some(next) if next > block => finals[block] = finals[next],
            Some(next) if only_jump(next).is_none() => finals[block] = next,
            _ => {}
        }
    }
    finals
}

/// If the loop ends in a jump to its head, moves the blocks after its last exit test to the front.
fn rotate(run: &mut [usize], blocks: &[MachineBlock], targets: &[SmallVec<[usize; 2]>]) {
    let (head, latch) = (run[0], run[run.len() - 1]);
    let leaves = |&target: &usize| blocks[target].nest != blocks[head].nest && !blocks[target].cold;
    let is_test = |pair: &[usize]| targets[pair[0]].contains(&pair[1]) && targets[pair[0]].iter().any(leaves);
    if targets[latch][..] == [head]
        && let Some(test) = run.windows(2).rposition(is_test)
    {
        run.rotate_left(test + 1);
    }
}

/// Lengthens jumps until all reach, and gives each block's position.
fn settle(pieces: &mut [Piece], blocks: usize, start: usize, size: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut positions = vec![0; blocks];
    for round in 0.. {
        let mut end = start;
        for piece in pieces.iter() {
            positions[piece.block] = if piece.aligned { end.next_multiple_of(LOOP_ALIGNMENT) } else { end };
            end = positions[piece.block]
                + size(piece.block)
                + piece.jumps.iter().map(|jump| jump.bytes()).sum::<usize>();
        }
        let mut grown = false;
        for piece in pieces.iter_mut() {
            let mut end = positions[piece.block] + size(piece.block);
            for jump in &mut piece.jumps {
                end += jump.bytes();
                let reaches = i8::try_from(positions[jump.target] as isize - end as isize).is_ok();
                if jump.short && (!reaches || round == ROUNDS) {
                    (jump.short, grown) = (false, true);
                }
            }
        }
        if !grown {
            break;
        }
    }
    positions
}
