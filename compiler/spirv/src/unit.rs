//! The module scope: what its ids stand for, and the order of translation.
//!
//! Declarations are read in order. Then only the functions that a kernel or an export reaches are translated.

use crate::annotations::Annotations;
use crate::binary::{Instruction, Words};
use crate::constants::Constant;
use crate::types::{Signature, Type};
use crate::{Id, Input, Result, body, kernels, support};
use gantry_clc::Role;
use gantry_clc::builtins::{self, Builtins, Imports, Language};
use gantry_ir::{self as ir, FuncId, Function, Linkage, Loc, Module, Position, SourceFile};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, ExecutionMode, FunctionParameterAttribute, MemoryModel, Op};
use std::cell::Cell;
use std::rc::Rc;

pub enum Item<'a> {
    Type(Type),
    Signature(Rc<Signature>),
    /// A variable is the constant that is its address.
    Constant(Rc<Constant>),
    /// A built-in variable, and the type of its address.
    BuiltIn(BuiltIn, Type),
    Function(Rc<Definition<'a>>),
    InstructionSet {
        is_descriptive: bool,
    },
}

pub struct Definition<'a> {
    pub id: Id,
    pub header: Instruction<'a>,
    pub signature: Rc<Signature>,
    pub params: Vec<Id>,
    /// From the first label to before the end. An import has none.
    pub body: &'a [Instruction<'a>],
    translated: Cell<Option<FuncId>>,
}

pub struct Unit<'a> {
    pub module: Module,
    pub annotations: Annotations<'a>,
    pub builtins: &'a dyn Builtins,
    pub language: Language,
    /// Whether a product and a sum may be fused.
    pub contracts: bool,
    pub specialised: FxHashMap<u32, u64>,
    /// The id of the type that each pointer type points to.
    pub pointees: FxHashMap<Id, Id>,
    pub overloads: FxHashMap<String, Rc<[builtins::Signature]>>,
    pub constant_bytes: u64,
    items: FxHashMap<Id, Item<'a>>,
    library: FxHashMap<String, FuncId>,
    files: FxHashMap<Id, u32>,
    /// Functions that are declared in the IR, but not yet translated.
    pending: Vec<(FuncId, Rc<Definition<'a>>)>,
}

pub fn translate<'a>(
    instructions: &'a [Instruction<'a>],
    input: Input,
    builtins: &'a dyn Builtins,
) -> Result<Module> {
    support::check_declarations(instructions)?;
    let (annotations, options) = (Annotations::collect(instructions)?, input.options);
    let mut unit = Unit {
        module: Module::default(),
        // A kernel of another unit might forbid contraction in the functions that it calls.
        contracts: input.role == Role::Program
            && !options.contraction_disabled
            && !annotations.forbids_contraction,
        annotations,
        builtins,
        language: Language {
            version: 310,
            library: false,
            relaxed_math: options.unsafe_math,
            finite_math: options.finite_math,
        },
        specialised: input.constants.iter().copied().collect(),
        pointees: FxHashMap::default(),
        overloads: FxHashMap::default(),
        constant_bytes: 0,
        items: FxHashMap::default(),
        library: FxHashMap::default(),
        files: FxHashMap::default(),
        pending: Vec::new(),
    };
    if !instructions.iter().any(|instruction| instruction.op == Op::MemoryModel) {
        return Err(problem!("the module has no OpMemoryModel"));
    }
    for definition in unit.declare_all(instructions)? {
        let linkage = definition.header.read(|_| unit.annotations.symbol(definition.id))?.1;
        if input.role != Role::Program && matches!(linkage, Linkage::Export | Linkage::Weak) {
            definition.header.read(|_| unit.function(&definition))?;
        }
    }
    kernels::declare(&mut unit, instructions, options)?;
    while let Some((id, definition)) = unit.pending.pop() {
        let declared = unit.module.functions[id].clone();
        if declared.linkage != Linkage::Import {
            unit.module.functions[id] = body::translate(&mut unit, &definition, declared)?;
        } else if let Some(built_in) = body::define_import(&mut unit, &definition, declared) {
            unit.module.functions[id] = built_in;
        }
    }
    Ok(unit.module)
}

/// Whether an instruction has no effect on the program, or is read by an earlier or later pass.
pub fn is_passive(op: Op) -> bool {
    let is_alias_hint =
        matches!(op, Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL);
    is_alias_hint
        || op.is_debug()
        || op.is_annotation()
        || matches!(op, Op::Nop | Op::EntryPoint | Op::ExecutionModeId)
}

