//! Entry points: their parameters and execution modes.

use crate::binary::{Instruction, Words};
use crate::types::Type;
use crate::unit::Unit;
use crate::{Id, Result};
use gantry_clc::Options;
use gantry_clc::builtins::Number;
use gantry_ir::{Kernel, Linkage, Param, ParamKind, Space, Trigger, check_sub_group_size};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute as Attribute, Op};

/// What the execution modes of one entry point ask for.
#[derive(Clone, Copy, Default)]
struct Modes {
    group_size: Option<[u32; 3]>,
    sub_group_size: Option<u8>,
    trigger: Trigger,
}

pub fn declare(unit: &mut Unit, instructions: &[Instruction], options: &Options) -> Result<()> {
    let mut modes = FxHashMap::<Id, Modes>::default();
    for mode in instructions.iter().filter(|mode| matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId))
    {
        mode.read(|x| modes.entry(x.at(0)?).or_default().add(unit, x))?;
    }
    let (spellings, mut names) = (Spellings::new(unit), FxHashSet::default());
    let mut symbols: FxHashSet<String> =
        unit.module.functions.values().map(|function| function.name.clone()).collect();
    for entry in instructions.iter().filter(|entry| entry.op == Op::EntryPoint) {
        let kernel = entry.read(|x| {
            let (model, name) = (x.choice(0, ExecutionModel::from_u32)?, x.skip(2).string()?.0);
            let definition = unit.definition(x.at(1)?)?;
            if model != ExecutionModel::Kernel {
                return Err(problem!("'{name}' is a {model:?} shader, not a kernel"));
            }
            if definition.body.is_empty() || !matches!(definition.signature.result, Type::Void) {
                return Err(problem!("kernel '{name}' must have a body and return nothing"));
            }
            if !names.insert(name.clone()) {
                return Err(problem!("there are two kernels named '{name}'"));
            }
            let modes = modes.get(&definition.id).copied().unwrap_or_default();
            if modes.trigger != Trigger::Application && !definition.params.is_empty() {
                return Err(problem!(
                    "'{name}' is an initialiser or a finaliser, and cannot have parameters"
                ));
            }
            let params = definition.params.iter().zip(&definition.signature.params);
            let mut params = params.map(|(&id, ty)| param(unit, id, ty)).collect::<Result<Vec<_>>>()?;
            spellings.apply(&name, &mut params);
            Ok(Kernel {
                function: unit.function(&definition)?,
                name,
                params,
                trigger: modes.trigger,
                required_group_size: modes.group_size.filter(|_| modes.trigger == Trigger::Application),
                required_sub_group_size: modes.sub_group_size,
                uniform_groups: options.uniform_groups,
                attributes: String::new(),
            })
        })?;
        // As in OpenCL C, other units may call a kernel, and may not define another of its name.
        let function = &mut unit.module.functions[kernel.function];
        let is_public = kernel.trigger == Trigger::Application;
        if is_public && function.linkage == Linkage::Internal && symbols.insert(kernel.name.clone()) {
            (function.name, function.linkage) = (kernel.name.clone(), Linkage::Export);
        }
        unit.module.kernels.push(kernel);
    }
    Ok(())
}

impl Modes {
    fn add(&mut self, unit: &Unit, x: Words) -> Result<()> {
        use ExecutionMode::*;
        match x.choice(1, ExecutionMode::from_u32)? {
            mode @ (LocalSize | LocalSizeId) => {
                let size = |index| {
                    let word = x.at(index)?;
                    let size = if mode == LocalSize { word.into() } else { unit.integer_constant(word)? };
                    u32::try_from(size)
                        .ok()
                        .filter(|&size| size > 0)
                        .ok_or_else(|| problem!("{size} is not a group size"))
                };
                self.group_size = Some([size(2)?, size(3)?, size(4)?]);
            }
            SubgroupSize => {
                let size = check_sub_group_size(x.at(2)?.into());
                self.sub_group_size = Some(size.map_err(|unsupported| problem!("{unsupported}"))?);
            }
            Initializer => self.trigger = Trigger::Initialiser,
            Finalizer => self.trigger = Trigger::Finaliser,
            SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId => {}
            LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => {}
            mode => return Err(problem!("the execution mode {mode:?} is not supported")),
        }
        Ok(())
    }
}

fn param(unit: &Unit, id: Id, ty: &Type) -> Result<Param> {
    let copied = unit.by_value(id, ty);
    let kind = match *ty {
        _ if copied.is_some() || ty.is_aggregate() => ParamKind::Aggregate,
        Type::Number(number, components) if number != Number::Bool => {
            ParamKind::Number { scalar: number.scalar(), components }
        }
        Type::Pointer(Space::Generic, _) => ParamKind::Pointer(Space::Global),
        Type::Pointer(space, _) if space != Space::Private => ParamKind::Pointer(space),
        Type::Image(shape, access) => ParamKind::Image(shape, access),
        Type::Sampler => ParamKind::Sampler,
        _ => return Err(problem!("parameter %{id} of a kernel cannot be '{ty}'")),
    };
    let (stored, notes) = (copied.as_ref().unwrap_or(ty), &unit.annotations);
    let is_pointer = matches!(kind, ParamKind::Pointer(_));
    Ok(Param {
        name: notes.name(id).unwrap_or_default().to_owned(),
        type_name: if is_pointer { format!("{}*", unit.pointee(ty)?.1) } else { stored.to_string() },
        kind,
        size: u32::try_from(stored.size()).map_err(|_| problem!("parameter %{id} is too large"))?,
        align: stored.align(),
        is_const: kind == ParamKind::Pointer(Space::Constant)
            || is_pointer && notes.has_attribute(id, Attribute::NoWrite),
        is_volatile: is_pointer && notes.has(id, Decoration::Volatile),
        is_restrict: is_pointer
            && (notes.has(id, Decoration::Restrict) || notes.has_attribute(id, Attribute::NoAlias)),
    })
}

/// The types of parameters as the source spelt them. LLVM's translator can keep them in strings such as
/// `kernel_arg_type.NAME.float*,uint,`.
struct Spellings(FxHashMap<String, String>);

impl Spellings {
    fn new(unit: &Unit) -> Self {
        let lists = unit
            .annotations
            .strings
            .values()
            .filter_map(|text| text.strip_prefix("kernel_arg_")?.rsplit_once('.'));
        Self(lists.map(|(key, list)| (key.to_owned(), list.to_owned())).collect())
    }

    fn apply(&self, kernel: &str, params: &mut [Param]) {
        let list = |kind| {
            self.0.get(&format!("{kind}.{kernel}")).into_iter().flat_map(|list| list.split_terminator(','))
        };
        for (param, name) in params.iter_mut().zip(list("type")) {
            param.type_name = name.to_owned();
        }
        for (param, qualifiers) in params.iter_mut().zip(list("type_qual")) {
            param.is_const = qualifiers.contains("const");
            param.is_volatile = qualifiers.contains("volatile");
            param.is_restrict = qualifiers.contains("restrict");
        }
    }
}
