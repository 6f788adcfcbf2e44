//! Follows the planned path through the blocks, keeping track of the lanes that are active in each.
//!
//! Block parameters, masks and values that leave loops are variables, since the path has other dominators than
//! the source had.

use super::calls::Mailbox;
use super::copies::Copies;
use super::{Escape, Form, Widener};
use crate::inputs::Bundle;
use crate::notes::Finding;
use gantry_analysis::shape::Shape;
use gantry_ir::loops::Loop;
use gantry_ir::{BinOp, Block, Edge, Op, Scalar, SecondaryMap, Terminator, Type, Value, Variable};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Testing the mask costs about as much as this many instructions.
const WORTH_SKIPPING: usize = 8;
/// A larger subtree has so many tests within it that one in front of them pays.
const MOST_UNTESTED_BLOCKS: usize = 8;

#[derive(Default)]
struct Path {
    starts: SecondaryMap<Block, Option<Block>>,
    masks: SecondaryMap<Block, Option<Value>>,
    /// For blocks that do not have their parent's lanes.
    mask_variables: SecondaryMap<Block, Option<Variable>>,
    params: FxHashMap<Value, Form<Variable>>,
    copies: Copies,
    /// Variables that start afresh at the end of each block, so that they are not live around outer loops.
    resets: SecondaryMap<Block, Vec<(Variable, Value)>>,
}

impl Path {
    fn start(&self, block: Block) -> Block {
        self.starts[block].expect("every scheduled block has a start")
    }
}

