//! Runs a kernel on arguments that are written as text, in the interpreter or as native code.

use gantry_compiler::{Outcome, Param, ParamKind, Program, Space};
use gantry_ir::interpret::{Interpreter, Memory};
use gantry_ir::{Kernel, LaunchHeader, Module, Scalar, parse, verify};
use gantry_jit::{ARENA_ALIGN, BufferExtent, KernelCode, LaunchError, NdRange, Overrides, Request};
use gantry_vectorise::GlobalLayout;
use std::sync::Arc;

/// What surrounds each buffer of a native run, to catch stray stores.
const GUARD: u8 = 0xe7;

pub fn succeed(outcome: Outcome) -> Program {
    outcome.result.unwrap_or_else(|failure| panic!("{failure:?}: {}", outcome.log))
}

/// Splits `a=1 b=[2, 3]` into names and values.
pub fn assignments(text: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some((name, after)) = rest.split_once('=') {
        let end = if after.starts_with('[') { after.find(']').map(|end| end + 1) } else { after.find(' ') };
        let (value, next) = after.split_at(end.unwrap_or(after.len()));
        found.push((name.trim(), value));
        rest = next;
    }
    found
}

/// Structs count as arrays of `int`.
pub fn element(param: &Param) -> Scalar {
    match param.type_name.trim_start_matches('u').trim_end_matches(|c: char| c == '*' || c.is_ascii_digit()) {
        "char" => Scalar::I8,
        "short" | "half" => Scalar::I16,
        "long" => Scalar::I64,
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        _ => Scalar::I32,
    }
}

/// The bytes of a number, or of a list whose items are `number`, `number; count` or `start..end`.
pub fn encode(scalar: Scalar, text: &str) -> Vec<u8> {
    let expand = |item: &str| match (item.split_once(';'), item.split_once("..")) {
        (Some((number, count)), _) => vec![number.to_owned(); count.trim().parse().unwrap()],
        (_, Some((start, end))) => {
            (start.trim().parse::<i64>().unwrap()..end.parse().unwrap()).map(|n| n.to_string()).collect()
        }
        _ => vec![item.to_owned()],
    };
    let bits = |number: String| parse::constant(scalar, number.trim()).unwrap_or_else(|| panic!("{number}?"));
    let numbers = text.trim_matches(['[', ']']).split(',').flat_map(expand).map(bits);
    numbers.flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.bytes() as usize)).collect()
}

pub fn decode(scalar: Scalar, bytes: &[u8]) -> String {
    let show = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match scalar {
            Scalar::F32 => f32::from_bits(bits as u32).to_string(),
            Scalar::F64 => f64::from_bits(bits).to_string(),
            _ => scalar.signed(bits).to_string(),
        }
    };
    format!("[{}]", bytes.chunks(scalar.bytes() as usize).map(show).collect::<Vec<_>>().join(", "))
}

fn is_buffer(param: &Param) -> bool {
    matches!(param.kind, ParamKind::Pointer(Space::Global | Space::Constant))
}

/// One launch, such as `global=8,2 local=4,1 offset=1,0 out=[0; 16] scratch=64 n=3`.
pub struct Run {
    code: Arc<KernelCode>,
    range: NdRange,
    /// Whether the buffers count as shared virtual memory, of which the compiler knows nothing.
    pub is_shared: bool,
    /// For each parameter, its bytes or those of its buffer.
    values: Vec<Vec<u8>>,
}

/// Each buffer's name and final contents, as text.
pub type Buffers = Vec<(String, String)>;

impl Run {
    pub fn new(code: &Arc<KernelCode>, text: &str) -> Self {
        let given = assignments(text);
        let find = |name: &str| given.iter().find(|(key, _)| *key == name).map(|&(_, value)| value);
        let sizes = |name, unused| {
            let mut numbers = find(name)?.split(',').map(|number| number.parse().unwrap());
            Some([0; 3].map(|_| numbers.next().unwrap_or(unused)))
        };
        let global = sizes("global", 1).unwrap_or([1; 3]);
        let range = NdRange {
            dimensions: find("global").map_or(1, |text| text.split(',').count() as u32),
            offset: sizes("offset", 0).unwrap_or([0; 3]),
            global,
            local: sizes("local", 1).or(Some(global)),
        };
        let value = |param: &Param| {
            let scalar =
                if param.kind == ParamKind::Pointer(Space::Local) { Scalar::I64 } else { element(param) };
            encode(scalar, find(&param.name).unwrap_or_else(|| panic!("no value for {}", param.name)))
        };
        Self {
            code: code.clone(),
            range,
            is_shared: false,
            values: code.info().params.iter().map(value).collect(),
        }
    }

    /// Gives the argument block, and what `place` made of each buffer.
    fn arguments(&self, mut place: impl FnMut(&[u8]) -> u64) -> (Vec<u8>, Vec<BufferExtent>) {
        let (mut block, mut extents) = (vec![0; self.code.argument_block_size() as usize], Vec::new());
        for ((param, value), &offset) in
            self.code.info().params.iter().zip(&self.values).zip(self.code.argument_offsets())
        {
            let field = &mut block[offset as usize..];
            if is_buffer(param) {
                let address = place(value);
                extents.push(BufferExtent {
                    address,
                    size: value.len() as u64,
                    read_only: param.name.starts_with("frozen"),
                });
                field[..8].copy_from_slice(&address.to_le_bytes());
            } else {
                field[..value.len()].copy_from_slice(value);
            }
        }
        let sizes = self.code.size_offsets().iter().flatten();
        for (&offset, extent) in sizes.zip(&extents) {
            block[offset as usize..][..4].copy_from_slice(&(extent.size as u32).to_ne_bytes());
        }
        (block, extents)
    }

