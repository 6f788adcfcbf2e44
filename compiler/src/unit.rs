//! One translation unit, on its way through a front end.

use crate::log::Log;
use crate::timing::time;
use crate::{Failure, Header, SpecConstant, debug, features};
use gantry_clc::{self as clc, Diagnostic, Options, Role};
use gantry_ir::{Module, pass};
use std::sync::LazyLock;

/// What diagnostics call a source that came from no file.
pub const UNNAMED: &str = "<source>";

/// The warnings and the IR of a source that the front end accepted.
pub type Translation = (String, Module);

/// Keeps translations from one build to the next.
pub trait UnitCache {
    /// What was kept under `key`, or else the result of `translate`. `bytes` is the size of the preprocessed source.
    fn get_or_translate(
        &self,
        key: &[&[u8]],
        bytes: usize,
        translate: Box<dyn FnOnce() -> Result<Translation, Failure> + '_>,
    ) -> Result<Translation, Failure>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenClC,
    Spirv,
}

/// All that any release needs to compile a unit again.
pub struct Unit {
    pub language: Language,
    pub options: String,
    /// Preprocessed source, or a SPIR-V module.
    pub code: Vec<u8>,
    pub constants: Vec<SpecConstant>,
}

fn clc_input<'a>(
    name: &'a str,
    source: &'a [u8],
    options: &'a Options,
    headers: &'a [clc::Header<'a>],
) -> clc::Input<'a> {
    fn names(features: &[features::Feature]) -> Vec<&'static str> {
        features.iter().map(|feature| feature.name).collect()
    }
    static EXTENSIONS: LazyLock<Vec<&str>> =
        LazyLock::new(|| names(&[features::EXTENSIONS, features::UNLISTED_EXTENSIONS].concat()));
    static FEATURES: LazyLock<Vec<&str>> = LazyLock::new(|| names(features::LANGUAGE_FEATURES));
    let version = features::OPENCL_VERSION.major * 100 + features::OPENCL_VERSION.minor * 10;
    let target = clc::Target { version, extensions: &EXTENSIONS, features: &FEATURES };
    clc::Input { name, source, options, headers, target }
}

/// Takes the liberties with rounding that need more than one expression.
fn relax(mut module: Module, options: &Options) -> Module {
    for kernel in module.kernels.iter().filter(|_| options.unsafe_math) {
        pass::run("split sums", &mut module.functions[kernel.function], gantry_opt::split_sums);
    }
    module
}

impl Unit {
    pub fn from_source(
        file: Header<'_>,
        options: &str,
        headers: &[Header<'_>],
        role: Role,
        cache: Option<&dyn UnitCache>,
        log: &mut Log,
    ) -> Result<(Self, Module), Failure> {
        let parsed = debug::complete(log.options(Options::parse(options))?);
        let headers: Vec<_> =
            headers.iter().map(|header| clc::Header { name: header.name, source: header.text }).collect();
        let input = clc_input(file.name, file.text, &parsed, &headers);
        let preprocessed =
            time("preprocess", || clc::preprocess(&input)).map_err(|errors| log.reject(errors))?;
        let code = time("save the source", || preprocessed.text().into_bytes());

        // The raw source is part of the key because the module's positions refer to it.
        let key_parts = [
            b"unit",
            &[role as u8, parsed.debugging() as u8][..],
            options.as_bytes(),
            file.name.as_bytes(),
            file.text,
            &code,
        ];
        let translate = || {
            let compiled =
                time("compile", || clc::compile(preprocessed, role, gantry_kernel_lib::builtins()));
            let Some(module) = compiled.module else { return Err(log.reject(compiled.diagnostics)) };
            Ok((clc::render_log(&compiled.diagnostics, parsed.full_log), relax(module, &parsed)))
        };
        let (warnings, module) = match cache {
            Some(cache) => cache.get_or_translate(&key_parts, code.len(), Box::new(translate))?,
            None => translate()?,
        };
        log.warnings = warnings;
        Ok((
            Self { language: Language::OpenClC, options: options.to_owned(), code, constants: Vec::new() },
            module,
        ))
    }

    pub fn from_spirv(
        module: &[u8],
        constants: &[SpecConstant],
        options: &str,
        role: Role,
        log: &mut Log,
    ) -> Result<(Self, Module), Failure> {
        let (code, constants) = (module.to_vec(), constants.to_vec());
        let unit = Self { language: Language::Spirv, options: options.to_owned(), code, constants };
        unit.translate(role, log).map(|module| (unit, module))
    }

    /// Makes the unit's IR. It was accepted once, so warnings and errors that a later release adds are dropped.
    pub fn translate(&self, role: Role, log: &mut Log) -> Result<Module, Failure> {
        let parsed = debug::complete(log.options(Options::parse(&self.options))?);
        let options = Options { no_warnings: true, warnings_are_errors: false, is_stored: true, ..parsed };
        match self.language {
            Language::OpenClC => {
                let input = clc_input(UNNAMED, &self.code, &options, &[]);
                let compiled =
                    time("compile", || clc::compile_source(&input, role, gantry_kernel_lib::builtins()));
                compiled
                    .module
                    .map(|module| relax(module, &options))
                    .ok_or_else(|| log.reject(compiled.diagnostics))
            }
            Language::Spirv => {
                let constants: Vec<_> =
                    self.constants.iter().map(|constant| (constant.id, constant.bits)).collect();
                let input = gantry_spirv::Input {
                    module: &self.code,
                    constants: &constants,
                    options: &options,
                    role,
                };
                let module = time("translate SPIR-V", || {
                    gantry_spirv::translate(input, gantry_kernel_lib::builtins())
                });
                let mut module =
                    module.map_err(|problem| log.reject([Diagnostic::error(problem.to_string())]))?;
                module.sources.debug.level = options.debugging();
                Ok(relax(module, &options))
            }
        }
    }
}
