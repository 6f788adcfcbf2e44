//! Rearranges each run of instructions without effects, for a short critical path and few live registers.
//!
//! 1. Integer sums, and chains of exclusive ors, are regrouped so that the terms that are ready first are added first.
//! 2. If the run needs more registers than there are, each value is computed only when it is needed.
//! 3. Where the next instruction would wait for its operands, a later one that is ready takes its turn, while
//!    registers last. The CPU does the same, but it sees too few of the IR's instructions when each is several.
//!
//! Cost: linear, since the third step looks only a bounded way ahead.

use super::target::RegisterFile;
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::{Loop, Loops};
use gantry_ir::{BinOp, CastOp, Function, Op, SecondaryMap, UnOp, Value};
use smallvec::SmallVec;

const SHORTEST_RUN: usize = 8;
/// One reload in this many instructions is not worth another order.
const RARE_RELOADS: usize = 32;
const MAX_TERMS: usize = 8;
/// How far ahead an instruction may be taken from, and how many of those that have their operands are considered.
const LOOKAHEAD: usize = 512;
const CANDIDATES: usize = 24;
/// Time counts in thirds of a cycle, each of which is taken to issue one instruction.
const TICKS_PER_CYCLE: u32 = 3;
/// For constants and the temporaries of expansions.
const RESERVED_REGISTERS: u32 = 4;

type Indices = SmallVec<[u32; 3]>;

/// An instruction of a run. Indices count within the run.
struct Node {
    value: Value,
    operands: Indices,
    /// With those after the run.
    uses: u32,
    registers: u32,
    latency: u32,
    /// The registers of the values from before the run that it is the last to use.
    inherited: u32,
}

struct Scheduler<'a> {
    function: &'a mut Function,
    target: RegisterFile,
    uses: SecondaryMap<Value, u32>,
    /// The innermost loop of each value's definition, and that of the current block.
    homes: SecondaryMap<Value, Option<Loop>>,
    current_loop: Option<Loop>,
    /// For the values of the current run only.
    indices: SecondaryMap<Value, Option<u32>>,
    /// Zero, except while `reloads` or `steps` counts.
    touches: SecondaryMap<Value, u32>,
}

pub fn schedule(function: &mut Function, target: RegisterFile) {
    let cfg = Cfg::new(function);
    let (loops, mut homes) = (Loops::new(&cfg, &Dominators::new(&cfg)), SecondaryMap::new());
    for (id, block) in &function.blocks {
        block.params.iter().chain(&block.insts).for_each(|&value| homes[value] = loops.innermost[id]);
    }
    let mut uses = SecondaryMap::<Value, u32>::with_capacity(function.values.len());
    for (id, block) in &function.blocks {
        // A loop is usually left from its header, so a later use of a parameter does not keep it alive in the body.
        let is_after = |home: Loop| !loops.contains(home, id);
        let mut count = |operand: Value| {
            uses[operand] +=
                u32::from(*function.op(operand) != Op::Param || !homes[operand].is_some_and(is_after));
        };
        block.insts.iter().for_each(|&inst| function.op(inst).for_each_operand(&mut count));
        block.terminator.for_each_operand(count);
    }
    let (indices, touches) = (SecondaryMap::new(), SecondaryMap::new());
    let mut scheduler = Scheduler { function, target, uses, homes, current_loop: None, indices, touches };
    for block in scheduler.function.blocks.keys() {
        let data = &mut scheduler.function.blocks[block];
        if data.cold || data.insts.len() < SHORTEST_RUN {
            continue;
        }
        let mut insts = std::mem::take(&mut data.insts);
        scheduler.current_loop = loops.innermost[block];
        let mut rest = &mut insts[..];
        while !rest.is_empty() {
            let length =
                rest.iter().position(|&inst| scheduler.function.op(inst).has_effect()).unwrap_or(rest.len());
            if length >= SHORTEST_RUN {
                scheduler.arrange(&mut rest[..length]);
            }
            let next = rest.len().min(length + 1);
            rest = &mut rest[next..];
        }
        scheduler.function.blocks[block].insts = insts;
    }
}

