//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use gantry_ir::debug::Debugging;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `name` may hold a parameter list.
    Define {
        name: String,
        body: String,
    },
    Undefine(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub macros: Vec<MacroOption>,
    pub include_folders: Vec<PathBuf>,
    /// Headers that `-include` puts before the source.
    pub forced_includes: Vec<String>,
    /// From `-cl-std`, as `__OPENCL_C_VERSION__`.
    pub version: Option<u32>,
    pub single_precision_constants: bool,
    pub denormals_are_zero: bool,
    /// From `-g`.
    pub debug: bool,
    pub optimisation_disabled: bool,
    pub unsafe_math: bool,
    pub finite_math: bool,
    pub fast_relaxed_math: bool,
    /// From `-ffp-contract=off`.
    pub contraction_disabled: bool,
    pub uniform_groups: bool,
    pub kernel_arg_info: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    /// The names that `-Wno-` options gave.
    pub silenced_warnings: Vec<String>,
    /// From `-gantry-full-log`, which lifts the cap on the log's size.
    pub full_log: bool,
    /// The source comes from a program binary. What its release accepted must build, so later errors are waived.
    pub is_stored: bool,
    pub create_library: bool,
    pub enable_link_options: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown build option '{0}'")]
    UnknownForBuild(String),
    #[error("unknown link option '{0}'")]
    UnknownForLink(String),
    #[error("'-enable-link-options' needs '-create-library'")]
    NoLibrary,
    #[error("'{0}' needs a value")]
    NoValue(String),
    #[error("'{option}' needs a macro name, not '{value}'")]
    NoMacroName { option: String, value: String },
    #[error("'-cl-std={0}' names no supported language: use CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")]
    Language(String),
    #[error("the options lack a closing {0}")]
    OpenQuote(char),
}

impl Options {
    /// Reads the options of a build or a compilation.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split_words(text)?.into_iter();
        while let Some(word) = words.next() {
            if !options.take_flag(&word) && !options.take_valued(&word, &mut words)? {
                return Err(OptionError::UnknownForBuild(word));
            }
        }
        Ok(options)
    }

    /// Reads the options of a link. Applications often repeat their compile options there.
    pub fn parse_link(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split_words(text)?.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => options.enable_link_options = true,
                _ if options.take_flag(&word) || options.take_valued(&word, &mut words)? => {}
                _ => return Err(OptionError::UnknownForLink(word)),
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(OptionError::NoLibrary);
        }
        Ok(options)
    }

    /// The language version, which is 1.2 unless `-cl-std` gives another.
    pub fn language_version(&self) -> u32 {
        self.version.unwrap_or(120)
    }

    pub fn debugging(&self) -> Debugging {
        match (self.debug, self.optimisation_disabled) {
            (false, _) => Debugging::Off,
            (true, false) => Debugging::Lines,
            (true, true) => Debugging::Variables,
        }
    }

    fn take_flag(&mut self, word: &str) -> bool {
        match word {
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-denorms-are-zero" => self.denormals_are_zero = true,
            "-g" => self.debug = true,
            "-cl-opt-disable" | "-O0" => self.optimisation_disabled = true,
            "-cl-unsafe-math-optimizations" => self.unsafe_math = true,
            "-cl-finite-math-only" => self.finite_math = true,
            "-cl-fast-relaxed-math" | "-ffast-math" => {
                (self.fast_relaxed_math, self.unsafe_math, self.finite_math) = (true, true, true);
            }
            "-ffp-contract=off" => self.contraction_disabled = true,
            "-ffp-contract=on" | "-ffp-contract=fast" => self.contraction_disabled = false,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-w" => self.no_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            "-Wno-error" => self.warnings_are_errors = false,
            "-gantry-full-log" => self.full_log = true,
            // These permit something, or ask for what Gantry always does.
            "-cl-mad-enable"
            | "-cl-no-signed-zeros"
            | "-cl-no-signed-zeroes"
            | "-cl-strict-aliasing"
            | "-cl-no-subgroup-ifp"
            | "-cl-fp32-correctly-rounded-divide-sqrt"
            | "-fno-strict-aliasing"
            | "-O"
            | "-O1"
            | "-O2"
            | "-O3" => {}
            _ => match word.strip_prefix("-Wno-") {
                Some(name) => self.silenced_warnings.push(name.to_owned()),
                None => return word.starts_with("-W"),
            },
        }
        true
    }

    fn take_valued(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
    ) -> Result<bool, OptionError> {
        let Some((option, attached)) = ["-cl-std=", "-include", "-D", "-U", "-I"]
            .into_iter()
            .find_map(|option| Some((option, word.strip_prefix(option)?)))
        else {
            return Ok(false);
        };
        let value = match attached {
            "" => rest.next().ok_or_else(|| OptionError::NoValue(option.into()))?,
            _ => attached.to_owned(),
        };
        match option {
            "-cl-std=" => self.version = Some(parse_version(&value)?),
            "-include" => self.forced_includes.push(value),
            "-I" => self.include_folders.push(value.into()),
            _ if !value.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$') => {
                return Err(OptionError::NoMacroName { option: option.into(), value });
            }
            "-U" => self.macros.push(MacroOption::Undefine(value)),
            _ => {
                let (name, body) = value.split_once('=').unwrap_or((&value, "1"));
                self.macros.push(MacroOption::Define { name: name.to_owned(), body: body.to_owned() });
            }
        }
        Ok(true)
    }
}

