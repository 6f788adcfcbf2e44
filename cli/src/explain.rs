//! `gantry explain`: compiles each kernel as a long launch would, and reports what the vectoriser did.

pub mod findings;
mod machine_code;

use crate::{Error, Result, compile, say};
use gantry_codegen::Cpu;
use gantry_compiler::{ParamKind, Space};
use gantry_ir::{Op, Query};
use gantry_jit::cache::Cache;
use gantry_jit::{BufferExtent, CodeSummary, KernelCode, NdRange, Overrides, Request, Tier};
use std::path::PathBuf;

/// What each invented buffer and local argument holds, in bytes.
const BUFFER_SIZE: u64 = 1 << 16;
const LOCAL_SIZE: u64 = 1 << 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C source, or a SPIR-V module
    file: PathBuf,
    /// Explain only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The global size to compile for [default: a large one, in as many dimensions as the kernel uses]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    global: Option<Sizes>,
    /// The group size to compile for [default: the one that the kernel requires, or else the driver's choice]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    local: Option<Sizes>,
    /// The code generator, if this CPU can run it
    #[arg(long, value_enum, default_value = "wide")]
    tier: TierName,
    /// The x86-64 CPU to compile for [default: this one]
    #[arg(long, value_enum)]
    cpu: Option<CpuName>,
    /// Also list the IR of one work-item, after the scalar passes
    #[arg(long)]
    ir: bool,
    /// Also list the IR of a whole group, after the vectoriser
    #[arg(long)]
    vector_ir: bool,
    /// Also list the machine code
    #[arg(long)]
    asm: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TierName {
    Cranelift,
    Wide,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CpuName {
    Avx2,
    Avx512,
}

#[derive(Clone, Copy)]
struct Sizes {
    dimensions: u32,
    sizes: [u64; 3],
}

fn sizes(text: &str) -> std::result::Result<Sizes, &'static str> {
    let parse = |part: &str| part.parse().ok().filter(|size| (1..=u64::from(u32::MAX)).contains(size));
    let given: Option<Vec<u64>> = text.split(',').map(parse).collect();
    let given =
        given.filter(|given| given.len() <= 3).ok_or("expected one to three positive sizes, such as 64,4")?;
    Ok(Sizes {
        dimensions: given.len() as u32,
        sizes: [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)),
    })
}

pub fn explain(arguments: &Arguments, options: &str) -> Result {
    let cache = Cache::of_user();
    let cache = cache.as_ref().map(Cache::for_units);
    let program =
        compile::translate(&arguments.file, |input| gantry_compiler::build_cached(input, options, cache))?;
    let kernels = gantry_jit::load(&program).map_err(|error| Error::Trouble(error.to_string()))?;
    let is_wanted =
        |code: &&_| arguments.kernel.as_ref().is_none_or(|name| *name == KernelCode::info(code).name);
    let wanted: Vec<&KernelCode> = kernels.iter().map(|code| &**code).filter(is_wanted).collect();
    if wanted.is_empty() {
        let name = arguments.kernel.as_ref().map(|name| format!(" '{name}'")).unwrap_or_default();
        return Err(Error::Trouble(format!("{} has no kernel{name}", arguments.file.display())));
    }
    wanted.into_iter().try_for_each(|code| explain_kernel(code, arguments))
}

fn explain_kernel(code: &KernelCode, arguments: &Arguments) -> Result {
    let range = range(code, arguments)?;
    let (block, buffers) = invent_arguments(code);
    let tier = match arguments.tier {
        TierName::Cranelift => Tier::Cranelift,
        TierName::Wide => Tier::Wide,
    };
    let cpu = arguments.cpu.map(|name| match name {
        CpuName::Avx2 => Cpu::with_all_features().without("avx512"),
        CpuName::Avx512 => Cpu::with_all_features(),
    });
    let overrides = Overrides { tier: Some(tier), cpu, ..Overrides::default() };
    let request =
        Request { range, arguments: &block, buffers: &buffers, unknown_memory: false, threads: 1, overrides };
    let stages = code.stages_when_hot(&request).map_err(|error| Error::Trouble(error.to_string()))?.compiled;
    say(findings::report(code, &range, &CodeSummary::of(&stages)));
    if arguments.ir {
        say(format_args!(
            "{:#}",
            gantry_ir::Module { sources: code.module().sources.clone(), ..stages.optimised }
        ));
    }
    if arguments.vector_ir {
        say(format_args!(
            "{:#}",
            gantry_ir::Module { sources: code.module().sources.clone(), ..stages.group }
        ));
    }
    if arguments.asm {
        say(machine_code::list(&stages.code.object));
    }
    Ok(())
}

fn range(code: &KernelCode, arguments: &Arguments) -> Result<NdRange> {
    let required = code.info().required_group_size.map(|size| size.map(u64::from));
    let local = arguments.local.map(|local| local.sizes).or(required);
    let items = local.map_or(1, |size| size.into_iter().fold(1, u64::saturating_mul));
    if items > gantry_jit::MAX_GROUP_SIZE || required.is_some_and(|size| Some(size) != local) {
        return Err(Error::Trouble(format!(
            "kernel '{}' cannot run in groups of that size",
            code.info().name
        )));
    }
    let wide_axes =
        local.and_then(|size| size.iter().rposition(|&size| size > 1)).map_or(1, |axis| axis as u32 + 1);
    let dimensions =
        arguments.global.map_or_else(|| dimensions_used(code), |global| global.dimensions).max(wide_axes);
    let side = |axis: usize| if axis < dimensions as usize { 1u64 << (24 / dimensions) } else { 1 };
    let large = [0, 1, 2].map(|axis| side(axis).next_multiple_of(local.map_or(1, |size| size[axis])));
    Ok(NdRange {
        dimensions,
        offset: [0; 3],
        global: arguments.global.map_or(large, |global| global.sizes),
        local,
    })
}

fn dimensions_used(code: &KernelCode) -> u32 {
    let module = gantry_opt::optimise(code.module(), code.info(), &Default::default());
    let axis = |op: &Op| match *op {
        Op::Query(Query::GlobalId(axis) | Query::LocalId(axis) | Query::GroupId(axis)) => u32::from(axis),
        _ => 0,
    };
    let highest = |function: &gantry_ir::Function| {
        function.blocks.values().flat_map(|block| &block.insts).map(|&inst| axis(function.op(inst))).max()
    };
    module.functions.values().filter_map(highest).max().unwrap_or(0) + 1
}

/// Buffers that do not overlap, and zeros for everything else. Nothing runs on them.
fn invent_arguments(code: &KernelCode) -> (Vec<u8>, Vec<BufferExtent>) {
    let (mut block, mut buffers) = (vec![0; code.argument_block_size() as usize], Vec::new());
    for (param, &offset) in code.info().params.iter().zip(code.argument_offsets()) {
        let word = match param.kind {
            ParamKind::Pointer(Space::Local) => LOCAL_SIZE,
            ParamKind::Pointer(_) => {
                let address = (buffers.len() as u64 + 1) * BUFFER_SIZE;
                buffers.push(BufferExtent { address, size: BUFFER_SIZE, read_only: false });
                address
            }
            _ => continue,
        };
        block[offset as usize..][..8].copy_from_slice(&word.to_ne_bytes());
    }
    (block, buffers)
}
