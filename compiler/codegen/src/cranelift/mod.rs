//! The tier that compiles every module, with 128-bit registers.
//!
//! Cranelift's own optimiser stays off. The IR arrives optimised, so it would only add half to the time, and it
//! would merge volatile loads. The register allocator is the backtracking one: the single-pass one takes a third
//! of the time, but doubles the code with spills.

mod control;
mod lower;
mod map;
mod masks;
mod memory;
mod scalar;
mod support;
mod vector;

use crate::{Cpu, Error, Feature, Import, Object, Result, Routine, demote_long_lives, legalise};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use gantry_ir::debug::Debugging;
use gantry_ir::{EntityRef, Function, Module, Op};
use support::Support;

/// What a call adds to a frame: the return address and the frame pointer.
const LINKAGE_BYTES: u32 = 16;

pub fn compile(module: &Module, cpu: &Cpu) -> Result<Object> {
    let is_mapped = module.sources.debug.level > Debugging::Off;
    let isa = target(cpu, is_mapped)?;
    let mut context = Context::new();
    let mut control = ControlPlane::default();
    let mut text = isa.text_section_builder(module.functions.len());
    let (mut imports, mut frames, mut functions) = (Vec::new(), Vec::new(), Vec::new());
    for function in module.functions.values() {
        let failed = |reason: &dyn std::fmt::Debug| Error::Compile {
            function: function.name.clone(),
            reason: format!("{reason:?}"),
        };
        let function = &*demote_long_lives(function);
        let support = Support::new(function, cpu);
        let legal = legalise(function, &|function, op, ty| support.has(function, op, ty));
        context.clear();
        let anchor = lower::function(&legal, cpu, isa.default_call_conv(), is_mapped, &mut context.func)
            .map_err(|op| failed(&op))?;
        context.compile(&*isa, &mut control).map_err(|error| failed(&error.inner))?;
        let buffer = context.take_compiled_code().ok_or_else(|| failed(&"no code"))?.buffer;

        let start = text.append(true, buffer.data(), buffer.alignment.max(64), &mut control);
        for reloc in buffer.relocs() {
            let offset = start + u64::from(reloc.offset);
            let mut import = |routine| {
                imports.push(Import { offset: offset as u32, routine });
                reloc.kind == Reloc::Abs8 && reloc.addend == 0
            };
            let resolved = match reloc.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                    let callee = context.func.params.user_named_funcs()[name].index;
                    text.resolve_reloc(offset, reloc.kind, reloc.addend, callee as usize)
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF32)) => {
                    import(Routine::FmaF32)
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF64)) => {
                    import(Routine::FmaF64)
                }
                _ => false,
            };
            if !resolved {
                return Err(failed(reloc));
            }
        }
        functions.extend(is_mapped.then(|| map::of_function(&function.name, &buffer, start as u32, anchor)));
        frames.push(buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset) + LINKAGE_BYTES);
    }
    Ok(Object {
        code: text.finish(&mut control),
        entry: 0,
        stack_bytes: deepest_stack(module, &frames),
        imports,
        functions,
    })
}

fn target(cpu: &Cpu, unwinds: bool) -> Result<OwnedTargetIsa> {
    let unwinds = if unwinds { "true" } else { "false" };
    let chosen = [
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", unwinds),
        ("preserve_frame_pointers", unwinds),
    ];
    const X86_FEATURES: [(Feature, &str); 14] = [
        (Feature::Sse3, "has_sse3"),
        (Feature::Ssse3, "has_ssse3"),
        (Feature::Sse41, "has_sse41"),
        (Feature::Sse42, "has_sse42"),
        (Feature::Popcnt, "has_popcnt"),
        (Feature::Lzcnt, "has_lzcnt"),
        (Feature::Avx, "has_avx"),
        (Feature::Bmi1, "has_bmi1"),
        (Feature::Bmi2, "has_bmi2"),
        (Feature::Fma, "has_fma"),
        (Feature::Avx2, "has_avx2"),
        (Feature::Avx512, "has_avx512f"),
        (Feature::Avx512, "has_avx512vl"),
        (Feature::Avx512, "has_avx512dq"),
    ];
    let refused = |reason: &dyn std::fmt::Display| Error::Cpu(reason.to_string());
    let mut shared = settings::builder();
    for (name, value) in chosen {
        shared.set(name, value).map_err(|error| refused(&error))?;
    }
    let mut isa = cranelift_native::builder_with_options(false).map_err(|error| refused(&error))?;
    for (_, name) in X86_FEATURES.iter().filter(|(feature, _)| support::IS_X86 && cpu.has(*feature)) {
        isa.enable(name).map_err(|error| refused(&error))?;
    }
    if support::IS_ARM && cpu.has(Feature::Lse) {
        isa.enable("has_lse").map_err(|error| refused(&error))?;
    }
    isa.finish(settings::Flags::new(shared)).map_err(|error| refused(&error))
}

/// The stack that the first function needs, given the size of each function's own frame.
fn deepest_stack(module: &Module, frames: &[u32]) -> u32 {
    let calls: Vec<(usize, usize)> = (module.functions.iter())
        .flat_map(|(caller, function)| callees(function).map(move |callee| (caller.index(), callee)))
        .collect();
    let mut needs = frames.to_vec();
    for _ in 0..frames.len() {
        let mut settled = true;
        for &(caller, callee) in calls.iter().rev() {
            let need = frames[caller].saturating_add(needs[callee]);
            settled &= need <= needs[caller];
            needs[caller] = needs[caller].max(need);
        }
        if settled {
            break;
        }
    }
    needs.first().copied().unwrap_or(0)
}

fn callees(function: &Function) -> impl Iterator<Item = usize> {
    function.blocks.values().flat_map(|block| &block.insts).filter_map(|&inst| match function.op(inst) {
        Op::Call(callee, _) => Some(callee.index()),
        _ => None,
    })
}