fn parse_version(text: &str) -> Result<u32, OptionError> {
    match text.to_ascii_uppercase().as_str() {
        "CL" | "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" => Ok(200),
        "CL3.0" => Ok(300),
        "CL3.1" => Ok(310),
        _ => Err(OptionError::Language(text.into())),
    }
}

/// Splits at white space much as a shell does. Single quotes group only at the start of a word or around
/// spaces, so that `-DC='c'` keeps its character constant.
fn split_words(text: &str) -> Result<Vec<String>, OptionError> {
    const PATH_OPTIONS: [&str; 2] = ["-I", "-include"];
    let mut words: Vec<String> = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_path =
            [word.as_deref(), words.last().map(String::as_str)].iter().enumerate().any(|(earlier, text)| {
                PATH_OPTIONS.iter().any(|option| {
                    text.is_some_and(|text| text.starts_with(option) && (earlier == 0 || text == *option))
                })
            });
        match character {
            '\\' if rest.starts_with(['"', '\'', ' ']) => {
                word.get_or_insert_default().extend(characters.next())
            }
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => word.get_or_insert_default().push(character),
            '\'' if is_path && is_apostrophe(word.as_deref(), rest) => {
                word.get_or_insert_default().push(character)
            }
            '"' | '\'' if character == '"' || opens_group(word.as_deref(), rest) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            '\'' => {
                let length = rest.find('\'').filter(|&end| end <= 4).map_or(0, |end| end + 1);
                word.get_or_insert_default().extend(["'", &rest[..length]]);
                characters = rest[length..].chars();
            }
            _ if character.is_whitespace() || character == '\0' => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(quote) = quote {
        return Err(OptionError::OpenQuote(quote));
    }
    words.extend(word.filter(|word| !word.is_empty()));
    Ok(words)
}

fn opens_group(word: Option<&str>, rest: &str) -> bool {
    matches!(word, None | Some("-I" | "-D"))
        || rest.split_once('\'').is_some_and(|(inside, _)| inside.len() > 1 && inside.contains(' '))
}

/// Whether a single quote is part of a path, as in `-I /o'clock -I /d'or`, and groups nothing.
fn is_apostrophe(word: Option<&str>, rest: &str) -> bool {
    let Some((inside, after)) = rest.split_once('\'') else { return true };
    let Some(word) = word.filter(|&word| word != "-I") else { return false };
    let quotes_a_name = word.ends_with('/') && (after.is_empty() || after.starts_with(['/', ' ']));
    let next_word = inside.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    let reaches_an_option =
        next_word.strip_prefix('-').is_some_and(|name| name.starts_with(char::is_alphabetic));
    !opens_group(Some(word), rest) || reaches_an_option && !quotes_a_name
}
