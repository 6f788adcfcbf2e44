//! Tests of the front end alone. Programs run in the IR's interpreter.

mod diagnostics;
mod limits;
mod lowering;
mod options;
mod preprocessor;
mod semantics;

use gantry_clc::builtins::{
    Builtins, Call, Element, Imports, Language, Number, ParamType, Pointer, Signature,
};
use gantry_clc::{Compiled, Header, Input, Options, Role, Target};
use gantry_ir::interpret::Interpreter;
use gantry_ir::{Builder, Module, Space, Value, verify};

/// Its one function, `which`, gives the index of the overload that was chosen.
struct Library;

impl Builtins for Library {
    fn overloads(&self, name: &str, _: Language) -> Vec<Signature> {
        let number = ParamType::number;
        let pointer =
            |space| number(Number::Float, 1).behind(Pointer { space, is_const: true, is_volatile: false });
        let params = [
            number(Number::Int, 1),
            number(Number::Float, 1),
            number(Number::Double, 1),
            number(Number::Float, 4),
            pointer(Space::Generic),
            pointer(Space::Constant),
            ParamType::of(Element::Sampler),
        ];
        let signature =
            |(param, id)| Signature { id, result: number(Number::Int, 1), params: [param][..].into() };
        params.into_iter().zip(0..).map(signature).filter(|_| name == "which").collect()
    }

    fn emit(&self, call: &Call, builder: &mut Builder, _: &mut dyn Imports) -> Vec<Value> {
        vec![builder.int(gantry_ir::Type::I32, call.signature.id.into())]
    }
}

fn with_input<T>(source: &[u8], options: &str, headers: &[(&str, &str)], run: impl FnOnce(&Input) -> T) -> T {
    let headers: Vec<_> =
        headers.iter().map(|&(name, text)| Header { name, source: text.as_bytes() }).collect();
    let options = &Options::parse(options).unwrap();
    run(&Input { name: "a.cl", source, options, headers: &headers, target: Target::COMPLETE })
}

fn compile(source: &str, options: &str, role: Role) -> Compiled {
    let compiled = with_input(source.as_bytes(), options, &[], |input| {
        gantry_clc::compile_source(input, role, &Library)
    });
    if let Some(module) = &compiled.module {
        verify::module(module).unwrap_or_else(|fault| panic!("{fault}\n{module}"));
    }
    compiled
}

/// The module of a source that builds with an empty log.
fn module(source: &str, options: &str) -> Module {
    let compiled = compile(source, options, Role::Object);
    assert!(compiled.diagnostics.is_empty(), "{}", gantry_clc::render_log(&compiled.diagnostics, true));
    compiled.module.unwrap()
}

/// What the function `test` returns.
fn run(module: &Module) -> u64 {
    let (id, _) = module.functions.iter().find(|(_, function)| function.name == "test").unwrap();
    Interpreter::new(module).call(id, &[]).unwrap()[0]
}