impl Widener<'_> {
    pub(super) fn run(mut self, mailbox: Option<&Mailbox>) -> Bundle {
        let mut path = self.declare_blocks();
        self.declare_escapes(&mut path);
        self.out.jump(path.start(Block::ENTRY), &[]);
        self.blocks(0..self.flow.schedule.order.len(), &mut path, mailbox);
        Bundle { function: self.out.finish(), inputs: self.inputs }
    }

    /// Rewrites a run of the schedule that is made of whole subtrees.
    fn blocks(&mut self, mut run: Range<usize>, path: &mut Path, mailbox: Option<&Mailbox>) {
        while let Some(index) = run.next() {
            let block = self.flow.schedule.order[index];
            self.enter(block, path);
            let below = index + 1..self.flow.schedule.subtree_end[block] as usize;
            match self.mask.filter(|_| path.copies.take(index..below.end)) {
                Some(mask) => {
                    self.with_and_without(mask, below.clone(), path, mailbox);
                    run.start = below.end;
                }
                None => {
                    self.skip_if_empty(path);
                    self.leave(path, mailbox);
                }
            }
        }
    }

    /// Rewrites the current block and its subtree twice: for when all lanes are on, and for when some are not.
    fn with_and_without(
        &mut self,
        mask: Value,
        below: Range<usize>,
        path: &mut Path,
        mailbox: Option<&Mailbox>,
    ) {
        let block = self.at;
        let is_parent_full =
            self.flow.schedule.parent[block].is_some_and(|parent| path.masks[parent].is_none());
        let surely_all =
            self.guard_of(block).filter(|_| is_parent_full).and_then(|guard| self.surely_all_pass(guard));
        let all = surely_all.unwrap_or_else(|| self.out.push(Op::All(mask), Type::BOOL));
        let [full, not_full] = [self.out.add_block(), self.out.add_block()];
        self.out.function.blocks[full].cold = self.source.blocks[block].cold;
        self.out.branch(all, full, not_full);
        self.out.block = not_full;
        self.skip_if_empty(path);
        let partial = self.out.block;
        let copy = |this: &mut Self, start: Block, mask: Option<Value>, path: &mut Path| {
            (this.at, this.mask, this.out.block, path.masks[block]) = (block, mask, start, mask);
            for &inner in &this.flow.schedule.order[below.clone()] {
                path.starts[inner] = Some(this.out.add_block());
            }
            this.leave(path, mailbox);
            this.blocks(below.clone(), path, mailbox);
        };
        copy(self, full, None, path);
        let (copies, notes) = (std::mem::take(&mut path.copies), self.notes.len());
        copy(self, partial, Some(mask), path);
        self.notes.truncate(notes);
        path.copies = copies;
    }

    /// Rewrites the current block's instructions and its way out.
    fn leave(&mut self, path: &Path, mailbox: Option<&Mailbox>) {
        let data = &self.source.blocks[self.at];
        self.count_origins(&data.insts);
        self.body(&data.insts);
        self.out.loc = data.loc;
        for &(variable, value) in &path.resets[self.at] {
            self.out.assign(variable, value);
        }
        match &data.terminator {
            Terminator::Jump(edge) => self.jump(edge, path),
            Terminator::Branch(condition, [yes, no]) => {
                self.branch(*condition, [yes.target, no.target], path)
            }
            terminator => {
                mailbox.inspect(|mailbox| self.leave_callee(terminator.own_operands(), mailbox));
                self.out.terminate(Terminator::Return(Vec::new()));
            }
        }
    }

    fn heads_divergent_loop(&self, block: Block) -> bool {
        self.flow.schedule.loops.headed_by(block).is_some_and(|id| self.flow.is_divergent(id))
    }

    fn declare_blocks(&mut self) -> Path {
        let mut path = Path { copies: Copies::new(self), ..Path::default() };
        let mask_type = self.vector_type(Scalar::Bool);
        for &block in &self.flow.schedule.order {
            path.starts[block] = Some(self.out.add_block());
            let Some(parent) = self.flow.schedule.parent[block] else { continue };
            let is_header = self.flow.schedule.loops.headed_by(block).is_some();
            if if is_header { self.heads_divergent_loop(block) } else { !self.flow.has_parent_mask(block) } {
                let variable = self.out.variable(mask_type);
                path.mask_variables[block] = Some(variable);
                path.resets[parent].push((variable, self.out.constant(mask_type, 0)));
            }
            for &param in &self.source.blocks[block].params {
                let variables = self.variables_for(param);
                if let Some(blend) = variables.vector.filter(|_| self.flow.is_blended(block)) {
                    path.resets[parent].push((blend, self.undefined_vector(param)));
                }
                path.params.insert(param, variables);
            }
        }
        path
    }

    fn undefined_vector(&mut self, like: Value) -> Value {
        self.out.function.undef(self.source.ty(like).with_lanes(self.lanes))
    }

    fn declare_escapes(&mut self, path: &mut Path) {
        let schedule = &self.flow.schedule;
        let mut outermost = FxHashMap::<Value, Loop>::default();
        for &block in schedule.order.iter().filter(|_| !schedule.loops.loops.is_empty()) {
            let mut note = |value: Value| {
                if let Some(left) = schedule.loops_left(value, block).last() {
                    outermost.entry(value).and_modify(|known| *known = left.max(*known)).or_insert(left);
                }
            };
            let data = &self.source.blocks[block];
            data.insts.iter().for_each(|&inst| self.source.op(inst).for_each_operand(&mut note));
            data.terminator.for_each_operand(&mut note);
        }
        for (value, left) in outermost {
            let preheader =
                schedule.parent[schedule.loops.loops[left].header].expect("a loop has a preheader");
            let by_lane = self.flow.left_divergently(value, preheader).then(|| {
                let undefined = self.undefined_vector(value);
                let variable = self.out.variable(self.out.ty(undefined));
                path.resets[preheader].push((variable, undefined));
                variable
            });
            let latest = self.variables_for(value);
            self.escapes.insert(value, Escape { latest, by_lane });
        }
    }

    fn enter(&mut self, block: Block, path: &mut Path) {
        let data = &self.source.blocks[block];
        (self.at, self.out.block) = (block, path.start(block));
        if let Some(parent) = self.flow.schedule.parent[block] {
            self.mask =
                path.mask_variables[block].map(|variable| self.out.read(variable)).or(path.masks[parent]);
            let guard = self.guard_of(block);
            self.mask =
                guard.and_then(|guard| self.constant_mask(path.masks[parent], guard)).unwrap_or(self.mask);
        }
        path.masks[block] = self.mask;
        for &param in data.params.iter().filter(|_| block != Block::ENTRY) {
            let form = self.read(path.params[&param]);
            let fixed = self.carried_fixed(param);
            self.define_fixed(param, form, fixed);
        }
    }

    /// Goes on to the next block of the path, if the current one has no lanes and that matters.
    fn skip_if_empty(&mut self, path: &Path) {
        let block = self.at;
        if let Some(mask) =
            self.mask.filter(|_| path.mask_variables[block].is_some() && self.needs_lanes(block, path))
        {
            let next = path.start(self.flow.next(block, &[]));
            if let Some(none) = self.guard_of(block).and_then(|guard| self.surely_none_pass(guard)) {
                let unsure = self.out.add_block();
                self.out.branch(none, next, unsure);
                self.out.block = unsure;
            }
            let (any, body) = (self.out.push(Op::Any(mask), Type::BOOL), self.out.add_block());
            self.out.branch(any, body, next);
            self.out.block = body;
        }
        self.out.function.blocks[self.out.block].cold = self.source.blocks[block].cold;
    }

    /// Whether a block that may have no active lane must be skipped then, or is worth skipping.
    fn needs_lanes(&self, block: Block, path: &Path) -> bool {
        let schedule = &self.flow.schedule;
        if schedule.loops.headed_by(block).is_some() {
            return false;
        }
        let data = &self.source.blocks[block];
        let is_varying = |condition: Value| self.flow.shape_at(condition, block) != Shape::Uniform;
        // A block that only divides its lanes may leave the tests to the blocks that get them.
        let is_split = matches!(data.terminator, Terminator::Branch(condition, _) if is_varying(condition))
            && (schedule.subtree_end[block] - schedule.index[block]) as usize <= MOST_UNTESTED_BLOCKS
            && schedule.children[block].iter().all(|&child| {
                path.mask_variables[child].is_some() && schedule.loops.headed_by(child).is_none()
            });
        let is_harmless = |&inst: &Value| match *self.source.op(inst) {
            Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem, ..) => false,
            ref op => op.is_pure(),
        };
        let is_latch = self.source.successors(block).any(|next| schedule.is_back_edge(block, next));
        is_latch
            || !(is_split
                || schedule.children[block].is_empty() && matches!(data.terminator, Terminator::Jump(_)))
            || data.insts.len() > WORTH_SKIPPING
            || !data.insts.iter().all(is_harmless)
    }

    /// Adds lanes to those bound for `target`.
    fn send(&mut self, target: Block, lanes: Option<Value>, path: &Path) {
        let Some(variable) = path.mask_variables[target] else { return };
        let (mut lanes, waiting) = (self.mask_value(lanes), self.out.read(variable));
        if !self.heads_divergent_loop(target) && self.out.function.as_const(waiting) != Some(0) {
            lanes = self.out.binary(BinOp::Or, waiting, lanes);
        }
        self.out.assign(variable, lanes);
    }

    fn jump(&mut self, edge: &Edge, path: &Path) {
        let blended = self.flow.is_blended(edge.target);
        for (param, &argument) in self.source.blocks[edge.target].params.iter().zip(&edge.arguments) {
            let variables = path.params[param];
            if let Some(variable) = variables.scalar {
                let scalar = self.scalar(argument);
                self.out.assign(variable, scalar);
            }
            if let Some(variable) = variables.vector {
                let vector = self.vector(argument);
                // Only a blend may read the old value, since a read keeps it alive around every outer loop.
                match self.mask.filter(|_| blended) {
                    None => self.out.assign(variable, vector),
                    mask => self.assign_active(variable, vector, mask),
                }
            }
        }
        if self.flow.schedule.loops.headed_by(edge.target).is_some() {
            for (position, &argument) in edge.arguments.iter().enumerate() {
                self.carry_fixed(edge.target, position, argument);
            }
        }
        self.send(edge.target, self.mask, path);
        self.out.jump(path.start(self.flow.next(self.at, &[edge.target])), &[]);
    }

    fn branch(&mut self, condition: Value, targets: [Block; 2], path: &Path) {
        if self.shape(condition) == Shape::Uniform {
            let (condition, edges) = (self.scalar(condition), [self.out.add_block(), self.out.add_block()]);
            self.out.branch(condition, edges[0], edges[1]);
            for (edge, target) in edges.into_iter().zip(targets) {
                self.out.block = edge;
                self.jump(&target.into(), path);
            }
            return;
        }
        self.note(Finding::DivergentBranch);
        let yes = self.vector(condition);
        for (side, target) in [yes, self.not(yes)].into_iter().zip(targets) {
            let lanes = self.and_mask(self.mask, side);
            self.send(target, Some(lanes), path);
        }
        self.out.jump(path.start(self.flow.next(self.at, &targets)), &[]);
    }

    /// Runs one of two pieces of code, and gives the results of whichever ran. The second is the rare one.
    pub(super) fn either(
        &mut self,
        condition: Value,
        mut emit: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let [usual, rare, join] = [(); 3].map(|()| self.out.add_block());
        let cold = self.out.function.blocks[self.out.block].cold;
        for (block, cold) in [(usual, cold), (rare, true), (join, cold)] {
            self.out.function.blocks[block].cold = cold;
        }
        self.out.branch(condition, usual, rare);
        let mut results = Vec::new();
        for block in [usual, rare] {
            self.out.block = block;
            results = emit(self, block == usual);
            self.out.jump(join, &results);
        }
        self.out.block = join;
        results.iter().map(|&result| self.out.function.add_param(join, self.out.ty(result))).collect()
    }
}