impl<'a> Unit<'a> {
    pub fn item(&self, id: Id) -> Result<&Item<'a>> {
        self.items.get(&id).ok_or_else(|| problem!("%{id} is not defined before its use"))
    }

    pub fn define(&mut self, id: Id, item: Item<'a>) -> Result<()> {
        self.items.insert(id, item).map_or(Ok(()), |_| Err(problem!("%{id} is defined twice")))
    }

    fn declare_all(&mut self, mut rest: &'a [Instruction<'a>]) -> Result<Vec<Rc<Definition<'a>>>> {
        let mut definitions = Vec::new();
        while let Some(instruction) = rest.split_off_first() {
            if instruction.op != Op::Function {
                instruction.read(|x| self.declare(instruction.op, x))?;
                continue;
            }
            let length = rest.iter().position(|inner| inner.op == Op::FunctionEnd);
            let length = length.ok_or_else(|| instruction.blame(problem!("it has no OpFunctionEnd")))?;
            definitions.push(instruction.read(|_| self.declare_function(*instruction, &rest[..length]))?);
            rest = &rest[length + 1..];
        }
        Ok(definitions)
    }

    fn declare(&mut self, op: Op, x: Words) -> Result<()> {
        match op {
            Op::Capability | Op::Extension => Ok(()),
            Op::ExtInstImport => {
                let is_descriptive = support::is_descriptive(&x.skip(1).string()?.0);
                self.define(x.at(0)?, Item::InstructionSet { is_descriptive })
            }
            Op::MemoryModel => {
                match (x.choice(0, AddressingModel::from_u32)?, x.choice(1, MemoryModel::from_u32)?) {
                    (AddressingModel::Physical64, MemoryModel::OpenCL) => Ok(()),
                    (addressing, memory) => {
                        Err(problem!("the device needs Physical64 OpenCL, not {addressing:?} {memory:?}"))
                    }
                }
            }
            Op::ExecutionMode => {
                self.contracts &= x.at(1)? != ExecutionMode::ContractionOff as u32;
                Ok(())
            }
            Op::Variable => self.declare_variable(x),
            Op::ExtInst if self.is_descriptive(x.at(2)?)? => Ok(()),
            _ if is_passive(op) => Ok(()),
            _ if op.is_type() || op == Op::TypeForwardPointer => self.declare_type(op, x),
            _ if op.is_constant() || op == Op::Undef => self.declare_constant(op, x),
            _ => Err(problem!("it is not supported at module scope")),
        }
    }

    pub fn is_descriptive(&self, set: Id) -> Result<bool> {
        match *self.item(set)? {
            Item::InstructionSet { is_descriptive } => Ok(is_descriptive),
            _ => Err(problem!("%{set} is not an instruction set")),
        }
    }

    fn declare_function(
        &mut self,
        header: Instruction<'a>,
        inner: &'a [Instruction<'a>],
    ) -> Result<Rc<Definition<'a>>> {
        let (id, type_id) = (header.operands.at(1)?, header.operands.at(3)?);
        let Item::Signature(signature) = self.item(type_id)? else {
            return Err(problem!("%{type_id} is not a function type"));
        };
        let (head, body) =
            inner.split_at(inner.iter().position(|inner| inner.op == Op::Label).unwrap_or(inner.len()));
        let params =
            head.iter().filter(|inner| inner.op == Op::FunctionParameter).map(|param| param.operands.at(1));
        let params = params.collect::<Result<Vec<Id>>>()?;
        if params.len() != signature.params.len() {
            return Err(problem!(
                "it has {} parameters, but its type has {}",
                params.len(),
                signature.params.len()
            ));
        }
        let definition = Rc::new(Definition {
            id,
            header,
            signature: signature.clone(),
            params,
            body,
            translated: Cell::new(None),
        });
        self.define(id, Item::Function(definition.clone()))?;
        Ok(definition)
    }

    pub fn definition(&self, id: Id) -> Result<Rc<Definition<'a>>> {
        match self.item(id)? {
            Item::Function(definition) => Ok(definition.clone()),
            _ => Err(problem!("%{id} is not a function")),
        }
    }

    /// The function in the IR. Its body follows later.
    pub fn function(&mut self, definition: &Rc<Definition<'a>>) -> Result<FuncId> {
        if let Some(id) = definition.translated.get() {
            return Ok(id);
        }
        let (name, linkage) = self.annotations.symbol(definition.id)?;
        if (linkage == Linkage::Import) != definition.body.is_empty() {
            return Err(problem!("function '{name}' needs either a body or Import linkage"));
        }
        let Signature { result, params } = &*definition.signature;
        let (hidden, results) =
            if result.is_aggregate() { (Some(result), &Type::Void) } else { (None, result) };
        let params: Vec<ir::Type> = hidden.into_iter().chain(params).flat_map(Type::carriers).collect();
        let id = self.module.functions.push(Function::new(name, linkage, &params, &results.carriers()));
        definition.translated.set(Some(id));
        self.pending.push((id, definition.clone()));
        Ok(id)
    }

    /// The type of the value, if a parameter is a pointer that stands for a copy of one.
    pub fn by_value(&self, param: Id, ty: &Type) -> Option<Type> {
        let (space, pointee) = self.pointee(ty).ok()?;
        let is_copy = self.annotations.has_attribute(param, FunctionParameterAttribute::ByVal);
        (is_copy && space == ir::Space::Private).then_some(pointee)
    }

    /// The position that an `OpLine` gives. Modules seldom hold the text.
    pub fn location(&mut self, x: Words) -> Result<Loc> {
        let (id, line, column, sources) = (x.at(0)?, x.at(1)?, x.at(2)?.max(1), &mut self.module.sources);
        let Some(name) = self.annotations.strings.get(&id).filter(|_| line > 0) else { return Ok(Loc::NONE) };
        let file = *self.files.entry(id).or_insert_with(|| {
            sources.files.push(SourceFile { name: name.clone(), text: "".into() });
            sources.files.len() as u32 - 1
        });
        Ok(sources.add(Position { file, line, column }))
    }
}

impl Imports for Unit<'_> {
    fn function(&mut self, name: &str, params: &[ir::Type], results: &[ir::Type]) -> FuncId {
        let declare = || self.module.functions.push(Function::new(name, Linkage::Import, params, results));
        *self.library.entry(name.to_owned()).or_insert_with(declare)
    }
}
