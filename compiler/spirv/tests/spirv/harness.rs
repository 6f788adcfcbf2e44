//! Wraps a sample in a kernel `test(global int *out)`.

use crate::assemble::assemble;
use gantry_clc::{Options, Role};
use gantry_ir::interpret::Interpreter;
use gantry_ir::{LaunchHeader, Module, Space, verify};

const DECLARATIONS: &str = "
    %void = TypeVoid; %bool = TypeBool; %char = TypeInt 8 0; %short = TypeInt 16 0; %int = TypeInt 32 0
    %long = TypeInt 64 0; %half = TypeFloat 16; %float = TypeFloat 32; %double = TypeFloat 64
    %int2 = TypeVector %int 2; %int4 = TypeVector %int 4; %long3 = TypeVector %long 3; %char4 = TypeVector %char 4
    %float2 = TypeVector %float 2; %pair = TypeStruct %int %int
    %global = TypePointer Class.CrossWorkgroup %int; %private = TypePointer Class.Function %int
    %input = TypePointer Class.Input %long3; %kernel = TypeFunction %void %global
    %0 = Constant %int 0; %1 = Constant %int 1; %2 = Constant %int 2; %3 = Constant %int 3; %7 = Constant %int 7
    %-7 = Constant %int -7; %true = ConstantTrue %bool; %2.5 = Constant %float 2.5; %-7.5 = Constant %float -7.5
    %ids = Variable %input Class.Input";

pub struct Sample {
    /// Decorations, types, constants and functions.
    pub outside: &'static str,
    /// It may use `%id`, the global id. Each work-item stores `%result` in its own element.
    pub body: &'static str,
    pub expected: &'static [i32],
}

pub fn module(outside: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "Capability Cap.Kernel; %std = ExtInstImport \"OpenCL.std\"; MemoryModel 2 2; EntryPoint 6 %test \"test\"
        Decorate %ids Deco.BuiltIn BuiltIn.GlobalInvocationId
        {DECLARATIONS}; {outside}
        %test = Function %void 0 %kernel; %out = FunctionParameter %global; %entry = Label
        %all_ids = Load %long3 %ids; %long_id = CompositeExtract %long %all_ids 0; %id = UConvert %int %long_id
        {body}
        %own = InBoundsPtrAccessChain %global %out %long_id; Store %own %result; Return; FunctionEnd"
    ))
}

/// Whatever is accepted must be well-formed.
pub fn translate(bytes: &[u8], constants: &[(u32, u64)]) -> Result<Module, String> {
    let input =
        gantry_spirv::Input { module: bytes, constants, options: &Options::default(), role: Role::Program };
    let module =
        gantry_spirv::translate(input, gantry_kernel_lib::builtins()).map_err(|error| error.to_string())?;
    if gantry_ir::calls::find_cycle(&module).is_none() {
        verify::module_at(&module, verify::Stage::WorkItem)
            .unwrap_or_else(|problem| panic!("{problem}\n{module}"));
    }
    Ok(module)
}

/// Runs one group of `items` work-items, on a buffer of zeros.
pub fn run(mut module: Module, items: usize) -> Vec<i32> {
    gantry_kernel_lib::link(&mut module);
    let mut interpreter = Interpreter::new(&module);
    let out = interpreter.memory.allocate(Space::Global, vec![0; 4 * items]);
    let range = LaunchHeader::for_range(&[items as u64], &[items as u64]);
    interpreter.run_kernel(&module.kernels[0], &range, &out.to_le_bytes()).unwrap();
    interpreter
        .memory
        .bytes(out, 4 * items)
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| i32::from_le_bytes(bytes))
        .collect()
}
