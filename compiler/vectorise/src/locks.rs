//! Finds the loops in which a work-item may wait for another. In lockstep, the lane that holds a lock would wait
//! for the lanes that spin on it.
//!
//! A *poll* is an access in a loop that may see what another work-item has just written. A loop waits if it holds a
//! poll and its going round again depends on one, through values, branches or memory, unless it meets a barrier or
//! only retries an exchange.
//!
//! Through shared memory, a plain load depends on the stores to its own object, and on those to any object that may
//! overlap it. Two arguments are taken not to overlap where all lanes read one address: those reads would race.
//!
//! Requires: canonical control flow. Cost: a few sweeps, and a walk from each branch on a poll to its join.

use super::arena::{operations, root_of};
use super::retries::attempt;
use gantry_analysis::block_order::BlockOrder;
use gantry_analysis::call_order::callers_first;
use gantry_analysis::divergence::Divergence;
use gantry_analysis::shape::Shape;
use gantry_ir::loops::Loop;
use gantry_ir::{
    AccessKind, AtomicOp, Block, EntityRef, EntitySet, FuncId, Function, GlobalId, Loc, Module, Op, Space,
    Terminator, Type, Value,
};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The functions that can see what another work-item writes, themselves or by a call.
pub fn polling_functions(module: &Module) -> EntitySet<FuncId> {
    let mut polling = EntitySet::new();
    for id in callers_first(module, FuncId::new(0)).into_iter().rev() {
        if operations(&module.functions[id]).any(|op| is_poll(op, &polling)) {
            polling.insert(id);
        }
    }
    polling
}

pub fn is_poll(op: &Op, polling: &EntitySet<FuncId>) -> bool {
    match *op {
        Op::CompareExchange { .. } | Op::Atomic { .. } => true,
        Op::Load { access, .. } => access.kind != AccessKind::Plain && access.space != Space::Private,
        Op::Call(callee, _) => polling.contains(callee),
        _ => false,
    }
}

/// The address of a counter that an operation changes, and whether it counts up.
fn count(function: &Function, op: &Op) -> Option<(Value, bool)> {
    let Op::Atomic { op: op @ (AtomicOp::Add | AtomicOp::Sub), address, value, .. } = *op else {
        return None;
    };
    let amount = function.as_const(value).map_or(1, |bits| function.ty(value).scalar.signed(bits));
    (amount != 0).then_some((address, (op == AtomicOp::Add) == (amount > 0)))
}

/// What an address in shared memory points into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    Argument(Value),
    Variable(GlobalId),
    Unknown,
}

/// What depends on a poll.
struct Dependence<'a> {
    function: &'a Function,
    flow: &'a Divergence,
    schedule: &'a BlockOrder,
    disjoint_arguments: bool,
    polling_loops: EntitySet<Loop>,
    values: EntitySet<Value>,
    branches: EntitySet<Block>,
    private_memory: bool,
    shared_memory: FxHashSet<Object>,
    /// Whether the current sweep has found more.
    has_grown: bool,
}

/// Where the function may wait.
pub fn spin_lock(
    function: &Function,
    flow: &Divergence,
    polling: &EntitySet<FuncId>,
    disjoint_arguments: bool,
) -> Option<Loc> {
    let schedule = &flow.schedule;
    let counts: FxHashSet<(Value, bool)> =
        operations(function).filter_map(|op| count(function, op)).collect();
    // A counter that only goes one way hands out work, and waits for nobody. One that also goes back is a semaphore.
    let hands_out_work = |op: &Op| count(function, op).is_some_and(|(at, up)| !counts.contains(&(at, !up)));
    let mut polling_loops = EntitySet::new();
    for &block in &schedule.order {
        if function.blocks[block].insts.iter().any(|&inst| is_poll(function.op(inst), polling)) {
            schedule.loops.around(block).all(|id| polling_loops.insert(id));
        }
    }
    let mut found = Dependence {
        function,
        flow,
        schedule,
        disjoint_arguments,
        polling_loops,
        values: EntitySet::new(),
        branches: EntitySet::new(),
        private_memory: false,
        shared_memory: FxHashSet::default(),
        has_grown: true,
    };
    while std::mem::take(&mut found.has_grown) {
        for &block in schedule.order.iter().filter(|&&block| schedule.loops.innermost[block].is_some()) {
            let data = &function.blocks[block];
            for &inst in &data.insts {
                let op = function.op(inst);
                found.follow(inst, block, is_poll(op, polling) && !hands_out_work(op));
            }
            for edge in data.terminator.edges() {
                for (&param, &argument) in function.blocks[edge.target].params.iter().zip(&edge.arguments) {
                    found.has_grown |= found.values.contains(argument) && found.values.insert(param);
                }
            }
            if let Terminator::Branch(condition, _) = data.terminator
                && found.values.contains(condition)
                && found.branches.insert(block)
                && found.follow_branch(block)
            {
                return Some(data.loc);
            }
        }
    }
    None
}

