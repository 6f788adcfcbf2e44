//! Runs the groups of a launch, and the work-items of each from one barrier or collective to the next.

use super::machine::{Frame, Machine};
use super::memory::{Value, address_of};
use super::object::Object;
use super::tree::{Collective, Contributors, Function, Instruction, Query, Variable};
use super::{Checked, require};
use crate::case::{Argument, Launch};
use crate::number::UINT;
use crate::types::Type;
use smallvec::smallvec;
use std::array::from_fn;

/// Where the current work-item is. Its number within the group is the clock's.
#[derive(Default)]
pub struct Position {
    global_size: [u64; 3],
    offset: [u64; 3],
    /// `None` if the driver chooses. Each work-item then runs as a group of its own, and must not ask.
    enqueued_size: Option<[u64; 3]>,
    groups: [u64; 3],
    group: [u64; 3],
    local_size: [u64; 3],
}

fn coordinates(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}

impl<'a> Machine<'a> {
    fn sub_group_size(&self) -> usize {
        self.program.required_sub_group_size.unwrap_or(16)
    }

    pub fn query(&self, query: Query, axis: usize) -> Checked<u64> {
        let (at, item) = (&self.position, u64::from(self.memory.clock.item));
        let (local_id, width) = (coordinates(item, at.local_size)[axis], self.sub_group_size() as u64);
        Ok(match query {
            Query::GlobalId => {
                at.offset[axis] + at.group[axis] * at.enqueued_size.map_or(1, |size| size[axis]) + local_id
            }
            Query::GlobalSize => at.global_size[axis],
            Query::GlobalOffset => at.offset[axis],
            _ if at.enqueued_size.is_none() => return Err("the group size is the driver's choice".into()),
            Query::LocalId => local_id,
            Query::LocalSize => at.local_size[axis],
            Query::GroupId => at.group[axis],
            Query::NumGroups => at.groups[axis],
            Query::SubGroupLocalId => item % width,
            Query::SubGroupSize => width.min(at.local_size.iter().product::<u64>() - item / width * width),
        })
    }

    fn in_order(&self, count: u64) -> impl Iterator<Item = u64> + use<> {
        let backwards = self.backwards;
        (0..count).map(move |index| if backwards { count - 1 - index } else { index })
    }

    pub fn launch(&mut self, kernel: &'a Function, launch: &Launch) -> Checked<()> {
        let (global_size, size) = (launch.global, launch.local.unwrap_or([1; 3]));
        require(!global_size.contains(&0) && !size.contains(&0), "the range is empty")?;
        let groups = from_fn(|axis| global_size[axis].div_ceil(size[axis]));
        require(
            self.case.modern || from_fn(|axis| groups[axis] * size[axis]) == global_size,
            "the groups are not uniform",
        )?;
        self.memory.clock.start_launch();
        for linear in self.in_order(groups.iter().product()) {
            let group = coordinates(linear, groups);
            let local_size = from_fn(|axis| size[axis].min(global_size[axis] - group[axis] * size[axis]));
            self.position = Position {
                global_size,
                offset: launch.offset,
                enqueued_size: launch.local,
                groups,
                group,
                local_size,
            };
            self.run_group(kernel, launch)?;
        }
        Ok(())
    }

    fn argument(&mut self, parameter: &Variable, launch: &Launch) -> Checked<Value> {
        let bits = match (launch.arguments.get(&parameter.name), &parameter.ty) {
            // The host adds this buffer, which only the prelude's dead code names.
            (None, _) if parameter.name == "spare" => self.memory.add(Object::variable(0, 1, false)),
            (Some(Argument::Integer(value)), Type::Number(number)) => number.scalar.wrap((*value).into()),
            (Some(Argument::Memory(address)), Type::Number(_)) => {
                return self.resolve(address).and_then(|address| self.memory.load(address, &parameter.ty));
            }
            (Some(Argument::Memory(address)), _) => self.resolve(address)?,
            (Some(Argument::Local(size)), Type::Pointer(pointee)) => {
                self.memory.add(Object::variable(*size, pointee.alignment(), true))
            }
            (Some(Argument::Sampler(addressing)), _) => *addressing as u64,
            _ => return Err(format!("`{}` has no fitting argument", parameter.name)),
        };
        Ok(smallvec![bits])
    }

    fn run_group(&mut self, kernel: &'a Function, launch: &Launch) -> Checked<()> {
        let first_static = self.case.buffers.len();
        self.memory.objects.truncate(first_static + self.program.statics.len());
        for (object, variable) in self.memory.objects[first_static..].iter_mut().zip(&self.program.statics) {
            if variable.is_local {
                *object = Object::variable(variable.ty.size(), variable.alignment, true);
            }
        }
        self.memory.clock.start_group();
        let parameters = kernel.variables[..kernel.parameters].iter();
        let arguments =
            parameters.map(|parameter| self.argument(parameter, launch)).collect::<Checked<Vec<_>>>()?;
        let items: u64 = self.position.local_size.iter().product();
        let mut stacks =
            (0..items).map(|_| Ok(vec![self.enter(kernel, &arguments, 0)?])).collect::<Checked<Vec<_>>>()?;
        loop {
            let (mut reached, mut operands) = (None, vec![0; items as usize]);
            for item in self.in_order(items) {
                self.memory.clock.item = item as u32;
                reached = self.resume(&mut stacks[item as usize])?;
                if let Some(Instruction::Collective(collective)) = reached {
                    operands[item as usize] = self.scalar(&collective.operand)? as u32;
                }
            }
            let path = |stack: &[Frame]| Vec::from_iter(stack.iter().map(|frame| frame.next));
            require(stacks.iter().all(|stack| path(stack) == path(&stacks[0])), "a barrier is divergent")?;
            match reached {
                None => return Ok(()),
                Some(_) if launch.local.is_none() => {
                    return Err("the group size is the driver's choice".into());
                }
                Some(Instruction::Collective(collective)) => self.exchange(collective, &operands, &stacks)?,
                Some(_) => self.memory.clock.pass_barrier(),
            }
        }
    }

    fn exchange(&mut self, collective: &Collective, operands: &[u32], stacks: &[Vec<Frame>]) -> Checked<()> {
        let width = if collective.in_sub_groups { self.sub_group_size() } else { operands.len() };
        for (item, frame) in stacks.iter().filter_map(|stack| stack.last()).enumerate() {
            let count = match collective.contributors {
                Contributors::All => width,
                Contributors::UpToOwn => item % width + 1,
                Contributors::BeforeOwn => item % width,
                Contributors::First => 1,
            };
            let result =
                operands[item / width * width..].iter().take(count).copied().fold(0, collective.combine);
            self.memory.store(
                address_of(frame.first_private + collective.result),
                &UINT.into(),
                &[result.into()],
            )?;
        }
        Ok(())
    }
}
