//! Cuts the code of a bundle at its barriers, so that each piece can loop over the work-group.
//!
//! A region is the code reachable from one barrier without crossing another. It runs for each bundle in turn and
//! ends with the barrier that it stopped at, which selects the next region. A value that crosses a cut is
//! recomputed if it is cheap, kept once if the whole group agrees on it, and otherwise saved in the bundle's frame.
//!
//! If bundles might stop at different barriers, or some might have returned, each also saves where it stopped.
//! The specification forbids that, but programs that return early before a barrier work on GPUs, and so here.
//!
//! A [yield](crate::progress) is cut in the same way. While any bundle has stopped at one, the regions that follow
//! yields take turns, and those that follow barriers wait.
//!
//! Ensures: no barrier remains. Cost: a block is copied once for each region that reaches it. Where that would
//! pass a linear budget, one loop holds a single copy of the kernel, and enters it at the region that is due.

mod copy;
mod crossings;
mod walk;

use super::arena::ArenaLayout;
use super::inputs::{Bundle, Input, TileInputs};
use super::notes::Note;
use super::{Plan, arena};
use copy::Region;
use crossings::Crossings;
use gantry_ir::{
    Access, BinOp, Block, Builder, Cond, Function, Kernel, Linkage, Loc, Space, Terminator, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;
use walk::{Turn, Walk};

const FRAME: Access = Access::plain(Space::Private, 4);
/// Stands for the end of the kernel where the number of a region is expected: nothing returns to the first.
const FINISHED: usize = 0;

/// Gives the entry of the work-group module, and the arena with room for what it saves.
pub fn wrap(
    mut bundle: Bundle,
    kernel: &Kernel,
    plan: &Plan,
    mut arena: ArenaLayout,
    notes: &mut Vec<Note>,
) -> (Function, ArenaLayout) {
    let crossings = Crossings::new(&mut bundle, &mut arena.frame_size, plan, notes);
    let state = (!crossings.in_step).then(|| arena::reserve(&mut arena.frame_size, 4, 4) as i64);
    arena.frame_size = arena.frame_size.next_multiple_of(arena.frame_align);
    arena.frame_per_bundle = crossings.starts.len() > 1;

    let mut out = Builder::new(Function::new(&kernel.name, Linkage::Export, &TileInputs::SIGNATURE, &[]));
    let mut tile = TileInputs::new(&out.function, kernel, plan);
    let walk = Walk::new(&mut out, &mut tile, plan, &arena);
    let shared_inputs = bundle.inputs.iter().filter(|input| !input.is_per_bundle());
    let inputs = shared_inputs.map(|&input| (input, tile.get(&mut out, input))).collect();
    let anchored =
        plan.keeps_variables.then(|| [Input::Launch, Input::Arena].map(|input| tile.get(&mut out, input)));
    let loops = if crossings.has_one_loop { 1 } else { crossings.starts.len() };
    let entries: Vec<Block> = (0..loops).map(|_| out.add_block()).collect();
    out.jump(entries[0], &[]);
    let exit = out.add_block();
    out.function.blocks[exit].terminator = Terminator::Return(Vec::new());

    let shared = FxHashMap::default();
    let mut driver = Driver {
        out,
        bundle: &bundle,
        crossings: &crossings,
        walk,
        inputs,
        shared,
        entries,
        exit,
        state,
        anchored,
    };
    match state.filter(|_| crossings.has_one_loop) {
        Some(state) => driver.all_regions(state),
        None => (0..crossings.starts.len()).for_each(|number| driver.region(number)),
    }
    (driver.out.finish(), arena)
}

struct Driver<'a> {
    out: Builder,
    bundle: &'a Bundle,
    crossings: &'a Crossings,
    walk: Walk,
    inputs: FxHashMap<Input, Value>,
    /// The values that the group agrees on, as they were at its latest barrier.
    shared: FxHashMap<Value, Variable>,
    /// Where the loop of each region starts.
    entries: Vec<Block>,
    exit: Block,
    /// The offset in a frame of the number of the region that its bundle waits for.
    state: Option<i64>,
    /// What a debugger needs beside the frame.
    anchored: Option<[Value; 2]>,
}