    fn describe<'a>(&self, contents: impl Iterator<Item = &'a [u8]>) -> Buffers {
        let params = self.code.info().params.iter().filter(|param| is_buffer(param));
        params
            .zip(contents)
            .map(|(param, bytes)| (param.name.clone(), decode(element(param), bytes)))
            .collect()
    }

    fn request<'a>(
        &self,
        arguments: &'a [u8],
        buffers: &'a [BufferExtent],
        overrides: Overrides,
    ) -> Request<'a> {
        Request {
            range: self.range,
            arguments,
            buffers,
            unknown_memory: self.is_shared,
            threads: 2,
            overrides,
        }
    }

    pub fn with_request<T>(&self, overrides: Overrides, action: impl FnOnce(&Request) -> T) -> (T, Buffers) {
        let mut storage = Vec::new();
        let (arguments, buffers) = self.arguments(|value| {
            let mut bytes = vec![GUARD; value.len() + 1024];
            let start = 256 + bytes.as_ptr().align_offset(128);
            bytes[start..][..value.len()].copy_from_slice(value);
            let address = bytes.as_mut_ptr() as u64 + start as u64;
            storage.push((bytes, start..start + value.len()));
            address
        });
        let result = action(&self.request(&arguments, &buffers, overrides));
        for (bytes, used) in &storage {
            assert!(
                bytes[..used.start].iter().chain(&bytes[used.end..]).all(|&byte| byte == GUARD),
                "a stray store"
            );
        }
        (result, self.describe(storage.iter().map(|(bytes, used)| &bytes[used.clone()])))
    }

    pub fn natively(&self, overrides: Overrides) -> Buffers {
        let (verdict, buffers) = self.try_natively(overrides);
        verdict.map(|()| buffers).unwrap()
    }

    pub fn try_natively(&self, overrides: Overrides) -> (Result<(), LaunchError>, Buffers) {
        let run = |request: &Request| {
            let mut launch = self.code.prepare(request).unwrap();
            let mut arena = vec![GUARD; launch.arena_size() + ARENA_ALIGN];
            let start = arena.as_ptr().align_offset(ARENA_ALIGN);
            // SAFETY: the arena is aligned and long enough, and the buffers live until `with_request` ends.
            unsafe { launch.run(0..launch.units(), arena[start..].as_mut_ptr()) };
            // SAFETY: as above.
            unsafe { launch.finish() }
        };
        self.with_request(overrides, run)
    }

    /// Runs the kernel as it is in `module`, which is work-item IR.
    pub fn interpreted(&self, module: &Module, kernel: &Kernel) -> Buffers {
        let mut interpreter = Interpreter::new(module);
        interpreter.fuses = gantry_codegen::Cpu::host().has_fma();
        let (block, extents) =
            self.arguments(|value| interpreter.memory.allocate(Space::Global, value.to_vec()));
        let NdRange { dimensions, offset, global, local } = self.range;
        let range = LaunchHeader::for_range(&global[..dimensions as usize], &local.unwrap());
        interpreter.run_kernel(kernel, &LaunchHeader { global_offset: offset, ..range }, &block).unwrap();
        self.describe_extents(&interpreter.memory, &extents)
    }

    /// Runs the kernel's work-group IR in the interpreter, where each buffer ends with its last byte.
    pub fn interpreted_in_groups(
        &self,
        overrides: Overrides,
    ) -> Result<Buffers, gantry_ir::interpret::Error> {
        let mut memory = Memory::default();
        let (arguments, buffers) = self.arguments(|value| memory.allocate(Space::Global, value.to_vec()));
        let stages = self.code.stages(&self.request(&arguments, &buffers, overrides)).unwrap();
        verify::module_at(&stages.compiled.group, verify::Stage::WorkGroup).unwrap();
        let layout = GlobalLayout::new(self.code.module());
        let globals = memory.allocate(Space::Global, vec![0; layout.size as usize]);
        layout.initialise(self.code.module(), memory.bytes_mut(globals, layout.size as usize)?, globals);
        let arguments = memory.allocate(Space::Constant, stages.arguments);
        let mut interpreter = Interpreter::new(&stages.compiled.group);
        interpreter.memory = memory;
        interpreter.run_work_groups(&LaunchHeader { arguments, globals, ..stages.header })?;
        Ok(self.describe_extents(&interpreter.memory, &buffers))
    }

    fn describe_extents(&self, memory: &Memory, extents: &[BufferExtent]) -> Buffers {
        self.describe(extents.iter().map(|at| memory.bytes(at.address, at.size as usize).unwrap()))
    }
}

/// What the program's first kernel leaves in its first buffer.
pub fn first_buffer(program: &Program, launch: &str) -> String {
    Run::new(&gantry_jit::load(program).unwrap()[0], launch).natively(Overrides::default()).swap_remove(0).1
}
