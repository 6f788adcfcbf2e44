//! Evaluates a call of a built-in function at build time, by interpreting the code that it would run.

use super::Output;
use crate::arithmetic::{Components, Folded};
use crate::builtins::{Builtins, Call, Language, Signature};
use gantry_ir::interpret::Interpreter;
use gantry_ir::{Builder, Function, Linkage, Op, Terminator, Type};

/// `None` if the result depends on more than the arguments, all of which are numbers.
pub fn evaluate_builtin(
    builtins: &dyn Builtins,
    name: &str,
    signature: &Signature,
    arguments: &[Folded],
    language: Language,
) -> Option<Components<Folded>> {
    let (mut output, mut builder) =
        (Output::default(), Builder::new(Function::new("", Linkage::Internal, &[], &[])));
    let arguments: Vec<_> =
        arguments.iter().map(|&(scalar, bits)| builder.constant(scalar.into(), bits)).collect();
    let results =
        builtins.emit(&Call { name, signature, arguments: &arguments, language }, &mut builder, &mut output);
    let types: Vec<Type> = results.iter().map(|&result| builder.ty(result)).collect();
    builder.function.results.clone_from(&types);
    builder.terminate(Terminator::Return(results));

    let mut module = output.module;
    let id = module.functions.push(builder.finish());
    builtins.link(&mut module);
    let needs_launch = |function: &Function| {
        let asks = |op: &Op| matches!(op, Op::Query(_) | Op::Barrier | Op::SubGroup { .. } | Op::Host(..));
        function.linkage == Linkage::Import || function.values.values().any(|value| asks(&value.op))
    };
    if types.is_empty() || module.functions.values().any(needs_launch) {
        return None;
    }
    let bits = Interpreter::new(&module).call(id, &[]).ok()?;
    Some(types.iter().map(|ty| ty.scalar).zip(bits).collect())
}
