//! Sets up a case's memory, and runs one work-item until it ends or must wait.

use super::groups::Position;
use super::memory::{Memory, Value, address_of};
use super::object::{Byte, Object, State, UNSET};
use super::races::Access;
use super::tree::{Function, Instruction, Program};
use super::{Checked, Expectation, require};
use crate::case::{Address, Case, Storage};
use crate::types::Type;

const MOST_INSTRUCTIONS: u64 = 1_500_000;

pub struct Frame<'a> {
    pub function: &'a Function,
    /// The place of the next instruction.
    pub next: usize,
    pub first_private: usize,
    /// Where the caller wants the result.
    result: u64,
}

/// The objects are the case's buffers, then the program's static variables, then those of the current group.
pub struct Machine<'a> {
    pub program: &'a Program,
    pub case: &'a Case,
    /// Whether groups and work-items run from the last to the first.
    pub backwards: bool,
    pub memory: Memory,
    pub position: Position,
    pub first_private: usize,
    instructions: u64,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, case: &'a Case, backwards: bool) -> Checked<Self> {
        let (memory, position) = Default::default();
        let mut machine =
            Self { program, case, backwards, memory, position, first_private: 0, instructions: 0 };
        machine.memory.clock.start_launch();
        for buffer in case.buffers.values() {
            let start = machine.memory.add(Object::buffer(buffer.contents, buffer.alignment));
            if let Storage::Image(image) = buffer.storage {
                machine.memory.reach(
                    start,
                    image.extent.iter().product::<u64>() * image.channels * image.channel.size(),
                )?;
            }
        }
        for (number, buffer) in case.buffers.values().enumerate() {
            for (offset, target) in &buffer.pointers {
                let target = machine.resolve(target)?;
                machine.memory.store(address_of(number) + offset, &Type::Void.pointer(), &[target])?;
            }
        }
        for variable in &program.statics {
            machine.memory.add(Object::variable(variable.ty.size(), variable.alignment, true));
        }
        let mut stack = vec![machine.enter(&program.initialiser, &[], 0)?];
        machine.resume(&mut stack)?;
        Ok(machine)
    }

    pub fn resolve(&mut self, Address(name, offset): &Address) -> Checked<u64> {
        let start =
            address_of(self.case.buffers.keys().position(|known| known == name).ok_or("no such buffer")?);
        self.memory.offset(start, i128::from(*offset) + 1).map(|next| next - 1)
    }

    pub fn run(mut self) -> Checked<Expectation> {
        let kernel =
            self.program.functions.last().filter(|function| function.name == "test").ok_or("no kernel")?;
        for launch in &self.case.launches {
            self.launch(kernel, launch)?;
        }
        let parameters = &kernel.variables[..kernel.parameters];
        let buffers = self.case.buffers.keys().zip(&mut self.memory.objects);
        Ok(Expectation {
            parameters: parameters
                .iter()
                .map(|parameter| (parameter.name.clone(), parameter.ty.size()))
                .collect(),
            buffers: buffers
                .map(|(name, object)| Ok((name.clone(), object.footprint()?)))
                .collect::<Checked<_>>()?,
            is_misaligned: self.memory.is_misaligned,
        })
    }

    pub fn enter(&mut self, function: &'a Function, arguments: &[Value], result: u64) -> Checked<Frame<'a>> {
        let first_private = self.memory.objects.len();
        for (index, variable) in function.variables.iter().enumerate() {
            let address = self.memory.add(Object::variable(variable.ty.size(), variable.alignment, false));
            if let Some(value) = arguments.get(index) {
                self.memory.store(address, &variable.ty, value)?;
            }
        }
        Ok(Frame { function, next: 0, first_private, result })
    }

    /// Gives the barrier or collective that the work-item has reached, if it has not ended.
    pub fn resume(&mut self, stack: &mut Vec<Frame<'a>>) -> Checked<Option<&'a Instruction>> {
        while let Some(frame) = stack.last_mut() {
            let function = frame.function;
            let Some(instruction) = function.code.get(frame.next) else { break };
            (frame.next, self.first_private) = (frame.next + 1, frame.first_private);
            self.instructions += 1;
            require(self.instructions < MOST_INSTRUCTIONS, "it runs for too long")?;
            match instruction {
                Instruction::Evaluate(expr) => drop(self.evaluate(expr)?),
                Instruction::JumpUnless(condition, _) if self.scalar(condition)? != 0 => {}
                Instruction::Jump(label) | Instruction::JumpUnless(_, label) => {
                    frame.next = function.labels[*label].ok_or("a label is missing")?;
                }
                Instruction::Declare { address, zeroed } => {
                    let fill = if *zeroed { Byte { value: 0, state: State::Known } } else { UNSET };
                    let (size, address) = (address.pointee()?.size(), self.scalar(address)?);
                    self.memory.visit(address, size, Access::Write, |_, byte| *byte = fill)?;
                }
                Instruction::Call { function, arguments, result } => {
                    let arguments = arguments
                        .iter()
                        .map(|argument| self.evaluate(argument))
                        .collect::<Checked<Vec<_>>>()?;
                    let result = address_of(self.first_private + result);
                    stack.push(self.enter(&self.program.functions[*function], &arguments, result)?);
                }
                Instruction::Return(value) => {
                    require(value.is_some() == function.result.is_some(), "a function gives no result")?;
                    if let Some(expr) = value {
                        let value = self.evaluate(expr)?;
                        self.memory.store(frame.result, &expr.ty, &value)?;
                    }
                    stack.pop();
                }
                Instruction::Barrier | Instruction::Collective(_) => return Ok(Some(instruction)),
            }
        }
        Ok(None)
    }
}