/// In cycles, on recent CPUs.
fn latency(op: &Op) -> u32 {
    match op {
        Op::Cast(CastOp::Bitcast, _) => 0,
        Op::Gather { .. } | Op::GatherRows { .. } => 30,
        Op::Unary(UnOp::Sqrt, _) => 15,
        Op::Binary(BinOp::FDiv, ..) => 11,
        Op::Fma(..) | Op::Binary(BinOp::FMul | BinOp::Mul, ..) | Op::Compare(..) | Op::Cast(..) => 4,
        Op::Zip { .. } | Op::Unzip { .. } | Op::Permute(..) | Op::Shuffle(..) => 4,
        _ => 2,
    }
}

impl Scheduler<'_> {
    fn arrange(&mut self, run: &mut [Value]) {
        if !run.iter().any(|&value| self.function.ty(value).is_vector()) {
            return;
        }
        let depths = self.regroup_sums(run);
        let mut steps = self.steps(run);
        let limit = self.target.vector_registers() - RESERVED_REGISTERS;
        let reloads = self.reloads(run.iter().copied(), limit);
        if reloads as usize * RARE_RELOADS > run.len() {
            let lazy = on_demand(&steps, &depths);
            if self.reloads(lazy.iter().map(|&index| steps[index as usize].value), limit)
                < reloads - reloads / 4
            {
                reorder(run, &steps, lazy);
                steps = self.steps(run);
            }
        }
        reorder(run, &steps, fill_stalls(&steps, limit));
        run.iter().for_each(|&value| self.indices[value] = None);
    }

    fn registers(&self, value: Value) -> u32 {
        let ty = self.function.ty(value);
        match self.function.op(value) {
            Op::Const(_) | Op::Undef => 0,
            Op::Splat(_) => 1,
            _ if ty.is_vector() => self.target.shape(ty).parts as u32,
            _ => ty.scalar.is_float().into(),
        }
    }

    /// How many operands would have to be fetched again, if the least recently used values gave up their registers.
    fn reloads(&mut self, order: impl Iterator<Item = Value> + Clone, limit: u32) -> u32 {
        let (mut held, mut busy, mut reloads) = (Vec::<(Value, u32)>::new(), 0, 0);
        for value in order.clone() {
            let mut touched = SmallVec::<[Value; 4]>::new();
            self.function.op(value).for_each_operand(|operand| touched.push(operand));
            for touched in touched.into_iter().chain([value]) {
                let registers = self.registers(touched);
                if registers == 0 {
                    continue;
                }
                match held.iter().rposition(|&(other, _)| other == touched) {
                    Some(position) => busy -= held.remove(position).1,
                    None => reloads += u32::from(self.touches[touched] > 0),
                }
                self.touches[touched] += 1;
                if self.touches[touched] < self.uses[touched] + u32::from(self.indices[touched].is_some()) {
                    held.push((touched, registers));
                    busy += registers;
                }
                while busy > limit {
                    busy -= held.remove(0).1;
                }
            }
        }
        for value in order {
            self.touches[value] = 0;
            self.function.op(value).for_each_operand(|operand| self.touches[operand] = 0);
        }
        reloads
    }

    fn number(&mut self, run: &[Value]) {
        run.iter().zip(0..).for_each(|(&value, index)| self.indices[value] = Some(index));
    }

    /// Gives the length of the longest chain that ends in each instruction of the new order.
    fn regroup_sums(&mut self, run: &mut [Value]) -> Vec<u32> {
        self.number(run);
        // Where one instruction does any logic on three values, the order of exclusive ors makes no difference.
        let has_masks = self.target.has_masks();
        let summing = |function: &Function, value| match *function.op(value) {
            _ if !function.ty(value).is_vector() => None,
            Op::Binary(op @ BinOp::Add, ..) => Some(op),
            Op::Binary(op @ BinOp::Xor, ..) if !has_masks => Some(op),
            _ => None,
        };
        // The sum that each is the only use of, which takes over its terms.
        let mut terms = vec![2; run.len()];
        let mut is_inner = vec![false; run.len()];
        for (index, &value) in
            run.iter().enumerate().filter(|(_, value)| summing(self.function, **value).is_some())
        {
            self.function.op(value).for_each_operand(|operand| {
                if let Some(inner) = self.indices[operand].map(|inner| inner as usize)
                    && summing(self.function, operand) == summing(self.function, value)
                    && self.uses[operand] == 1
                    && terms[index] + terms[inner] - 1 <= MAX_TERMS
                {
                    (terms[index], is_inner[inner]) = (terms[index] + terms[inner] - 1, true);
                }
            });
        }
        let mut depths = vec![0; run.len()];
        let mut order = Vec::with_capacity(run.len());
        for (index, &value) in run.iter().enumerate().filter(|&(index, _)| !is_inner[index]) {
            let depth_of = |this: &Self, depths: &[u32], operand: Value| match this.indices[operand] {
                Some(index) => depths[index as usize],
                // A value that a loop carries is late in all but the first iteration.
                None => 4 * u32::from(*this.function.op(operand) == Op::Param),
            };
            let Some(op) = summing(self.function, value).filter(|_| terms[index] > 2) else {
                let mut ready = 0;
                self.function
                    .op(value)
                    .for_each_operand(|operand| ready = ready.max(depth_of(self, &depths, operand)));
                depths[index] = ready + latency(self.function.op(value));
                order.push(value);
                continue;
            };
            let mut sums = SmallVec::<[Value; MAX_TERMS]>::from_elem(value, 1);
            let mut leaves = SmallVec::<[(u32, Value); MAX_TERMS]>::new();
            for next in 0..terms[index] - 1 {
                self.function.op(sums[next]).for_each_operand(|operand| match self.indices[operand] {
                    Some(inner) if is_inner[inner as usize] => sums.push(operand),
                    _ => leaves.push((depth_of(self, &depths, operand), operand)),
                });
            }
            for &sum in sums.iter().rev() {
                leaves.sort_by_key(|&leaf| std::cmp::Reverse(leaf));
                let (Some((_, early)), Some((ready, late))) = (leaves.pop(), leaves.pop()) else { break };
                self.function.values[sum].op = Op::Binary(op, late, early);
                let depth = ready + latency(self.function.op(sum));
                self.indices[sum].into_iter().for_each(|index| depths[index as usize] = depth);
                leaves.push((depth, sum));
                order.push(sum);
            }
        }
        run.copy_from_slice(&order);
        run.iter().filter_map(|&value| Some(depths[self.indices[value]? as usize])).collect()
    }

    fn steps(&mut self, run: &[Value]) -> Vec<Node> {
        self.number(run);
        let mut steps = Vec::with_capacity(run.len());
        for &value in run {
            let (op, mut operands, mut inherited) = (self.function.op(value).clone(), Indices::new(), 0);
            op.for_each_operand(|operand| match self.indices[operand] {
                Some(index) => operands.push(index),
                None => {
                    self.touches[operand] += 1;
                    if self.touches[operand] == self.uses[operand] && self.homes[operand] == self.current_loop
                    {
                        inherited += self.registers(operand);
                    }
                }
            });
            let (registers, latency) = (self.registers(value), latency(&op) * TICKS_PER_CYCLE);
            steps.push(Node { value, operands, uses: self.uses[value], registers, latency, inherited });
        }
        for &value in run {
            self.function.op(value).for_each_operand(|operand| self.touches[operand] = 0);
        }
        steps
    }
}

