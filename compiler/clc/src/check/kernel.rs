//! What the host may ask about a kernel: its parameters and attributes.

use super::Checker;
use super::declarator::Declared;
use crate::builtins::Number;
use crate::report::Result;
use crate::syntax::BaseType;
use crate::typed::{FunctionId, KernelInfo};
use crate::types::Kind;
use gantry_ir::{Param, ParamKind, Space};

impl Checker<'_> {
    /// Merges one declaration of a kernel with the earlier ones.
    pub(super) fn kernel(&mut self, id: FunctionId, declared: &Declared, params: &[Declared]) -> Result<()> {
        let pos = declared.declarator.pos;
        if declared.ty.kind != Kind::Void {
            return self.fail(pos, "a kernel must return 'void'");
        }
        if self.unit.functions[id].overload.is_some() {
            return self.fail(pos, "a kernel cannot share its name with another function");
        }
        let params = params.iter().map(|param| self.kernel_parameter(param)).collect::<Vec<_>>();
        let function = &mut self.unit.functions[id];
        let info = function.kernel.get_or_insert_with(KernelInfo::default);
        if function.body.is_none() {
            // A faulty parameter has been reported, and the body is still worth checking.
            info.params = params.into_iter().flatten().collect();
        }
        info.required_group_size = declared.attributes.required_group_size.or(info.required_group_size);
        info.required_sub_group_size =
            declared.attributes.required_sub_group_size.or(info.required_sub_group_size);
        for attribute in &declared.attributes.reported {
            if !info.attributes.contains(attribute) {
                info.attributes.push(attribute.clone());
            }
        }
        Ok(())
    }

    fn kernel_parameter(&mut self, param: &Declared) -> Result<Param> {
        let (ty, pos) = (param.ty, param.declarator.pos);
        let pointee = self.unit.types.pointee(ty.kind);
        let kind = match (ty.kind, pointee.map(|pointee| pointee.space())) {
            (_, Some(Space::Private | Space::Generic)) => {
                let message = "a kernel's pointer parameter must point into the global, constant or local address space";
                return Err(self.reporter.error_with_help(pos, message, "write 'global' before the type"));
            }
            (_, Some(space)) => ParamKind::Pointer(space),
            (Kind::Number(Number::Bool) | Kind::Event, _) => {
                return self
                    .fail(pos, format!("a kernel's parameter cannot have the type {}", self.show(ty.kind)));
            }
            (Kind::Image(shape, access), _) => ParamKind::Image(shape, access),
            (Kind::Sampler, _) => ParamKind::Sampler,
            (Kind::Record(_), _) => ParamKind::Aggregate,
            (kind, _) => ParamKind::Number { scalar: kind.scalar(), components: kind.parts() as u8 },
        };
        Ok(Param {
            name: self.text(param.name).to_owned(),
            type_name: self.written_type_name(param),
            kind,
            size: self.unit.types.size(ty.kind) as u32,
            align: self.unit.types.align(ty),
            is_const: pointee
                .is_some_and(|pointee| pointee.qualifiers.is_const || pointee.space() == Space::Constant),
            is_volatile: pointee.is_some_and(|pointee| pointee.qualifiers.is_volatile),
            is_restrict: pointee.is_some() && ty.qualifiers.is_restrict,
        })
    }

    /// The type under the name that the source uses, without qualifiers or spaces before stars.
    fn written_type_name(&self, param: &Declared) -> String {
        let types = &self.unit.types;
        let mut kind = param.ty.kind;
        let mut suffix = String::new();
        for _ in &param.declarator.derivations {
            if let Some((element, length)) = types.array(kind.into()) {
                suffix.insert_str(suffix.find('*').unwrap_or(0), &format!("[{}]", length.unwrap_or(0)));
                kind = element.kind;
            } else if let Some(pointee) = types.pointee(kind) {
                suffix.push('*');
                kind = pointee.kind;
            }
        }
        let base = match &param.specifiers.base {
            Some(BaseType::Named(name)) => self.text(*name).to_owned(),
            Some(BaseType::Enum(tagged, _)) => format!("enum {}", self.text(tagged.tag.unwrap_or_default())),
            _ => types.canonical_name(kind.into(), self.symbols),
        };
        base + &suffix
    }
}
