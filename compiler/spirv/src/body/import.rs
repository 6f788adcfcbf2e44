//! Built-in functions that a module imports by their mangled names.
//!
//! LLVM's own SPIR-V back end leaves such an import for each function that it knows no instruction for.

use super::{Body, Parts};
use crate::mangling::demangle;
use crate::types::{Signature, Type};
use crate::unit::{Definition, Unit};
use gantry_clc::builtins::{Element, ParamType};
use gantry_ir::{Function, Linkage, Space, Terminator};

const LOCAL_MEMORY_FENCE: u32 = 1;
const GLOBAL_MEMORY_FENCE: u32 = 2;

/// clang's names for `to_global` and its kin, which it does not mangle.
const SPACE_CASTS: [(&str, Space); 3] =
    [("__to_global", Space::Global), ("__to_local", Space::Local), ("__to_private", Space::Private)];

/// Defines an import that is a built-in function. The definition is weak, so that another unit's wins.
pub fn define_import(unit: &mut Unit, definition: &Definition, mut declared: Function) -> Option<Function> {
    let (symbol, Signature { result, params }) = (declared.name.clone(), &*definition.signature);
    if result.is_aggregate() {
        return None;
    }
    declared.linkage = Linkage::Weak;
    let mut body = Body::new(unit, declared);
    let results = body.imported(&symbol, params).filter(|results| body.carry(results, result))?;
    body.b.terminate(Terminator::Return(results.to_vec()));
    Some(body.b.finish())
}

impl Body<'_, '_> {
    /// Passes the function's own parameters to the built-in function that a symbol names.
    fn imported(&mut self, symbol: &str, params: &[Type]) -> Option<Parts> {
        let (arguments, takes_pointer) =
            (self.b.function.params().to_vec(), matches!(params, [Type::Pointer(..)]));
        if let Some(&(_, space)) = SPACE_CASTS.iter().find(|&&(name, _)| name == symbol && takes_pointer) {
            return Some(self.null_unless_in(arguments[0], space));
        }
        let (name, types) = demangle(symbol)?;
        if params.len() != types.len() || !params.iter().zip(&types).all(|(own, spelt)| agrees(own, spelt)) {
            return None;
        }
        if name == "get_fence" && takes_pointer {
            return Some(self.local_or_global(arguments[0], [LOCAL_MEMORY_FENCE, GLOBAL_MEMORY_FENCE]));
        }
        self.overload(name, &types, &arguments)
    }
}

/// Whether a parameter has the type that the symbol spells. LLVM only guesses what a pointer points to.
fn agrees(own: &Type, spelt: &ParamType) -> bool {
    if let Some(pointer) = spelt.pointer {
        return matches!(*own, Type::Pointer(space, _) if space == pointer.space);
    }
    match (own, spelt.element) {
        (&Type::Number(own, width), Element::Number(number)) => {
            own.scalar() == number.scalar() && width == spelt.width
        }
        (Type::Image(..), Element::Image(..))
        | (Type::Sampler, Element::Sampler)
        | (Type::Event, Element::Event) => true,
        _ => false,
    }
}
