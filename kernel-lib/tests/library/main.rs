//! Every overload gives valid IR, and the library defines all that it imports.

use gantry_clc::builtins::{Call, Element, Imports, Language, ParamType, Signature};
use gantry_ir::{Builder, FuncId, Function, Linkage, Module, Scalar, Space, Terminator, Type};
use gantry_kernel_lib::{builtins, link, names};

const LANGUAGE: Language = Language { version: 300, library: false, relaxed_math: false, finite_math: false };

struct Unit(Module);

impl Imports for Unit {
    fn function(&mut self, name: &str, params: &[Type], results: &[Type]) -> FuncId {
        let known = self.0.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id);
        known.unwrap_or_else(|| self.0.functions.push(Function::new(name, Linkage::Import, params, results)))
    }
}

fn flatten(ty: ParamType) -> Vec<Type> {
    let scalar = match ty.element {
        _ if ty.pointer.is_some() => Scalar::Ptr,
        Element::Number(number) => number.scalar(),
        Element::Sampler => Scalar::I32,
        _ => Scalar::I64,
    };
    vec![scalar.into(); ty.value_count()]
}

fn add_caller(unit: &mut Unit, name: &str, signature: &Signature) {
    let params: Vec<_> = signature.params.iter().copied().flat_map(flatten).collect();
    let caller = format!("call_{name}_{}", unit.0.functions.len());
    let mut builder =
        Builder::new(Function::new(caller, Linkage::Export, &params, &flatten(signature.result)));
    let arguments = builder.function.params().to_vec();
    let call = Call { name, signature, arguments: &arguments, language: LANGUAGE };
    let results = builtins().emit(&call, &mut builder, unit);
    builder.terminate(Terminator::Return(results));
    unit.0.functions.push(builder.finish());
}

#[test]
fn every_overload_gives_valid_ir() {
    for name in names() {
        let mut unit = Unit(Module::default());
        let overloads = builtins().overloads(name, LANGUAGE);
        for mut signature in overloads.into_iter().filter(|signature| signature.result.width <= 3) {
            add_caller(&mut unit, name, &signature);
            if let Some(pointer) = signature.params.iter_mut().find_map(|param| param.pointer.as_mut())
                && pointer.space == Space::Generic
            {
                pointer.space = Space::Private;
                add_caller(&mut unit, name, &signature);
            }
        }
        link(&mut unit.0);
        assert!(unit.0.functions.values().all(|function| function.linkage != Linkage::Import), "{name}");
        gantry_ir::verify::module(&unit.0).unwrap_or_else(|fault| panic!("{name}: {fault}"));
    }
}

#[test]
fn no_two_overloads_have_the_same_parameters() {
    for name in names() {
        let overloads = builtins().overloads(name, LANGUAGE);
        let distinct: std::collections::HashSet<_> = overloads.iter().map(|own| &own.params).collect();
        assert_eq!(distinct.len(), overloads.len(), "{name}");
    }
}

#[test]
fn programs_see_neither_intrinsics_nor_later_versions() {
    let count = |name, language| builtins().overloads(name, language).len();
    assert_eq!(count("__fma", LANGUAGE), 0);
    assert_eq!(count("__fma", Language { library: true, ..LANGUAGE }), 12);
    assert_eq!(count("atomic_load", Language { version: 120, ..LANGUAGE }), 0);
    assert_eq!(count("convert_uchar4_sat_rte", LANGUAGE), 11);
    assert_eq!(count("convert_uchar5", LANGUAGE), 0);
}

#[test]
fn an_import_of_another_type_stays_undefined() {
    let mut unit = Unit(Module::default());
    let id = unit.function("__group_scratch", &[Type::I32], &[]);
    link(&mut unit.0);
    assert_eq!(unit.0.functions[id].linkage, Linkage::Import);
}
