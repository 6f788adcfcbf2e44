//! `__attribute__((...))` and `_Alignas`.

use super::Checker;
use super::mode::Mode;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{Attribute, BaseType, ExprKind, Measure, Operand};
use crate::{limits, parse};
use gantry_ir::{Inline, Space, check_sub_group_size};

/// The attributes of one declaration that have an effect.
#[derive(Default)]
pub struct Attributes {
    pub align: Option<u32>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_weak: bool,
    pub inline: Inline,
    pub mode: Option<Mode>,
    pub vector: Option<VectorSize>,
    pub space: Option<Space>,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u8>,
    /// As `CL_KERNEL_ATTRIBUTES` reports them.
    pub reported: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum VectorSize {
    Components(i128),
    Bytes(i128),
}

const KNOWN: &str = "aligned packed overloadable weak always_inline noinline cold ext_vector_type vector_size \
    reqd_work_group_size work_group_size_hint vec_type_hint opencl_unroll_hint opencl_global opencl_local \
    opencl_constant opencl_private opencl_generic unused used const pure nothrow noreturn convergent deprecated \
    noduplicate fallthrough flatten hot format nonnull may_alias warn_unused_result visibility nodebug optnone \
    annotate nosvm endian artificial gnu_inline leaf malloc noescape align_value assume_aligned internal_linkage \
    section target returns_nonnull minsize no_sanitize intel_reqd_sub_group_size amdgpu_flat_work_group_size \
    amdgpu_waves_per_eu amdgpu_num_sgpr amdgpu_num_vgpr mode maybe_unused nodiscard nomerge \
     likely unlikely uninitialized alloc_size alloc_align returns_twice no_instrument_function retain \
    no_builtin no_stack_protector disable_tail_calls not_tail_called flag_enum enum_extensibility";

/// Attributes that would change what a program does, and that Gantry does not carry out.
const UNSUPPORTED: &str = "cleanup alias weakref ifunc transparent_union constructor destructor scalar_storage_order \
    ms_struct gcc_struct address_space matrix_type enable_if pass_object_size randomize_layout";

pub fn bare_attribute(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn is_known_attribute(name: &str) -> bool {
    KNOWN.split(' ').any(|known| known == bare_attribute(name))
}

/// The date of C's draft that has an attribute without a prefix. None of them has an effect.
pub fn standard_attribute(name: &str) -> Option<u32> {
    match bare_attribute(name) {
        "deprecated" => Some(201904),
        "fallthrough" => Some(201910),
        "nodiscard" => Some(202003),
        "maybe_unused" => Some(202106),
        "noreturn" | "_Noreturn" => Some(202202),
        "unsequenced" | "reproducible" => Some(202207),
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn warn_of_ignored(&mut self, name: &str, pos: Pos) {
        self.reporter.warn(
            "unknown-attributes",
            pos,
            format!("Gantry ignores this attribute '{name}', so results may differ from clang's"),
        );
    }

    /// An operand that is one word, whatever else that word names.
    fn word(&self, operand: Operand) -> Option<Symbol> {
        match operand {
            Operand::Expr(id) => {
                if let ExprKind::Name(name) = self.tree.exprs[id].kind {
                    Some(name)
                } else {
                    None
                }
            }
            Operand::Type(id) => {
                if let Some(BaseType::Named(name)) = self.tree.decls[id].specifiers.base {
                    Some(name)
                } else {
                    None
                }
            }
        }
    }

    fn sub_group_size(&mut self, operands: &[Operand], pos: Pos) -> Result<Option<u8>> {
        let mut is_undeclared =
            |operand| self.word(operand).is_some_and(|name| self.names.get(name).is_none());
        let size = match *operands {
            [operand @ Operand::Expr(size)] if !is_undeclared(operand) => size,
            _ => {
                let message = "'intel_reqd_sub_group_size' is ignored, as its operand is not a number";
                self.reporter.warn("ignored-attributes", pos, message.to_owned());
                return Ok(None);
            }
        };
        match check_sub_group_size(self.integer_constant(size, "a sub-group size")?) {
            Ok(size) => Ok(Some(size)),
            // Releases that ignored the attribute stored programs with any size.
            Err(_) if self.dialect.is_stored => Ok(None),
            Err(unsupported) => self.fail(pos, unsupported.to_string()),
        }
    }

    pub(super) fn attributes<'t>(
        &mut self,
        written: impl IntoIterator<Item = &'t Attribute>,
    ) -> Result<Attributes> {
        let mut found = Attributes::default();
        for attribute in written {
            self.attribute(attribute, &mut found)?;
        }
        Ok(found)
    }

    fn attribute(&mut self, attribute: &Attribute, found: &mut Attributes) -> Result<()> {
        let name = if attribute.name == parse::ALIGNAS {
            "aligned"
        } else {
            bare_attribute(self.text(attribute.name))
        }
        .to_owned();
        match (name.as_str(), &attribute.operands[..]) {
            _ if attribute.is_foreign => self.warn_of_unknown(&name, attribute.pos),
            ("mode", operands) => {
                let word = operands.first().and_then(|&operand| self.word(operand));
                found.mode = word.and_then(|word| Mode::named(bare_attribute(self.text(word))));
                if found.mode.is_none() {
                    self.warn_of_ignored(&name, attribute.pos);
                }
            }
            ("intel_reqd_sub_group_size", operands) => {
                found.required_sub_group_size = self.sub_group_size(operands, attribute.pos)?;
                found.reported.extend(found.required_sub_group_size.map(|size| format!("{name}({size})")));
            }
            ("aligned", []) => found.align = found.align.max(Some(16)),
            ("aligned", &[operand]) => {
                let align = match operand {
                    Operand::Expr(align) => self.integer_constant(align, "an alignment")?,
                    Operand::Type(_) => self.measure(Measure::Alignment, operand, attribute.pos)?.into(),
                };
                if !u64::try_from(align)
                    .is_ok_and(|align| align.count_ones() <= 1 && align <= limits::ALIGNMENT)
                {
                    return self.fail(
                        attribute.pos,
                        format!("an alignment must be a power of two, up to {}", limits::ALIGNMENT),
                    );
                }
                found.align = found.align.max((align > 0).then_some(align as u32));
            }
            ("packed", _) => found.is_packed = true,
            ("overloadable", _) => found.is_overloadable = true,
            ("weak", _) => found.is_weak = true,
            ("always_inline", _) => found.inline = Inline::Always,
            ("cold" | "noinline", _) if self.language.library => found.inline = Inline::Cold,
            ("opencl_global", _) => found.space = Some(Space::Global),
            ("opencl_local", _) => found.space = Some(Space::Local),
            ("opencl_constant", _) => found.space = Some(Space::Constant),
            ("opencl_private", _) => found.space = Some(Space::Private),
            ("opencl_generic", _) => found.space = Some(Space::Generic),
            ("ext_vector_type" | "vector_size", &[Operand::Expr(size)]) => {
                let size = self.integer_constant(size, "the size of a vector")?;
                found.vector = Some(if name == "vector_size" {
                    VectorSize::Bytes(size)
                } else {
                    VectorSize::Components(size)
                });
            }
            (
                "reqd_work_group_size" | "work_group_size_hint",
                &[Operand::Expr(x), Operand::Expr(y), Operand::Expr(z)],
            ) => {
                let mut sizes = [0; 3];
                for (size, operand) in sizes.iter_mut().zip([x, y, z]) {
                    *size = u32::try_from(self.integer_constant(operand, "a work-group size")?).unwrap_or(0);
                }
                if sizes.contains(&0) {
                    return self.fail(
                        attribute.pos,
                        format!("each size in '{name}' must be a positive 32-bit number"),
                    );
                }
                found.reported.push(format!("{name}({},{},{})", sizes[0], sizes[1], sizes[2]));
                if name == "reqd_work_group_size" {
                    found.required_group_size = Some(sizes);
                }
            }
            ("vec_type_hint", &[Operand::Type(ty)]) => {
                let ty = self.type_name(ty)?;
                found.reported.push(format!("{name}({})", self.unit.types.canonical_name(ty, self.symbols)));
            }
            (
                "aligned"
                | "ext_vector_type"
                | "vector_size"
                | "reqd_work_group_size"
                | "work_group_size_hint"
                | "vec_type_hint",
                _,
            ) => {
                return self.fail(attribute.pos, format!("the attribute '{name}' has the wrong operands"));
            }
            _ if is_known_attribute(&name) => {}
            _ if UNSUPPORTED.split(' ').any(|known| known == name) => {
                self.warn_of_ignored(&name, attribute.pos)
            }
            _ => self.warn_of_unknown(&name, attribute.pos),
        }
        Ok(())
    }

    fn warn_of_unknown(&mut self, name: &str, pos: Pos) {
        self.reporter.warn("unknown-attributes", pos, format!("the unknown attribute '{name}' is ignored"));
    }
}