impl Dependence<'_> {
    fn follow(&mut self, inst: Value, block: Block, is_poll: bool) {
        let op = self.function.op(inst);
        let mut depends = is_poll
            || match *op {
                Op::Load { address, access, .. } => match access.space {
                    Space::Constant => false,
                    Space::Private => self.private_memory,
                    Space::Global | Space::Local => self.may_be_written(address, block),
                    Space::Generic => self.private_memory || self.may_be_written(address, block),
                },
                Op::Call(..) => {
                    self.takes_pointer(op) && (self.private_memory || !self.shared_memory.is_empty())
                }
                _ => false,
            };
        op.for_each_operand(|operand| depends |= self.values.contains(operand));
        if depends && self.values.insert(inst) {
            self.has_grown = true;
            self.private_memory |= self.writes_private(op);
        }
    }

    fn takes_pointer(&self, op: &Op) -> bool {
        matches!(op, Op::Call(_, arguments) if arguments.iter().any(|&value| self.function.ty(value) == Type::PTR))
    }

    fn writes_private(&self, op: &Op) -> bool {
        match op {
            Op::Store { access, .. } => matches!(access.space, Space::Private | Space::Generic),
            _ => self.takes_pointer(op),
        }
    }

    /// Nothing for a private variable.
    fn object(&self, address: Value) -> Option<Object> {
        let root = root_of(self.function, address);
        Some(match *self.function.op(root) {
            Op::SlotAddress(_) => return None,
            Op::GlobalAddress(id) => Object::Variable(id),
            Op::Param if self.schedule.home[root] == Some(Block::ENTRY) => Object::Argument(root),
            _ => Object::Unknown,
        })
    }

    /// Notes what an operation may write, for a plain load to find.
    fn note_writes(&mut self, op: &Op) {
        self.private_memory |= self.writes_private(op);
        let addresses = match op {
            Op::Store { address, access, .. } if access.space != Space::Private => {
                std::slice::from_ref(address)
            }
            Op::Call(_, arguments) => arguments,
            _ => return,
        };
        for &address in addresses.iter().filter(|&&value| self.function.ty(value) == Type::PTR) {
            self.shared_memory.extend(self.object(address));
        }
    }

    fn may_be_written(&self, address: Value, block: Block) -> bool {
        let Some(object) = self.object(address) else { return false };
        let is_apart = self.disjoint_arguments || self.flow.shape_at(address, block) == Shape::Uniform;
        match is_apart && object != Object::Unknown {
            true => self.shared_memory.contains(&object) || self.shared_memory.contains(&Object::Unknown),
            false => !self.shared_memory.is_empty(),
        }
    }

    /// Notes what the branch decides, up to where its sides meet. Says whether that includes a wait.
    fn follow_branch(&mut self, branch: Block) -> bool {
        let (function, schedule) = (self.function, self.schedule);
        let mut ahead: BTreeSet<u32> = function.successors(branch).map(|side| schedule.index[side]).collect();
        self.has_grown = true;
        while let Some(index) = ahead.pop_first() {
            let block = schedule.order[index as usize];
            if schedule.loops.headed_by(block).is_none() {
                self.values.extend(function.blocks[block].params.iter().copied());
            }
            if ahead.is_empty() {
                break;
            }
            function.blocks[block].insts.iter().for_each(|&inst| self.note_writes(function.op(inst)));
            for next in function.successors(block) {
                if !schedule.is_back_edge(block, next) {
                    ahead.insert(schedule.index[next]);
                } else if let Some(id) = schedule.loops.headed_by(next)
                    && schedule.loops.contains(id, branch)
                {
                    if self.polling_loops.contains(id) && !self.ends_in_lockstep(id, block) {
                        return true;
                    }
                    self.values.extend(function.blocks[next].params.iter().copied());
                    ahead.extend(schedule.exits[id].iter().map(|&exit| schedule.index[exit]));
                }
            }
        }
        false
    }

    /// Whether the loop goes round only for the whole group at a barrier, or after an exchange has failed because
    /// another work-item's has succeeded.
    fn ends_in_lockstep(&self, id: Loop, latch: Block) -> bool {
        let BlockOrder { loops, parent, home, .. } = self.schedule;
        let is_inside = |value: Value| home[value].is_some_and(|home| loops.contains(id, home));
        let each_turn = std::iter::successors(Some(latch), |&block| parent[block]);
        each_turn.take_while(|&block| loops.contains(id, block)).any(|block| {
            self.function.blocks[block].insts.iter().any(|&inst| *self.function.op(inst) == Op::Barrier)
                || attempt(self.function, block, [loops.loops[id].header, latch], is_inside)
                    .is_some_and(|attempt| !loops.contains(id, attempt.success))
        })
    }
}
