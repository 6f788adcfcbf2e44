//! One translation unit, on its way through a front end.

use crate::cache::{self, Key};
use crate::log::Log;
use crate::timing::time;
use crate::{Failure, Header, SpecConstant, features};
use gantry_clc::{self as clc, Diagnostic, Options, Role};
use gantry_ir::Module;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// What diagnostics call a source that came from no file.
pub const UNNAMED: &str = "<source>";

/// A source that is shorter than this, or compiles faster, is not worth a visit to the disk.
const CACHED_FROM_BYTES: usize = 32 << 10;
const CACHED_FROM_TIME: Duration = Duration::from_millis(20);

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
    static EXTENSIONS: LazyLock<Vec<&str>> = LazyLock::new(|| names(features::EXTENSIONS));
    static FEATURES: LazyLock<Vec<&str>> = LazyLock::new(|| names(features::LANGUAGE_FEATURES));
    let version = features::OPENCL_VERSION.major * 100 + features::OPENCL_VERSION.minor * 10;
    let target = clc::Target { version, extensions: &EXTENSIONS, features: &FEATURES };
    clc::Input { name, source, options, headers, target }
}

impl Unit {
    pub fn from_source(
        file: Header<'_>,
        options: &str,
        headers: &[Header<'_>],
        role: Role,
        log: &mut Log,
    ) -> Result<(Self, Module), Failure> {
        let parsed = log.options(Options::parse(options))?;
        let headers: Vec<_> =
            headers.iter().map(|header| clc::Header { name: header.name, source: header.text }).collect();
        let input = clc_input(file.name, file.text, &parsed, &headers);
        let preprocessed =
            time("preprocess", || clc::preprocess(&input)).map_err(|errors| log.reject(errors))?;
        let code = time("save the source", || preprocessed.text().into_bytes());

        // The raw source is part of the key because the module's positions refer to it.
        let key_parts =
            [b"unit", &[role as u8][..], options.as_bytes(), file.name.as_bytes(), file.text, &code];
        let key = (code.len() >= CACHED_FROM_BYTES).then(|| Key::new(&key_parts));
        let cached =
            key.and_then(|key| time("read the cache", || postcard::from_bytes(&cache::load(&key)?).ok()));
        let (warnings, module): (String, Module) = match cached {
            Some(found) => found,
            None => {
                let started = Instant::now();
                let compiled =
                    time("compile", || clc::compile(preprocessed, role, gantry_kernel_lib::builtins()));
                let Some(module) = compiled.module else { return Err(log.reject(compiled.diagnostics)) };
                let made = (clc::render_log(&compiled.diagnostics, parsed.full_log), module);
                if let Some(key) = key.filter(|_| started.elapsed() >= CACHED_FROM_TIME) {
                    time("write the cache", || {
                        cache::store(&key, &postcard::to_stdvec(&made).unwrap_or_default())
                    });
                }
                made
            }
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
        let parsed = log.options(Options::parse(&self.options))?;
        let options = Options { no_warnings: true, warnings_are_errors: false, is_stored: true, ..parsed };
        match self.language {
            Language::OpenClC => {
                let input = clc_input(UNNAMED, &self.code, &options, &[]);
                let compiled =
                    time("compile", || clc::compile_source(&input, role, gantry_kernel_lib::builtins()));
                compiled.module.ok_or_else(|| log.reject(compiled.diagnostics))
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
                module.map_err(|problem| log.reject([Diagnostic::error(problem)]))
            }
        }
    }
}
