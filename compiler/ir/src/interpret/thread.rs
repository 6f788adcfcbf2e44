//! The calls and control flow of one work-item, or of one group in work-group IR.

use super::{Error, Interpreter, UNWRITTEN};
use crate::cfg::{Cfg, Dominators};
use crate::loops::{Loop, Loops};
use crate::{
    Block, Edge, EntityRef, FuncId, Function, LaunchHeader, Linkage, Op, SecondaryMap, Space, SubGroupOp,
    Terminator, Value, print,
};

/// What is worked out once for each function.
pub struct Shape {
    cfg: Cfg,
    loops: Loops,
    lanes: usize,
}

impl Shape {
    fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        Self {
            cfg,
            loops,
            lanes: function.values.values().map(|data| data.ty.lanes).max().unwrap_or(1).into(),
        }
    }
}

pub struct Frame<'a> {
    id: FuncId,
    pub function: &'a Function,
    block: Block,
    /// The index of the instruction that is running or waiting.
    next: usize,
    /// `lanes` words for each value.
    registers: Vec<u64>,
    lanes: usize,
    pub slots: Vec<u64>,
    /// What each call last returned.
    pub results: rustc_hash::FxHashMap<Value, Vec<u64>>,
    iterations: SecondaryMap<Loop, u64>,
}

impl Frame<'_> {
    /// A scalar is the same in every lane.
    pub fn get(&self, value: Value, lane: usize) -> u64 {
        let data = &self.function.values[value];
        match data.op {
            Op::Const(bits) => bits,
            _ => self.registers[value.index() * self.lanes + if data.ty.is_vector() { lane } else { 0 }],
        }
    }

    pub fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.registers[value.index() * self.lanes + lane] = bits;
    }

    pub fn scalars(&self, values: &[Value]) -> Vec<u64> {
        values.iter().map(|&value| self.get(value, 0)).collect()
    }

    pub fn current(&self) -> Option<Value> {
        self.function.blocks[self.block].insts.get(self.next).copied()
    }

    fn follow(&mut self, edge: &Edge, shape: &Shape) {
        let function = self.function;
        let lanes = |value: Value| (0..function.ty(value).lanes.into()).map(move |lane| (value, lane));
        let arguments = edge.arguments.iter().flat_map(|&value| lanes(value));
        let words: Vec<u64> = arguments.map(|(value, lane)| self.get(value, lane)).collect();
        let params = function.blocks[edge.target].params.iter().flat_map(|&value| lanes(value));
        params.zip(words).for_each(|((value, lane), bits)| self.set(value, lane, bits));
        if let Some(id) = shape.loops.headed_by(edge.target) {
            self.iterations[id] =
                if shape.loops.contains(id, self.block) { self.iterations[id] + 1 } else { 0 };
        }
        (self.block, self.next) = (edge.target, 0);
    }
}

#[derive(PartialEq)]
pub enum Stop {
    Running,
    Barrier,
    SubGroup { op: SubGroupOp, value: u64, operand: u64 },
    Returned(Vec<u64>),
}

pub struct Thread<'a> {
    pub range: LaunchHeader,
    pub group_id: [u64; 3],
    pub local_id: [u64; 3],
    pub sub_group_size: u8,
    pub frames: Vec<Frame<'a>>,
    pub stop: Stop,
}

impl Thread<'_> {
    pub fn new(range: &LaunchHeader, group_id: [u64; 3], local_id: [u64; 3], sub_group_size: u8) -> Self {
        Self {
            range: range.clone(),
            group_id,
            local_id,
            sub_group_size,
            frames: Vec::new(),
            stop: Stop::Running,
        }
    }

    /// Completes the instruction at which it waits.
    pub fn resume(&mut self, result: u64) {
        if let Some(frame) = self.frames.last_mut()
            && let Some(inst) = frame.current()
        {
            frame.set(inst, 0, result);
            frame.next += 1;
            self.stop = Stop::Running;
        }
    }
}

