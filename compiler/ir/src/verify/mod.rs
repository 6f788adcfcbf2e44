//! Checks the rules that the IR's doc comments state: structure, dominance, types and stages.
//!
//! An error names the function, the block and the instruction. Cost: near-linear.

mod error;
mod types;

pub use error::{Error, Item, Position, Violation};

use crate::cfg::{Cfg, Dominators};
use crate::{
    Block, EntitySet, Function, Global, Kernel, Linkage, Module, Op, Scalar, SecondaryMap, Space, Terminator,
    Type, Value, print,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    WorkItem,
    WorkGroup,
}

type Verdict = Result<(), Violation>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Violation::Rule(rule)) }
}

fn whole(item: Item, violation: Violation) -> Error {
    Error { item, position: Position::Whole, violation }
}

/// Checks a module of either stage. One that has a vector or a work-group operation is of that stage.
pub fn module(module: &Module) -> Result<(), Error> {
    let is_wide = |function: &Function| {
        let mut placed = function.blocks.values().flat_map(|block| &block.insts);
        placed
            .any(|&inst| function.values.is_valid(inst) && stage_of(function, inst) == Some(Stage::WorkGroup))
    };
    module_at(module, if module.functions.values().any(is_wide) { Stage::WorkGroup } else { Stage::WorkItem })
}

pub fn module_at(module: &Module, stage: Stage) -> Result<(), Error> {
    for function in module.functions.values() {
        check(function, Some((module, stage)))?;
    }
    for global in module.globals.values() {
        check_global(module, global).map_err(|rule| whole(Item::Variable(global.name.clone()), rule))?;
    }
    for kernel in module.kernels.iter().filter(|_| stage == Stage::WorkItem) {
        check_kernel(module, kernel).map_err(|rule| whole(Item::Kernel(kernel.name.clone()), rule))?;
    }
    match crate::calls::find_cycle(module) {
        Some(cycle) => {
            let item = Item::Function(module.functions[cycle[0].0].name.clone());
            Err(whole(item, Violation::Rule("calls form a cycle")))
        }
        None => Ok(()),
    }
}

/// Checks one function alone, leaving out its stage, its callees and its global variables.
pub fn function(function: &Function) -> Result<(), Error> {
    check(function, None)
}

fn check(function: &Function, context: Option<(&Module, Stage)>) -> Result<(), Error> {
    let item = || Item::Function(function.name.clone());
    let checker = check_references(function).and_then(|()| Checker::new(function, context));
    let checked = checker.map_err(|violation| whole(item(), violation))?.check_body();
    checked.map_err(|(position, violation)| Error { item: item(), position, violation })
}

/// The stage to which an instruction is confined, if any.
fn stage_of(function: &Function, inst: Value) -> Option<Stage> {
    let mut has_vector = function.ty(inst).is_vector();
    let is_vector = |value| function.values.get(value).is_some_and(|data| data.ty.is_vector());
    function.op(inst).for_each_operand(|value| has_vector |= is_vector(value));
    match function.op(inst) {
        Op::Result(..)
        | Op::MulAdd(..)
        | Op::GlobalAddress(_)
        | Op::Query(_)
        | Op::Barrier
        | Op::SubGroup { .. }
        | Op::SpaceOf(_)
        | Op::Host(..) => Some(Stage::WorkItem),
        Op::CallNative(..) | Op::Prefetch { .. } => Some(Stage::WorkGroup),
        _ => has_vector.then_some(Stage::WorkGroup),
    }
}

/// What the analyses need to hold before they can run.
fn check_references(function: &Function) -> Verdict {
    require(!function.blocks.is_empty(), "it has no entry")?;
    for (block, data) in &function.blocks {
        let known = data.params.iter().chain(&data.insts).all(|&value| function.values.is_valid(value));
        if !known || !function.successors(block).all(|next| function.blocks.is_valid(next)) {
            return Err(Violation::DanglingReference(block));
        }
    }
    require(function.slots.values().all(|slot| slot.align.is_power_of_two()), "a slot's alignment is odd")
}

