//! The C99 preprocessor, with clang's common extensions.
//!
//! Tokens come from a stack of macro expansions that lies over a stack of open files. A macro is disabled
//! while its expansion is on the stack. A token from a macro's body takes the position of the call.
//!
//! Cost: linear in the tokens read and produced, which a budget bounds.

mod clang_macros;
mod condition;
mod directive;
mod expand;
mod include;
mod output;
mod pragma;
mod predefined;

use crate::lexer::Lexer;
use crate::report::{Reported, Reporter, Result};
use crate::source::{Pos, SourceMap};
use crate::symbol::{Symbol, SymbolTable, Symbols};
use crate::token::{Kind, Pragma, Token};
use crate::{Diagnostic, Dialect, Input, MacroOption, limits};
use expand::{Expansion, MacroSlot};
pub(crate) use output::MARKER;
pub use output::Preprocessed;
use rustc_hash::FxHashMap;

struct OpenFile {
    lexer: Lexer,
    index: usize,
    at_line_start: bool,
    /// How many conditionals were open when the file was.
    outer_conditionals: usize,
}

struct Preprocessor<'a> {
    input: &'a Input<'a>,
    dialect: Dialect,
    symbols: Symbols,
    sources: SourceMap,
    reporter: Reporter,
    /// The innermost open file.
    file: OpenFile,
    includers: Vec<OpenFile>,
    headers: include::Headers,
    conditionals: Vec<directive::Conditional>,
    macros: SymbolTable<MacroSlot>,
    pushed_macros: FxHashMap<Symbol, Vec<MacroSlot>>,
    expansions: Vec<Expansion>,
    /// A token that was read ahead in search of a macro's arguments.
    lookahead: Option<Token>,
    /// The source is the output of [`Preprocessed::text`], so its macros are already expanded.
    is_preprocessed: bool,
    in_condition: bool,
    counter: u32,
    pack: Option<u32>,
    pushed_packs: Vec<Option<u32>>,
    depth: u32,
    steps: usize,
    /// In expansions and arguments.
    held_tokens: usize,
    tokens: Vec<Token>,
    pragmas: Vec<(usize, Pragma)>,
}

/// Expands macros and includes. Warnings stay with the result, and reach the log through `compile`.
pub fn preprocess(input: &Input) -> std::result::Result<Preprocessed, Vec<Diagnostic>> {
    let dialect = Dialect::new(input.options, &input.target)
        .map_err(|error| vec![Diagnostic::error(error.to_string())])?;
    if input.source.len() > limits::FILE_BYTES {
        return Err(vec![Diagnostic::error(format!(
            "the source exceeds the limit of {} bytes",
            limits::FILE_BYTES
        ))]);
    }
    let mut preprocessor = Preprocessor::new(input, dialect);
    let outcome = preprocessor.run();
    let Preprocessor { symbols, sources, reporter, headers, tokens, pragmas, .. } = preprocessor;
    match outcome.and(reporter.status()) {
        Ok(()) => {
            Ok(Preprocessed { dialect, symbols, sources, reporter, tokens, pragmas, files: headers.read })
        }
        Err(_) => Err(reporter.finish(&sources)),
    }
}

impl OpenFile {
    fn new(sources: &SourceMap, index: usize, outer_conditionals: usize) -> Self {
        let file = &sources.files[index];
        Self {
            lexer: Lexer::new(file.spliced.clone(), file.start),
            index,
            at_line_start: true,
            outer_conditionals,
        }
    }
}

impl<'a> Preprocessor<'a> {
    fn new(input: &'a Input<'a>, dialect: Dialect) -> Self {
        let mut sources = SourceMap::default();
        let main = sources.add(input.name, input.source);
        Self {
            input,
            dialect,
            symbols: Symbols::new(),
            file: OpenFile::new(&sources, main, 0),
            sources,
            reporter: Reporter::new(input.options),
            includers: Vec::new(),
            headers: include::Headers::default(),
            conditionals: Vec::new(),
            macros: SymbolTable::default(),
            pushed_macros: FxHashMap::default(),
            expansions: Vec::new(),
            lookahead: None,
            is_preprocessed: input.source.starts_with(MARKER.as_bytes()),
            in_condition: false,
            counter: 0,
            pack: None,
            pushed_packs: Vec::new(),
            depth: 0,
            steps: 0,
            held_tokens: 0,
            tokens: Vec::with_capacity((input.source.len() / 3).min(1 << 20)),
            pragmas: Vec::new(),
        }
    }