fn reorder(run: &mut [Value], steps: &[Node], order: Vec<u32>) {
    run.iter_mut().zip(order).for_each(|(place, index)| *place = steps[index as usize].value);
}

/// The uses that are still to come, and the registers that they keep busy.
struct Liveness {
    remaining: Vec<u32>,
    registers: u32,
}

impl Liveness {
    fn new(steps: &[Node]) -> Self {
        let registers = steps.iter().map(|step| step.inherited).sum();
        Self { remaining: steps.iter().map(|step| step.uses).collect(), registers }
    }

    fn take(&mut self, steps: &[Node], index: u32) -> u32 {
        self.registers += steps[index as usize].registers;
        self.registers -= steps[index as usize].inherited;
        for operand in steps[index as usize].operands.iter().map(|&operand| operand as usize) {
            self.remaining[operand] -= 1;
            self.registers -= if self.remaining[operand] == 0 { steps[operand].registers } else { 0 };
        }
        self.registers
    }

    fn growth(&self, steps: &[Node], index: u32) -> u32 {
        let step = &steps[index as usize];
        let freed = step.operands.iter().filter(|&&operand| self.remaining[operand as usize] == 1);
        let freed: u32 = freed.map(|&operand| steps[operand as usize].registers).sum();
        step.registers.saturating_sub(freed + step.inherited)
    }
}

