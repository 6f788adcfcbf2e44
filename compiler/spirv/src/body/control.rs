//! Blocks, branches, phis and calls. The flow need not be structured.
//!
//! A block is translated once a translated block branches to it, which puts it after its dominators. Each phi has
//! a place that predecessors write last and that the phi reads first.

use super::memory::MemoryLocation;
use super::{Body, Class, Object, Parts};
use crate::binary::{Instruction, Words};
use crate::types::{BOOL, Type};
use crate::unit::{Definition, Unit, is_passive};
use crate::{Id, Result};
use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::{Block, Function, Loc, Terminator, Unroll, Value, Variable};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};
use std::collections::VecDeque;

enum Handover {
    Variables(Vec<Variable>),
    Memory(MemoryLocation),
}

struct Flow<'f, 'u, 'a> {
    body: &'f mut Body<'u, 'a>,
    /// The instructions of each label, and its block once something branches to it.
    labels: FxHashMap<Id, (&'a [Instruction<'a>], Option<Block>)>,
    reached: VecDeque<(Id, Block)>,
    phis: FxHashMap<Id, (Type, Handover)>,
    /// For each label, the phis of its successors and the values that it gives them.
    outgoing: FxHashMap<Id, Vec<(Instruction<'a>, Id)>>,
    result: &'f Type,
    /// Where an aggregate result goes.
    result_address: Option<Value>,
    /// Operands with their defining and using blocks, and the instruction that uses them.
    uses: Vec<((Id, Block, Block), Instruction<'a>)>,
}

pub fn translate<'a>(
    unit: &mut Unit<'a>,
    definition: &Definition<'a>,
    declared: Function,
) -> Result<Function> {
    let mut body = Body::new(unit, declared);
    let (result, mut params) = (&definition.signature.result, body.b.function.params().to_vec().into_iter());
    let result_address = result.is_aggregate().then(|| params.next()).flatten();
    for (&id, ty) in definition.params.iter().zip(&definition.signature.params) {
        let parts = params.by_ref().take(ty.carriers().len()).collect();
        definition.header.read(|_| body.define(id, Object::new(ty.clone(), parts)))?;
    }
    let mut flow = Flow {
        body: &mut body,
        labels: FxHashMap::default(),
        reached: VecDeque::new(),
        phis: FxHashMap::default(),
        outgoing: FxHashMap::default(),
        result,
        result_address,
        uses: Vec::new(),
    };
    flow.survey(definition.body)?;
    let first = definition.body[0].read(|x| flow.target(x.at(0)?))?;
    flow.body.b.jump(first, &[]);
    while let Some((label, block)) = flow.reached.pop_front() {
        flow.block(label, block)?;
    }
    flow.check_dominance()?;
    Ok(body.b.finish())
}

