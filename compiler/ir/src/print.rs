//! The text form, which [`crate::parse`] reads and describes. `{:#}` adds source positions to a module.

use crate::cfg::Cfg;
use crate::mnemonic::{self, word};
use crate::{
    Block, Edge, Function, Global, Inline, Kernel, Linkage, Loc, Module, Op, Param, ParamKind, Scalar,
    Terminator, Type, Unroll, Value,
};
use std::fmt::{Display, Formatter, Result};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(&word(self.scalar))?;
        if self.is_vector() { write!(out, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write_function(out, self, None)
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for (id, global) in &self.globals {
            writeln!(out, "{}  ; {id}", global_text(global))?;
        }
        for kernel in &self.kernels {
            writeln!(out, "{}", kernel_text(kernel))?;
        }
        for (id, function) in &self.functions {
            writeln!(out, "\n; {id}")?;
            write_function(out, function, Some(self))?;
        }
        Ok(())
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace(['"', '\n'], "?"))
}

fn global_text(global: &Global) -> String {
    let Global { size, align, .. } = global;
    let (linkage, space, name) = (word(global.linkage), word(global.space), quoted(&global.name));
    let mut text = format!("{linkage} variable {name} {space} size {size} align {align}");
    if !global.initial.is_empty() {
        text += " bytes ";
        text.extend(global.initial.iter().map(|byte| format!("{byte:02x}")));
    }
    text.extend(
        global.relocations.iter().map(|at| format!(" address {} {} {}", at.offset, at.target, at.addend)),
    );
    text
}

fn param_text(param: &Param) -> String {
    let kind = match param.kind {
        ParamKind::Number { scalar, components } => Type::new(scalar, components).to_string(),
        ParamKind::Aggregate => format!("aggregate {} {}", param.size, param.align),
        ParamKind::Pointer(space) => word(space),
        ParamKind::Image(shape, access) => format!("{} {}", word(shape), word(access)),
        ParamKind::Sampler => "sampler".to_owned(),
    };
    format!("{}: {kind}{}", quoted(&param.name), if param.is_restrict { " restrict" } else { "" })
}

fn kernel_text(kernel: &Kernel) -> String {
    let params = list(&kernel.params, param_text);
    let size = kernel.required_group_size.map_or(String::new(), |[x, y, z]| format!(" size {x} {y} {z}"));
    let uniform = if kernel.uniform_groups { " uniform" } else { "" };
    let sub_groups =
        kernel.required_sub_group_size.map_or(String::new(), |size| format!(" subgroups {size}"));
    let trigger = match kernel.trigger {
        crate::Trigger::Application => String::new(),
        other => format!(" {}", word(other)),
    };
    format!(
        "kernel {} {}({params}){size}{sub_groups}{uniform}{trigger}",
        quoted(&kernel.name),
        kernel.function
    )
}

fn write_function(out: &mut Formatter<'_>, function: &Function, module: Option<&Module>) -> Result {
    write!(out, "{} function {}", word(function.linkage), quoted(&function.name))?;
    if function.inline != Inline::Unspecified {
        write!(out, " {}", word(function.inline))?;
    }
    if !function.results.is_empty() {
        write!(out, " returns ({})", list(&function.results, Type::to_string))?;
    }
    writeln!(out, " {{")?;
    for (slot, data) in &function.slots {
        writeln!(out, "    slot {} size {} align {}  ; {slot}", quoted(&data.name), data.size, data.align)?;
    }
    let sources = module.filter(|_| out.alternate()).map(|module| &module.sources);
    let position = |loc: Loc| match sources.and_then(|sources| sources.position(loc)) {
        Some(position) => format!("  ; {}:{}", position.line, position.column),
        None => String::new(),
    };
    for block in Cfg::new(function).order {
        let data = &function.blocks[block];
        writeln!(out, "{}", label(function, block))?;
        for &inst in &data.insts {
            write!(out, "    {}", instruction(function, inst))?;
            if let Op::Call(callee, _) = function.op(inst)
                && let Some(callee) = module.and_then(|module| module.functions.get(*callee))
            {
                write!(out, "  ; {}", callee.name)?;
            }
            writeln!(out, "{}", position(function.values[inst].loc))?;
        }
        if function.linkage != Linkage::Import {
            writeln!(out, "    {}{}", terminator(function, &data.terminator), position(data.loc))?;
        }
    }
    writeln!(out, "}}")
}

fn label(function: &Function, block: Block) -> String {
    let data = &function.blocks[block];
    let params = list(&data.params, |&param| format!("{param}: {}", function.ty(param)));
    let params = if params.is_empty() { params } else { format!("({params})") };
    let unroll = match data.unroll {
        Unroll::Unspecified => "",
        Unroll::Never => " nounroll",
        Unroll::Wanted => " unroll",
    };
    format!("{block}{params}{}{unroll}:", if data.cold { " cold" } else { "" })
}

/// One line of a listing, without its indentation.
pub fn instruction(function: &Function, inst: Value) -> String {
    let (op, ty) = (function.op(inst), function.ty(inst));
    let mut operands = Vec::new();
    op.for_each_operand(|value| operands.push(operand(function, value)));
    let target = match op {
        _ if ty != Type::VOID => format!("{inst}: {ty} = "),
        Op::Call(..) => format!("{inst} = "),
        _ => String::new(),
    };
    format!("{target}{} {}", mnemonic::name(op), operands.join(", ")).trim_end().to_owned()
}

pub fn terminator(function: &Function, terminator: &Terminator) -> String {
    let operands = |values: &[Value]| list(values, |&value| operand(function, value));
    let edge = |edge: &Edge| match edge.arguments.as_slice() {
        [] => edge.target.to_string(),
        arguments => format!("{}({})", edge.target, operands(arguments)),
    };
    match terminator {
        Terminator::Jump(to) => format!("jump {}", edge(to)),
        Terminator::Branch(condition, edges) => {
            format!("branch {}, {}", operand(function, *condition), list(edges, edge))
        }
        Terminator::Return(values) => format!("return {}", operands(values)).trim_end().to_owned(),
        Terminator::Unreachable => "unreachable".to_owned(),
    }
}

fn operand(function: &Function, value: Value) -> String {
    match function.values.get(value).map(|data| (&data.op, data.ty)) {
        Some((&Op::Const(bits), ty)) => format!("{}:{ty}", constant(ty.scalar, bits)),
        Some((Op::Undef, ty)) => format!("undef:{ty}"),
        _ => value.to_string(),
    }
}

fn constant(scalar: Scalar, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match scalar {
        Scalar::F32 if !single.is_nan() => format!("{single:?}"),
        Scalar::F64 if !double.is_nan() => format!("{double:?}"),
        Scalar::Bool => bits.to_string(),
        _ if !scalar.is_float() && scalar.signed(bits).unsigned_abs() < 1 << 24 => {
            scalar.signed(bits).to_string()
        }
        _ => format!("{bits:#x}"),
    }
}