    fn run(&mut self) -> Result<()> {
        self.open_options();
        loop {
            let mut token = self.next_expanded()?;
            if token.kind == Kind::Identifier {
                if self.is_pragma_operator(token) {
                    self.pragma_operator(token.pos)?;
                    continue;
                }
                // Before OpenCL C 2.0 programs use `generic` as a name.
                token.kind = self.symbols.keyword(token.symbol).map_or(token.kind, Kind::Keyword);
                if self.dialect.version < 200 && self.symbols.text(token.symbol) == "generic" {
                    token.kind = Kind::Identifier;
                }
            }
            self.tokens.push(token);
            if token.kind == Kind::End {
                return Ok(());
            }
            if self.tokens.len() > limits::TOKENS {
                return Err(self.too_many_tokens(token.pos));
            }
        }
    }

    /// Reads `-D`, `-U` and `-include` as the directives of a file that precedes the source.
    fn open_options(&mut self) {
        let options = self.input.options;
        let macros = options.macros.iter().map(|option| match option {
            MacroOption::Define { name, body } => {
                format!("#define {name} {}\n\n", body.replace(['\n', '\r'], " "))
            }
            MacroOption::Undefine(name) => format!("#undef {name}\n"),
        });
        let text: String = macros
            .chain(options.forced_includes.iter().map(|name| format!("#include \"{name}\"\n")))
            .collect();
        if !text.is_empty() && !self.is_preprocessed {
            let index = self.sources.add("<build options>", text.as_bytes());
            self.open_file(index);
        }
    }

    fn open_file(&mut self, index: usize) {
        let file = OpenFile::new(&self.sources, index, self.conditionals.len());
        self.includers.push(std::mem::replace(&mut self.file, file));
    }

    /// The next token of the open files, after any directives that precede it.
    fn next_from_files(&mut self) -> Result<Token> {
        let mut on_new_line = false;
        loop {
            if std::mem::take(&mut self.file.at_line_start) {
                on_new_line = true;
                if self.file.lexer.take_hash() {
                    self.directive()?;
                    continue;
                }
            }
            let mut token = self.file.lexer.token(&mut self.symbols);
            if token.kind != Kind::End {
                token.follows_space |= on_new_line;
                return Ok(token);
            }
            self.file.at_line_start = self.file.lexer.next_line();
            if !self.file.at_line_start {
                self.check_file_end()?;
                match self.includers.pop() {
                    Some(includer) => self.file = includer,
                    None => return Ok(token),
                }
            }
        }
    }

    fn check_file_end(&mut self) -> Result<()> {
        if let Some(pos) = self.file.lexer.open_comment {
            return Err(self.reporter.error(pos, "this comment has no end"));
        }
        match self.conditionals.get(self.file.outer_conditionals) {
            Some(open) => Err(self.reporter.error(open.pos, "this conditional has no '#endif'")),
            None => Ok(()),
        }
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        let tokens = std::iter::repeat_with(|| self.file.lexer.token(&mut self.symbols));
        tokens.take_while(|token| token.kind != Kind::End).collect()
    }

    /// The tokens of one line of text that the preprocessor made up.
    fn tokenise(&mut self, text: &str, pos: Pos) -> Vec<Token> {
        let mut lexer = Lexer::new(text.into(), Pos(0));
        let tokens = std::iter::repeat_with(|| Token { pos, ..lexer.token(&mut self.symbols) });
        tokens.take_while(|token| token.kind != Kind::End).collect()
    }

    fn text(&self, token: Token) -> &str {
        token.text(&self.symbols)
    }

    /// The tokens as they were written, with one space for any white space between them.
    fn spell(&mut self, tokens: &[Token], escape_literals: bool) -> Result<String> {
        let mut text = String::new();
        for &token in tokens {
            self.spend(1 + self.text(token).len(), token.pos)?;
            if token.follows_space && !text.is_empty() {
                text.push(' ');
            }
            match token.kind {
                Kind::String | Kind::Character if escape_literals => {
                    text.push_str(&self.text(token).replace('\\', "\\\\").replace('"', "\\\""));
                }
                _ => text.push_str(self.text(token)),
            }
        }
        Ok(text)
    }

    fn spend(&mut self, steps: usize, pos: Pos) -> Result<()> {
        self.steps += steps;
        if self.steps > limits::PREPROCESSOR_STEPS {
            let limit = limits::PREPROCESSOR_STEPS;
            return Err(self
                .reporter
                .error(pos, format!("macros and includes exceed the limit of {limit} steps")));
        }
        Ok(())
    }

    fn too_many_tokens(&mut self, pos: Pos) -> Reported {
        self.reporter.error(pos, format!("the source expands beyond the limit of {} tokens", limits::TOKENS))
    }
}