impl<'a> Flow<'_, '_, 'a> {
    fn survey(&mut self, instructions: &'a [Instruction<'a>]) -> Result<()> {
        for block in instructions.chunk_by(|_, next| next.op != Op::Label) {
            let label = block[0].read(|x| x.at(0))?;
            if self.labels.insert(label, (block, None)).is_some() {
                return Err(block[0].blame(problem!("%{label} is defined twice")));
            }
        }
        instructions
            .iter()
            .filter(|phi| phi.op == Op::Phi)
            .try_for_each(|phi| phi.read(|x| self.declare_phi(*phi, x)))
    }

    fn declare_phi(&mut self, phi: Instruction<'a>, x: Words) -> Result<()> {
        let (ty, id) = (self.body.unit.sized_type(x.at(0)?)?, x.at(1)?);
        let handover = match ty.is_aggregate() {
            true => Handover::Memory(self.body.temporary(&ty)),
            false => {
                Handover::Variables(ty.carriers().into_iter().map(|ty| self.body.b.variable(ty)).collect())
            }
        };
        for &[value, source] in x.skip(2).0.as_chunks().0 {
            self.outgoing.entry(source).or_default().push((phi, value));
        }
        self.phis.insert(id, (ty, handover)).map_or(Ok(()), |_| Err(problem!("%{id} is defined twice")))
    }

    fn target(&mut self, label: Id) -> Result<Block> {
        let (_, block) = self
            .labels
            .get_mut(&label)
            .ok_or_else(|| problem!("%{label} is not a label of this function"))?;
        Ok(*block.get_or_insert_with(|| {
            let block = self.body.b.add_block();
            self.reached.push_back((label, block));
            block
        }))
    }

    /// Runs one step for an instruction, and notes the operands that it used.
    fn step(
        &mut self,
        instruction: Instruction<'a>,
        step: impl FnOnce(&mut Self, Words<'a>) -> Result<()>,
    ) -> Result<()> {
        instruction.read(|x| step(self, x))?;
        self.uses.extend(self.body.distant_uses.drain(..).map(|used| (used, instruction)));
        Ok(())
    }

    fn block(&mut self, label: Id, block: Block) -> Result<()> {
        let instructions = self.labels[&label].0;
        (self.body.b.block, self.body.b.loc) = (block, Loc::NONE);
        for &instruction in &instructions[1..] {
            let op = instruction.op;
            if matches!(
                op,
                Op::Branch
                    | Op::BranchConditional
                    | Op::Switch
                    | Op::Return
                    | Op::ReturnValue
                    | Op::Unreachable
            ) {
                for (phi, value) in self.outgoing.remove(&label).unwrap_or_default() {
                    self.step(phi, |flow, x| flow.hand_over(x.at(1)?, value))?;
                }
                return self.step(instruction, |flow, x| flow.terminator(op, x));
            }
            self.step(instruction, |flow, x| flow.instruction(op, x, block))?;
        }
        Err(instructions[0].blame(problem!("its block does not end with a branch or a return")))
    }

    fn instruction(&mut self, op: Op, x: Words, block: Block) -> Result<()> {
        match op {
            Op::Phi => return self.take_over(x.at(1)?),
            Op::Line => self.body.b.loc = self.body.unit.location(x)?,
            Op::NoLine => self.body.b.loc = Loc::NONE,
            Op::LoopMerge => {
                let control = LoopControl::from_bits_retain(x.at(2)?);
                self.body.b.function.blocks[block].unroll = match control {
                    _ if control.contains(LoopControl::DONT_UNROLL) => Unroll::Never,
                    _ if control.contains(LoopControl::UNROLL) => Unroll::Wanted,
                    _ => Unroll::Unspecified,
                };
            }
            _ if is_passive(op) => {}
            _ => return self.body.instruction(op, x),
        }
        Ok(())
    }

    fn hand_over(&mut self, phi: Id, value: Id) -> Result<()> {
        let (ty, handover) = &self.phis[&phi];
        let value = self.body.typed(value, ty)?;
        match handover {
            Handover::Memory(place) => self.body.store(*place, &value),
            Handover::Variables(variables) => {
                variables
                    .iter()
                    .zip(value.parts)
                    .for_each(|(&variable, part)| self.body.b.assign(variable, part));
            }
        }
        Ok(())
    }

    fn take_over(&mut self, phi: Id) -> Result<()> {
        let (ty, handover) = &self.phis[&phi];
        let parts = match handover {
            Handover::Memory(place) => self.body.load(*place, ty),
            Handover::Variables(variables) => {
                variables.iter().map(|&variable| self.body.b.read(variable)).collect()
            }
        };
        self.body.define(phi, Object::new(ty.clone(), parts))
    }

    fn terminator(&mut self, op: Op, x: Words) -> Result<()> {
        let terminator = match op {
            Op::Branch => Terminator::Jump(self.target(x.at(0)?)?.into()),
            Op::BranchConditional => {
                let condition = self.body.typed(x.at(0)?, &BOOL)?.parts[0];
                Terminator::Branch(condition, [self.target(x.at(1)?)?.into(), self.target(x.at(2)?)?.into()])
            }
            Op::Switch => return self.switch(x),
            Op::Return if matches!(self.result, Type::Void) => Terminator::Return(Vec::new()),
            Op::Return => return Err(problem!("the function must return '{}'", self.result)),
            Op::ReturnValue => {
                let value = self.body.typed(x.at(0)?, self.result)?;
                if let Some(address) = self.result_address {
                    self.body.store(MemoryLocation::private(address, self.result), &value);
                }
                Terminator::Return(if self.result_address.is_some() {
                    Vec::new()
                } else {
                    value.parts.to_vec()
                })
            }
            _ => Terminator::Unreachable,
        };
        self.body.b.terminate(terminator);
        Ok(())
    }

    fn switch(&mut self, x: Words) -> Result<()> {
        let ((number, selector), default) =
            (self.body.numbers(x.at(0)?, Class::Integer, 1)?, self.target(x.at(1)?)?);
        let (scalar, mut cases) = (number.scalar(), Vec::new());
        let literal_words = scalar.bits().div_ceil(32) as usize;
        for case in x.skip(2).0.chunks(literal_words + 1).map(Words) {
            cases
                .push((scalar.truncate(case.literal(scalar.bits())?), self.target(case.at(literal_words)?)?));
        }
        cases.sort_unstable();
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(problem!("it has two cases for {}", pair[0].0));
        }
        self.body.b.switch(selector[0], &cases, default);
        Ok(())
    }

    fn check_dominance(&self) -> Result<()> {
        let dominators = Dominators::new(&Cfg::new(&self.body.b.function));
        match self.uses.iter().find(|((_, home, user), _)| !dominators.dominates(*home, *user)) {
            Some(((id, ..), user)) => {
                Err(user.blame(problem!("some path reaches it without defining %{id}")))
            }
            None => Ok(()),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, x: Words) -> Result<Parts> {
        let (callee, arguments) = (self.unit.definition(x.at(0)?)?, x.skip(1).0);
        let result = &callee.signature.result;
        if arguments.len() != callee.params.len() {
            return Err(problem!(
                "the function takes {} arguments, not {}",
                callee.params.len(),
                arguments.len()
            ));
        }
        let result_address = result.is_aggregate().then(|| self.temporary(result).address);
        let mut values: Vec<Value> = result_address.into_iter().collect();
        for ((&argument, &param), ty) in arguments.iter().zip(&callee.params).zip(&callee.signature.params) {
            let argument = self.typed(argument, ty)?;
            // The callee may change an aggregate, so it gets a copy.
            let original = match self.unit.by_value(param, ty) {
                Some(pointee) => Some((MemoryLocation::private(argument.parts[0], &pointee), pointee)),
                None => ty.is_aggregate().then(|| (MemoryLocation::of(&argument), ty.clone())),
            };
            match original {
                Some((place, ty)) => values.push(self.duplicate(place, &ty).address),
                None => values.extend(argument.parts),
            }
        }
        let function = self.unit.function(&callee)?;
        let results = self.b.call(function, &values, &self.unit.module.functions[function].results);
        Ok(result_address.into_iter().chain(results).collect())
    }
}