impl<'a> Interpreter<'a> {
    pub(super) fn enter(
        &mut self,
        thread: &mut Thread<'a>,
        id: FuncId,
        arguments: &[u64],
    ) -> Result<(), Error> {
        let function = &self.module.functions[id];
        if function.linkage == Linkage::Import || function.params().len() != arguments.len() {
            return Err(Error::UndefinedFunction {
                name: function.name.clone(),
                parameters: arguments.len(),
            });
        }
        let lanes = self.shapes[id.index()].get_or_insert_with(|| Shape::new(function)).lanes;
        let sizes = function.slots.values().map(|slot| slot.size as usize);
        let mut frame = Frame {
            id,
            function,
            block: Block::ENTRY,
            next: 0,
            registers: vec![0; function.values.len() * lanes],
            lanes,
            slots: sizes.map(|size| self.memory.allocate(Space::Private, vec![UNWRITTEN; size])).collect(),
            results: Default::default(),
            iterations: SecondaryMap::new(),
        };
        for (&param, &bits) in function.params().iter().zip(arguments) {
            frame.set(param, 0, function.ty(param).scalar.truncate(bits));
        }
        thread.frames.push(frame);
        Ok(())
    }

    /// Runs until the thread returns or must wait for others.
    pub(super) fn advance(&mut self, thread: &mut Thread<'a>) -> Result<(), Error> {
        while thread.stop == Stop::Running {
            let Some(frame) = thread.frames.last() else { break };
            let Some(inst) = frame.current() else {
                self.end_block(thread)?;
                continue;
            };
            let function = frame.function;
            match *function.op(inst) {
                Op::Barrier => thread.stop = Stop::Barrier,
                Op::SubGroup { op, value, operand } => {
                    thread.stop =
                        Stop::SubGroup { op, value: frame.get(value, 0), operand: frame.get(operand, 0) };
                }
                Op::Query(query) => thread.resume(thread.answer(query)),
                Op::Call(callee, ref arguments) => self.enter(thread, callee, &frame.scalars(arguments))?,
                _ => {
                    let (depth, ids) = (thread.frames.len() - 1, (thread.group_id, thread.local_id));
                    self.step(&mut thread.frames[depth], inst).map_err(|cause| Error::At {
                        function: function.name.clone(),
                        instruction: print::instruction(function, inst),
                        ids,
                        cause: cause.into(),
                    })?;
                    thread.frames[depth].next += 1;
                }
            }
        }
        Ok(())
    }

    fn end_block(&mut self, thread: &mut Thread<'a>) -> Result<(), Error> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Error::OutOfFuel)?;
        let Some(frame) = thread.frames.last_mut() else { return Ok(()) };
        let function = frame.function;
        let shape = self.shapes[frame.id.index()].get_or_insert_with(|| Shape::new(function));
        let results = match &function.blocks[frame.block].terminator {
            Terminator::Jump(edge) => {
                frame.follow(edge, shape);
                return Ok(());
            }
            Terminator::Branch(condition, edges) => {
                frame.follow(&edges[usize::from(frame.get(*condition, 0) == 0)], shape);
                return Ok(());
            }
            Terminator::Return(values) => frame.scalars(values),
            Terminator::Unreachable => vec![0; function.results.len()],
        };
        frame.slots.iter().rev().for_each(|&address| self.memory.free(address));
        thread.frames.pop();
        match thread.frames.last_mut() {
            Some(caller) => {
                caller.results.extend(caller.current().map(|call| (call, results)));
                caller.next += 1;
            }
            None => thread.stop = Stop::Returned(results),
        }
        Ok(())
    }

    /// How far a thread has come. Threads that would run an instruction in lockstep have equal progress
    /// there, and one that lags behind another has less.
    pub(super) fn progress(&self, thread: &Thread<'a>) -> Vec<u64> {
        let mut progress = Vec::new();
        for frame in &thread.frames {
            let Some(Shape { cfg, loops, .. }) = &self.shapes[frame.id.index()] else { continue };
            for id in loops.around(frame.block).collect::<Vec<_>>().into_iter().rev() {
                progress.extend([cfg.position(loops.loops[id].header).into(), frame.iterations[id]]);
            }
            progress.extend([cfg.position(frame.block).into(), frame.next as u64]);
        }
        progress
    }
}
