//! Copies a function through the simplifier, inlining calls and unrolling loops on the way.
//!
//! Blocks are visited in topological order, and only if a copied edge reaches them. So constants flow into
//! callees and from one iteration to the next, and code that they make dead is never copied. A block with one
//! incoming jump continues its predecessor.
//!
//! Requires: a function with a loop to unroll is reducible, and that loop's values leave it only as arguments.
//! Cost: linear in the blocks visited and the instructions copied.

use crate::copy_order::{CopyOrder, CopyStep, Role};
use crate::inline::Inliner;
use crate::simplify::{Context, Simplifier};
use crate::specialisation::Known;
use gantry_analysis::affine::Counter;
use gantry_analysis::ranges::Facts;
use gantry_ir::{
    Block, Edge, EntityRef, Function, Inline, Loc, Op, Scalar, Slot, SlotData, Terminator, Type, UnOp,
    Unroll, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Copied edges that wait for their target: each is a block and the index of its edge.
type Incoming = SmallVec<[(Block, usize); 2]>;
type Values = SmallVec<[Value; 8]>;

#[derive(Clone, Default)]
struct BlockState {
    incoming: Incoming,
    /// The copy of a block that later edges lead back to.
    start: Option<Block>,
    /// Where the terminator went.
    end: Option<Block>,
}

/// One function that is being copied: the outermost, or a callee.
struct Frame<'a> {
    source: &'a Function,
    order: &'a CopyOrder,
    next_step: usize,
    /// The block that is half copied, and the index of its next instruction.
    current: Option<(Block, usize)>,
    values: Vec<Option<Value>>,
    blocks: Vec<BlockState>,
    slots: Vec<Option<Slot>>,
    /// What each inlined call returned.
    results: FxHashMap<Value, Values>,
    returns: Incoming,
    call: Option<CallSite>,
}

#[derive(Clone, Copy)]
struct CallSite {
    value: Value,
    loc: Loc,
    cold: bool,
    in_loop: bool,
    /// Its index among the calls that a debugger sees.
    record: Option<usize>,
}

impl<'a> Frame<'a> {
    fn new(source: &'a Function, order: &'a CopyOrder, arguments: &[Value], call: Option<CallSite>) -> Self {
        let mut frame = Self {
            source,
            order,
            next_step: 1,
            current: Some((Block::ENTRY, 0)),
            values: vec![None; source.values.len()],
            blocks: vec![BlockState::default(); source.blocks.len()],
            slots: vec![None; source.slots.len()],
            results: FxHashMap::default(),
            returns: Incoming::new(),
            call,
        };
        frame.bind(Block::ENTRY, arguments);
        frame
    }

    fn bind(&mut self, block: Block, values: &[Value]) {
        for (param, &value) in self.source.blocks[block].params.iter().zip(values) {
            self.values[param.index()] = Some(value);
        }
    }
}

struct Rewriter<'a, 'm> {
    out: Simplifier<'a>,
    inliner: Option<&'a Inliner<'m>>,
}

/// Simplifies a function as it stands.
pub fn simplify(function: &mut Function, context: Context, known: &[Known]) {
    *function = rewrite(function, &CopyOrder::new(function), context, known, None);
}

pub fn rewrite<'a>(
    source: &'a Function,
    order: &'a CopyOrder,
    context: Context<'a>,
    known: &[Known],
    inliner: Option<&'a Inliner>,
) -> Function {
    let mut rewriter = Rewriter { out: Simplifier::like(source, context), inliner };
    let arguments = rewriter.specialise_params(known);
    let mut frame = Frame::new(source, order, &arguments, None);
    let mut callers = Vec::new();
    loop {
        if let Some(callee) = rewriter.run(&mut frame) {
            callers.push(std::mem::replace(&mut frame, callee));
            continue;
        }
        let (Some(caller), Some(call)) = (callers.pop(), frame.call) else { return rewriter.out.function };
        let returns = std::mem::replace(&mut frame, caller).returns;
        if returns.is_empty() {
            frame.current = None;
        } else {
            frame.results.insert(call.value, rewriter.join(&returns));
            rewriter.out.function.blocks[rewriter.out.block].cold |= call.cold;
        }
    }
}