impl Driver<'_> {
    fn shared_variable(&mut self, value: Value) -> Variable {
        *self.shared.entry(value).or_insert_with(|| self.out.variable(self.bundle.function.ty(value)))
    }

    fn open_loops(&mut self) -> Turn {
        self.out.loc = Loc::NONE;
        let turn = self.walk.open(&mut self.out);
        self.inputs.extend(turn.inputs());
        if let Some([launch, arena]) = self.anchored {
            crate::debug::set_anchor(&mut self.out, [launch, arena, self.inputs[&Input::Frame]]);
        }
        turn
    }

    /// The region to run after `current`, given the highest at which any bundle has stopped.
    fn following(&mut self, current: Value, highest: Value) -> Value {
        let std::ops::Range { start, end } = self.crossings.resumptions;
        if start == end {
            return highest;
        }
        let [start, end] = [start, end].map(|number| self.out.int(Type::I32, number as i64));
        let after = self.out.binary_imm(BinOp::Add, current, 1);
        let (after, is_last) =
            (self.out.binary(BinOp::UMax, after, start), self.out.compare(Cond::Eq, after, end));
        let (in_turn, has_yielded) =
            (self.out.select(is_last, start, after), self.out.compare(Cond::ULe, start, highest));
        self.out.select(has_yielded, in_turn, highest)
    }

    /// One loop over the bundles, which runs once for each region that the group goes through.
    fn all_regions(&mut self, state: i64) {
        let [due, next, stop] = [(); 3].map(|()| self.out.variable(Type::I32));
        let [round, check, body, latch] = [(); 4].map(|()| self.out.add_block());
        let (first, finished) = (self.out.int(Type::I32, 0), self.out.int(Type::I32, FINISHED as i64));
        self.out.block = self.entries[0];
        self.out.assign(due, first);
        self.out.jump(round, &[]);

        self.out.block = round;
        let number = self.out.read(due);
        self.out.assign(next, finished);
        let turn = self.open_loops();
        let state = self.out.offset(self.inputs[&Input::Frame], state);
        // All bundles run the first region, and have no state before it.
        let is_first = self.out.compare(Cond::Eq, number, first);
        self.out.branch(is_first, body, check);

        self.out.block = check;
        let waits_for = self.out.load(Type::I32, state, FRAME);
        let is_due = self.out.compare(Cond::Eq, waits_for, number);
        self.out.assign(stop, waits_for);
        self.out.branch(is_due, body, latch);

        self.out.block = body;
        Region::copy_all(self, number, stop, latch);

        (self.out.block, self.out.loc) = (latch, Loc::NONE);
        let (stopped_at, latest) = (self.out.read(stop), self.out.read(next));
        self.out.store(state, stopped_at, FRAME);
        let latest = self.out.binary(BinOp::UMax, latest, stopped_at);
        self.out.assign(next, latest);
        turn.close(&mut self.out);
        let next = self.out.read(next);
        let next = self.following(number, next);
        self.out.assign(due, next);
        let is_finished = self.out.compare(Cond::Eq, next, finished);
        self.out.branch(is_finished, self.exit, round);
    }

    fn region(&mut self, number: usize) {
        self.out.block = self.entries[number];
        let (next, stop) = (self.out.variable(Type::I32), self.out.variable(Type::I32));
        let finished = self.out.int(Type::I32, FINISHED as i64);
        self.out.assign(next, finished);
        let turn = self.open_loops();
        let frame = self.inputs[&Input::Frame];
        let state = self.state.map(|offset| self.out.offset(frame, offset));
        let latch = self.out.add_block();
        if let Some(state) = state.filter(|_| number > 0) {
            let waits_for = self.out.load(Type::I32, state, FRAME);
            let (is_ours, body) =
                (self.out.compare_imm(Cond::Eq, waits_for, number as i64), self.out.add_block());
            self.out.assign(stop, waits_for);
            self.out.branch(is_ours, body, latch);
            self.out.block = body;
        }
        let copied = Region::copy(self, number, stop, latch);

        (self.out.block, self.out.loc) = (latch, Loc::NONE);
        let mut stopped_at = self.out.read(stop);
        if let Some(state) = state {
            self.out.store(state, stopped_at, FRAME);
            let latest = self.out.read(next);
            stopped_at = self.out.binary(BinOp::UMax, latest, stopped_at);
        }
        self.out.assign(next, stopped_at);
        turn.close(&mut self.out);
        for (value, variable) in copied.shared {
            let (latest, kept) = (self.out.read(variable), self.shared_variable(value));
            self.out.assign(kept, latest);
        }
        let mut stops = if state.is_some() { (0..self.entries.len()).collect() } else { copied.stops };
        stops.sort_unstable();
        stops.dedup();
        let target = |stop: usize| if stop == FINISHED { self.exit } else { self.entries[stop] };
        let default = target(stops.pop().unwrap_or(FINISHED));
        let cases: Vec<(u64, Block)> = stops.into_iter().map(|stop| (stop as u64, target(stop))).collect();
        let (current, next) = (self.out.int(Type::I32, number as i64), self.out.read(next));
        let next = self.following(current, next);
        self.out.switch(next, &cases, default);
    }
}
