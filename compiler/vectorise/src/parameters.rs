//! Gives a kernel its by-value structs, and the sizes of its buffers.
//!
//! The kernel's function expects a private copy, but is handed the struct in the argument block. One that is
//! only read is read in place; any other is copied first.

use super::arena::root_of;
use gantry_ir::{
    Access, BinOp, Block, Builder, Cond, EntityRef, FuncId, Function, Kernel, Linkage, Module, Op, Param,
    ParamKind, Space, Type, Value,
};

/// For each parameter of the kernel's function, its argument and its offset in the argument block.
pub fn flattened(kernel: &Kernel) -> Vec<(&Param, u32)> {
    let mut parts = Vec::new();
    for (param, offset) in kernel.params.iter().zip(kernel.argument_layout().0) {
        let (step, count) = match param.kind {
            ParamKind::Number { scalar, components } => (scalar.bytes(), components.into()),
            _ => (0, 1),
        };
        parts.extend((0..count).map(|component| (param, offset + component * step)));
    }
    parts
}

/// The index among the kernel's parameters, and among its function's, of each pointer to a buffer.
pub fn buffers(kernel: &Kernel) -> impl Iterator<Item = (usize, usize)> {
    let owners =
        kernel.params.iter().enumerate().flat_map(|(index, param)| param.kind.types().map(move |_| index));
    owners.zip(0..).filter(|&(index, _)| kernel.params[index].kind.is_buffer())
}

/// Gives the kernel's function a further parameter for the size of each buffer. Pairs each with its pointer.
pub fn add_buffer_sizes(function: &mut Function, kernel: &Kernel) -> Vec<(Value, Value)> {
    let add = |(_, at): (usize, usize)| (function.params()[at], function.add_param(Block::ENTRY, Type::I32));
    buffers(kernel).map(add).collect()
}

/// The parameters that [`add_buffer_sizes`] added, if any, each with the index of its buffer in the kernel's.
pub fn buffer_sizes(function: &Function, kernel: &Kernel) -> impl Iterator<Item = (Value, usize)> {
    let added = &function.params()[flattened(kernel).len()..];
    added.iter().copied().zip(buffers(kernel).map(|(index, _)| index))
}

pub fn bind_aggregates(module: &mut Module, kernel: &Kernel) {
    let function = &mut module.functions[FuncId::new(0)];
    for (index, (param, _)) in flattened(kernel).into_iter().enumerate() {
        if param.kind == ParamKind::Aggregate && !read_in_place(function, function.params()[index]) {
            copy_to_slot(function, index, param);
        }
    }
}

/// Whether `root` is used for nothing but the addresses of the accesses that `allowed` accepts.
pub fn is_only_accessed(function: &Function, root: Value, allowed: impl Fn(&Op) -> bool) -> bool {
    let mut only = true;
    let mut forbid = |value: Value| only &= root_of(function, value) != root;
    for block in function.blocks.values() {
        block.terminator.for_each_operand(&mut forbid);
        for op in block.insts.iter().map(|&inst| function.op(inst)) {
            match *op {
                Op::Binary(BinOp::PtrAdd, ..) => {}
                Op::Load { .. } if allowed(op) => {}
                Op::Store { value, .. } | Op::Atomic { value, .. } if allowed(op) => forbid(value),
                _ => op.for_each_operand(&mut forbid),
            }
        }
    }
    only
}

fn read_in_place(function: &mut Function, root: Value) -> bool {
    if !is_only_accessed(function, root, |op| matches!(op, Op::Load { .. })) {
        return false;
    }
    for value in function.values.keys() {
        if let Op::Load { address, access, .. } = *function.op(value)
            && root_of(function, address) == root
        {
            let access = Access::plain(Space::Constant, access.align.min(8).into());
            function.values[value].op = Op::Load { address, mask: None, access };
        }
    }
    true
}

fn copy_to_slot(function: &mut Function, index: usize, param: &Param) {
    let mut builder =
        Builder::new(std::mem::replace(function, Function::new("", Linkage::Internal, &[], &[])));
    let source = builder.function.params()[index];
    let body = builder.add_block();
    let mut entry = std::mem::take(&mut builder.function.blocks[Block::ENTRY]);
    builder.function.blocks[Block::ENTRY].params = std::mem::take(&mut entry.params);
    builder.function.blocks[body] = entry;

    let size = u64::from(param.size);
    let unit = if size.is_multiple_of(4) { Type::I32 } else { Type::I8 };
    let copy = builder.slot(size, param.align, &param.name);
    builder.function.map_operands(|value| if value == source { copy } else { value });
    let step = builder.add_block();
    let offset = builder.function.add_param(step, Type::I64);
    let zero = builder.int(Type::I64, 0);
    match size {
        0 => builder.jump(body, &[]),
        _ => builder.jump(step, &[zero]),
    }

    builder.block = step;
    let from = builder.binary(BinOp::PtrAdd, source, offset);
    let word = builder.load(unit, from, Access::plain(Space::Constant, 1));
    let to = builder.binary(BinOp::PtrAdd, copy, offset);
    builder.store(to, word, Access::plain(Space::Private, unit.bytes()));
    let next = builder.binary_imm(BinOp::Add, offset, unit.bytes().into());
    let more = builder.compare_imm(Cond::ULt, next, size as i64);
    builder.branch(more, gantry_ir::Edge { target: step, arguments: vec![next] }, body);
    *function = builder.finish();
}