impl<'a> Rewriter<'a, '_> {
    fn specialise_params(&mut self, known: &[Known]) -> Vec<Value> {
        let mut arguments = self.out.function.params().to_vec();
        for (argument, &known) in arguments.iter_mut().zip(known) {
            match known {
                Known::Unknown => {}
                Known::Bits(bits) => *argument = self.out.constant(self.out.ty(*argument), bits),
                Known::ImageFormat(format) => {
                    let high = u64::from(format) << 48;
                    self.out.set_facts(*argument, Facts::of_bits(Scalar::I64, high | u64::MAX >> 16, high));
                }
            }
        }
        arguments
    }

    /// Copies to the end of the function, or to a call that is inlined and whose frame it returns.
    fn run(&mut self, frame: &mut Frame<'a>) -> Option<Frame<'a>> {
        loop {
            if let Some((block, first)) = frame.current.take() {
                for (index, &inst) in frame.source.blocks[block].insts.iter().enumerate().skip(first) {
                    if let Some(callee) = self.copy_instruction(frame, block, inst) {
                        frame.current = Some((block, index + 1));
                        return Some(callee);
                    }
                }
                self.copy_terminator(frame, block);
            }
            frame.next_step += 1;
            match *frame.order.steps.get(frame.next_step - 1)? {
                CopyStep::Copy(block) => self.enter(frame, block),
                CopyStep::Repeat(header) if frame.blocks[header.index()].incoming.is_empty() => {}
                CopyStep::Repeat(header) => frame.next_step = frame.order.position(header),
            }
        }
    }

    /// The position of the copy of something at `loc`.
    fn locate(&self, frame: &Frame, loc: Loc) -> Loc {
        match (frame.call, self.inliner) {
            (Some(call), _) if loc == Loc::NONE => call.loc,
            (Some(CallSite { record: Some(call), .. }), Some(inliner)) => {
                inliner.inlining.borrow_mut().within(call, loc)
            }
            _ => loc,
        }
    }

    fn translate(&mut self, frame: &mut Frame, value: Value) -> Value {
        *frame.values[value.index()].get_or_insert_with(|| match *frame.source.op(value) {
            Op::Const(bits) => self.out.constant(frame.source.ty(value), bits),
            _ => self.out.undef(frame.source.ty(value)),
        })
    }

    fn copy_instruction(&mut self, frame: &mut Frame<'a>, block: Block, inst: Value) -> Option<Frame<'a>> {
        let data = &frame.source.values[inst];
        if let Op::Result(call, index) = data.op
            && let Some(results) = frame.results.get(&call)
        {
            frame.values[inst.index()] = results.get(index as usize).copied();
            return None;
        }
        self.out.loc = self.locate(frame, data.loc);
        let mut op = data.op.clone();
        op.map_operands(|operand| self.translate(frame, operand));
        match (&mut op, self.inliner) {
            (Op::SlotAddress(slot), _) => {
                let source = &frame.source.slots[*slot];
                let declared = if source.declared == Loc::NONE {
                    Loc::NONE
                } else {
                    self.locate(frame, source.declared)
                };
                let copy = || self.out.function.slots.push(SlotData { declared, ..source.clone() });
                *slot = *frame.slots[slot.index()].get_or_insert_with(copy);
            }
            (Op::Call(callee, arguments), Some(inliner)) => {
                let here = &mut self.out.function.blocks[self.out.block];
                let in_loop = frame.order.is_in_loop(block) || frame.call.is_some_and(|call| call.in_loop);
                let call =
                    CallSite { value: inst, loc: self.out.loc, cold: here.cold, in_loop, record: None };
                here.cold |= inliner.attribute(*callee) == Inline::Cold && self.out.block != Block::ENTRY;
                if inliner.accepts(*callee, self.out.function.values.len(), in_loop) {
                    let (source, order) = inliner.body(*callee);
                    return Some(Frame::new(
                        source,
                        order,
                        arguments,
                        Some(CallSite { record: inliner.record(*callee, call.loc), ..call }),
                    ));
                }
            }
            _ => {}
        }
        frame.values[inst.index()] = Some(self.out.emit(op, data.ty));
        None
    }

    fn copy_edge(&mut self, frame: &mut Frame, from: Block, edge: &Edge, index: usize) -> Edge {
        let arguments = edge.arguments.iter().map(|&argument| self.translate(frame, argument)).collect();
        let state = &mut frame.blocks[edge.target.index()];
        let target = state.start.filter(|_| frame.order.position(edge.target) <= frame.order.position(from));
        if target.is_none() {
            state.incoming.push((self.out.block, index));
        }
        Edge { target: target.unwrap_or(Block::ENTRY), arguments }
    }

    fn copy_terminator(&mut self, frame: &mut Frame, block: Block) {
        let data = &frame.source.blocks[block];
        let terminator = match &data.terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.copy_edge(frame, block, edge, 0)),
            Terminator::Branch(condition, [first, second]) => {
                let condition = self.translate(frame, *condition);
                let (condition, edges) = match self.out.unary_operand(condition, UnOp::Not) {
                    Some(opposite) => (opposite, [second, first]),
                    None => (condition, [first, second]),
                };
                match self.out.truth(condition) {
                    Some(holds) => {
                        Terminator::Jump(self.copy_edge(frame, block, edges[usize::from(!holds)], 0))
                    }
                    None => Terminator::Branch(
                        condition,
                        [0, 1].map(|at| self.copy_edge(frame, block, edges[at], at)),
                    ),
                }
            }
            Terminator::Return(values) => {
                let arguments = values.iter().map(|&value| self.translate(frame, value)).collect();
                frame.returns.push((self.out.block, 0));
                match frame.call {
                    Some(_) => Terminator::Jump(Edge { target: Block::ENTRY, arguments }),
                    None => Terminator::Return(arguments),
                }
            }
            // A callee that runs off its end returns anything, and its caller goes on.
            Terminator::Unreachable if frame.call.is_some() => {
                frame.returns.push((self.out.block, 0));
                let arguments = frame.source.results.iter().map(|&ty| self.out.undef(ty)).collect();
                Terminator::Jump(Edge { target: Block::ENTRY, arguments })
            }
            Terminator::Unreachable => Terminator::Unreachable,
        };
        frame.blocks[block.index()].end = Some(self.out.block);
        let loc = self.locate(frame, data.loc);
        let copy = &mut self.out.function.blocks[self.out.block];
        (copy.terminator, copy.loc) = (terminator, loc);
    }

    /// Starts the copy of a block, if anything reaches it.
    fn enter(&mut self, frame: &mut Frame, block: Block) {
        let incoming = std::mem::take(&mut frame.blocks[block.index()].incoming);
        let data = &frame.source.blocks[block];
        let dominator = match frame.order.role(block) {
            Role::Tangled { dominator } => match frame.blocks[dominator.index()].end {
                None => return,
                end => end,
            },
            _ if incoming.is_empty() => return,
            Role::Header => Some(self.dominator_of(&incoming)),
            Role::Plain => None,
        };
        let values = match dominator {
            None => self.join(&incoming),
            Some(dominator) => {
                self.begin_block(dominator, &incoming);
                frame.blocks[block.index()].start = Some(self.out.block);
                let counter = frame.order.counter(block);
                let add = |(position, &param): (usize, &Value)| {
                    let ty = frame.source.ty(param);
                    let own = counter.filter(|counter| counter.param == param);
                    let facts =
                        own.and_then(|own| self.range_of_counter(own, ty.scalar, &incoming, position));
                    self.out.add_param(ty, facts.unwrap_or(Facts::unknown(ty.scalar)))
                };
                data.params.iter().enumerate().map(add).collect()
            }
        };
        let copy = &mut self.out.function.blocks[self.out.block];
        copy.cold |=
            self.out.block != Block::ENTRY && (data.cold || frame.call.is_some_and(|call| call.cold));
        if dominator.is_some() && data.unroll != Unroll::Unspecified {
            copy.unroll = data.unroll;
        }
        frame.bind(block, &values);
        frame.current = Some((block, 0));
    }

    fn range_of_counter(
        &mut self,
        counter: Counter,
        ty: Scalar,
        entries: &Incoming,
        position: usize,
    ) -> Option<Facts> {
        let starts: Values = entries.iter().map(|&edge| self.edge(edge).arguments[position]).collect();
        let start = starts.iter().map(|&start| self.out.facts(start)).reduce(Facts::either)?;
        start.is_natural().then(|| Facts::unknown(ty).within(ty, start.min, start.max.max(counter.most)))
    }

    fn dominator_of(&self, incoming: &Incoming) -> Block {
        let sources = incoming.iter().map(|&(source, _)| source);
        sources.reduce(|a, b| self.out.common_dominator(a, b)).unwrap_or(Block::ENTRY)
    }

    fn edge(&mut self, (source, index): (Block, usize)) -> &mut Edge {
        &mut self.out.function.blocks[source].terminator.edges_mut()[index]
    }

    fn begin_block(&mut self, dominator: Block, incoming: &Incoming) {
        self.out.begin_block(dominator);
        for &edge in incoming {
            self.edge(edge).target = self.out.block;
        }
    }

    /// Continues where all the edges meet, and gives the values of their arguments there.
    fn join(&mut self, incoming: &Incoming) -> Values {
        if let [(source, index)] = incoming[..] {
            let arguments = std::mem::take(&mut self.edge((source, index)).arguments);
            if let Terminator::Branch(condition, _) = self.out.function.blocks[source].terminator {
                self.begin_block(source, incoming);
                self.out.assume(condition, index == 0);
            } else {
                self.out.function.blocks[source].terminator = Terminator::Unreachable;
                self.out.block = source;
            }
            return Values::from_vec(arguments);
        }
        self.begin_block(self.dominator_of(incoming), incoming);
        let mut values = Values::new();
        let mut kept = 0;
        for position in 0..self.edge(incoming[0]).arguments.len() {
            let choices: Values = incoming.iter().map(|&edge| self.edge(edge).arguments[position]).collect();
            values.push(self.sole_choice(&choices).unwrap_or_else(|| {
                incoming.iter().for_each(|&edge| self.edge(edge).arguments.swap(kept, position));
                kept += 1;
                self.merge(self.out.ty(choices[0]), &choices)
            }));
        }
        incoming.iter().for_each(|&edge| self.edge(edge).arguments.truncate(kept));
        values
    }

    fn sole_choice(&self, choices: &[Value]) -> Option<Value> {
        let mut defined = choices.iter().filter(|&&choice| *self.out.op(choice) != Op::Undef);
        let first = *defined.next().unwrap_or(&choices[0]);
        (defined.all(|&choice| choice == first) && self.out.is_available(first)).then_some(first)
    }

    fn merge(&mut self, ty: Type, choices: &[Value]) -> Value {
        let facts = choices.iter().map(|&choice| self.out.facts(choice)).reduce(Facts::either);
        self.out.add_param(ty, facts.unwrap_or(Facts::unknown(ty.scalar)))
    }
}