fn check_global(module: &Module, global: &Global) -> Verdict {
    require(matches!(global.space, Space::Global | Space::Constant | Space::Local), "wrong address space")?;
    require(global.align.is_power_of_two(), "its alignment is not a power of two")?;
    require(global.initial.len() as u64 <= global.size, "its initialiser is too long")?;
    let fits = |at: &crate::Relocation| {
        at.offset.saturating_add(8) <= global.size && module.globals.is_valid(at.target)
    };
    require(global.relocations.iter().all(fits), "a relocation is out of range")
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Verdict {
    let function =
        module.functions.get(kernel.function).ok_or(Violation::Rule("its function does not exist"))?;
    let expected = kernel.params.iter().flat_map(|param| param.kind.types());
    require(types_of(function, function.params()).eq(expected), "its function has other parameters")?;
    require(function.results.is_empty(), "its function returns a value")
}

fn types_of<'a>(function: &'a Function, values: &'a [Value]) -> impl Iterator<Item = Type> + 'a {
    values.iter().map(|&value| function.ty(value))
}

struct Checker<'a> {
    function: &'a Function,
    context: Option<(&'a Module, Stage)>,
    dominators: Dominators,
    homes: SecondaryMap<Value, Option<Block>>,
    /// The values that stand above the instruction being checked, in dominator order.
    passed: EntitySet<Value>,
    lanes: Option<u8>,
}

impl<'a> Checker<'a> {
    fn new(function: &'a Function, context: Option<(&'a Module, Stage)>) -> Result<Self, Violation> {
        let is_empty = function.blocks[Block::ENTRY].insts.is_empty();
        require(function.linkage != Linkage::Import || is_empty, "an import has a body")?;
        let cfg = Cfg::new(function);
        require(cfg.predecessors[Block::ENTRY].is_empty(), "something jumps to the entry")?;
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for &value in data.params.iter().chain(&data.insts) {
                if homes[value].replace(block).is_some() {
                    return Err(Violation::PlacedTwice(value));
                }
            }
        }
        let dominators = Dominators::new(&cfg);
        Ok(Self { function, context, dominators, homes, passed: EntitySet::new(), lanes: None })
    }

    fn check_body(mut self) -> Result<(), (Position, Violation)> {
        let function = self.function;
        for block in std::mem::take(&mut self.dominators.preorder) {
            let data = &function.blocks[block];
            for &param in &data.params {
                self.check_param(param).map_err(|rule| (Position::Parameter(block, param), rule))?;
                self.passed.insert(param);
            }
            for &inst in &data.insts {
                let located = |rule| (Position::Instruction(block, print::instruction(function, inst)), rule);
                self.check_instruction(block, inst).map_err(located)?;
                self.passed.insert(inst);
            }
            let located =
                |rule| (Position::Instruction(block, print::terminator(function, &data.terminator)), rule);
            self.check_terminator(block).map_err(located)?;
        }
        Ok(())
    }

    fn check_lanes(&mut self, ty: Type) -> Verdict {
        require(matches!(ty.lanes, 1 | 4 | 8 | 16 | 32 | 64), "no vector has this many lanes")?;
        require(!ty.is_vector() || *self.lanes.get_or_insert(ty.lanes) == ty.lanes, "lane counts differ")
    }

    fn check_param(&mut self, param: Value) -> Verdict {
        require(*self.function.op(param) == Op::Param, "it is not a parameter")?;
        require(self.function.ty(param).scalar != Scalar::Void, "it is void")?;
        self.check_lanes(self.function.ty(param))
    }

    fn check_use(&mut self, block: Block, value: Value) -> Verdict {
        let data = self.function.values.get(value).ok_or(Violation::NoSuchValue(value))?;
        match (&data.op, self.homes[value]) {
            (&Op::Const(bits), _) if data.ty.scalar.truncate(bits) != bits => {
                Err(Violation::StrayBits(value))
            }
            (Op::Const(_) | Op::Undef, _) => self.check_lanes(data.ty),
            (_, None) => Err(Violation::NotPlaced(value)),
            (_, Some(home)) if self.passed.contains(value) && self.dominators.dominates(home, block) => {
                Ok(())
            }
            (_, Some(home)) => Err(Violation::NotDominated(value, home)),
        }
    }

    fn check_instruction(&mut self, block: Block, inst: Value) -> Verdict {
        let function = self.function;
        let mut verdict = Ok(());
        function
            .op(inst)
            .for_each_operand(|value| verdict = verdict.clone().and(self.check_use(block, value)));
        verdict?;
        self.check_lanes(function.ty(inst))?;
        if !types::are_right(function, inst) {
            let mut found = Vec::new();
            function.op(inst).for_each_operand(|value| found.push(function.ty(value)));
            return Err(Violation::OperandTypes(found.into()));
        }
        if let Op::Result(call, _) = *function.op(inst) {
            require(self.homes[call] == Some(block), "the call is in another block")?;
        }
        self.context.map_or(Ok(()), |(module, stage)| check_in_module(module, stage, function, inst))
    }

    fn check_terminator(&mut self, block: Block) -> Verdict {
        let function = self.function;
        let terminator = &function.blocks[block].terminator;
        let mut verdict = Ok(());
        terminator.for_each_operand(|value| verdict = verdict.clone().and(self.check_use(block, value)));
        verdict?;
        for edge in terminator.edges() {
            let params = types_of(function, &function.blocks[edge.target].params);
            require(types_of(function, &edge.arguments).eq(params), "arguments and parameters differ")?;
        }
        match terminator {
            Terminator::Branch(condition, _) => {
                require(function.ty(*condition) == Type::BOOL, "the condition is not a scalar bool")
            }
            Terminator::Return(values) => {
                require(types_of(function, values).eq(function.results.iter().copied()), "wrong result types")
            }
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
        }
    }
}

fn check_in_module(module: &Module, stage: Stage, function: &Function, inst: Value) -> Verdict {
    if stage_of(function, inst).is_some_and(|own| own != stage) {
        return Err(Violation::WrongStage(stage));
    }
    let callee = |id| module.functions.get(id).ok_or(Violation::Rule("the callee does not exist"));
    match *function.op(inst) {
        Op::GlobalAddress(global) => require(module.globals.is_valid(global), "the variable does not exist"),
        Op::SlotAddress(slot) if stage == Stage::WorkGroup => {
            require(function.slots[slot].align <= 16, "the slot is aligned beyond the native stack")
        }
        Op::Call(id, ref arguments) => {
            let callee = callee(id)?;
            if !types_of(function, arguments).eq(types_of(callee, callee.params())) {
                return Err(Violation::Arguments(callee.name.as_str().into()));
            }
            let is_native = types::fit_registers(function, arguments) && callee.results.is_empty();
            require(stage == Stage::WorkItem || is_native, "a work-group function takes up to six words")
        }
        Op::Result(call, index) => {
            let &Op::Call(id, _) = function.op(call) else {
                return Err(Violation::Rule("its operand is not a call"));
            };
            require(callee(id)?.results.get(index as usize) == Some(&function.ty(inst)), "no such result")
        }
        _ => Ok(()),
    }
}