/// A postorder from the instructions that nothing in the run uses, through the deepest operand first.
fn on_demand(steps: &[Node], depths: &[u32]) -> Vec<u32> {
    let mut is_root = vec![true; steps.len()];
    steps.iter().flat_map(|step| &step.operands).for_each(|&operand| is_root[operand as usize] = false);
    let mut stack: Vec<u32> =
        (0..steps.len() as u32).rev().filter(|&index| is_root[index as usize]).collect();
    let (mut order, mut done) = (Vec::with_capacity(steps.len()), vec![false; steps.len()]);
    while let Some(&index) = stack.last() {
        let missing = steps[index as usize].operands.iter().filter(|&&operand| !done[operand as usize]);
        match missing.max_by_key(|&&operand| depths[operand as usize]) {
            Some(&operand) => stack.push(operand),
            None => {
                done[index as usize] = true;
                order.extend(stack.pop());
            }
        }
    }
    order
}

fn fill_stalls(steps: &[Node], limit: u32) -> Vec<u32> {
    let mut in_order = Liveness::new(steps);
    let pressures: Vec<u32> = (0..steps.len() as u32).map(|index| in_order.take(steps, index)).collect();
    let mut users = vec![Indices::new(); steps.len()];
    for (step, index) in steps.iter().zip(0..) {
        step.operands.iter().for_each(|&operand| users[operand as usize].push(index));
    }
    let mut missing: Vec<usize> = steps.iter().map(|step| step.operands.len()).collect();
    let (mut ready_at, mut order) = (vec![0; steps.len()], Vec::with_capacity(steps.len()));
    // Sorted, and so led by the oldest instruction that is left. Only the first `seen` are considered.
    let (mut available, mut seen) = (Vec::<u32>::new(), 0);
    let (mut liveness, mut now) = (Liveness::new(steps), 0);
    while order.len() < steps.len() {
        let oldest = available.first().map_or(seen, |&index| index as usize);
        let horizon = steps.len().min(oldest + LOOKAHEAD);
        available.extend((seen..horizon).filter(|&index| missing[index] == 0).map(|index| index as u32));
        seen = seen.max(horizon);
        // What is taken early stays live through the peaks of the instructions that it passes.
        let fits = |index: u32| {
            let growth = liveness.growth(steps, index);
            let room = || limit.checked_sub(liveness.registers + growth + steps[oldest].registers);
            let passed = &pressures[oldest..index as usize];
            growth == 0
                || room().is_some_and(|room| passed.iter().all(|&peak| peak <= pressures[oldest] + room))
        };
        // Scalar integers keep their place, since nothing here counts their registers.
        let is_ready = |&index: &u32| {
            ready_at[index as usize] <= now
                && (index as usize == oldest || (steps[index as usize].registers > 0 && fits(index)))
        };
        let index = available.remove(available.iter().take(CANDIDATES).position(is_ready).unwrap_or(0));
        let step = &steps[index as usize];
        now = now.max(ready_at[index as usize]);
        for &user in &users[index as usize] {
            let slot = user as usize;
            (ready_at[slot], missing[slot]) = (ready_at[slot].max(now + step.latency), missing[slot] - 1);
            if missing[slot] == 0 && slot < seen {
                available.insert(available.partition_point(|&other| other < user), user);
            }
        }
        now += step.registers;
        liveness.take(steps, index);
        order.push(index);
    }
    order
}
