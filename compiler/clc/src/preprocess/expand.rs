//! Macro expansion.

use super::Preprocessor;
use super::predefined::{Dynamic, Predefined};
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::token::{Kind, Punct, Token};
use std::rc::Rc;

pub struct Macro {
    /// `None` for an object-like macro. A variadic macro's last parameter takes the extra arguments.
    pub params: Option<Vec<Symbol>>,
    pub is_variadic: bool,
    pub body: Vec<Token>,
    pub is_predefined: bool,
}

#[derive(Clone, Default)]
pub enum Definition {
    /// Nobody has asked yet whether the name is predefined.
    #[default]
    Unknown,
    None,
    Macro(Rc<Macro>),
    Dynamic(Dynamic),
}

#[derive(Clone, Default)]
pub struct MacroSlot {
    pub definition: Definition,
    is_expanding: bool,
}

pub struct Expansion {
    tokens: Vec<Token>,
    next: usize,
    /// `None` for a list that is expanded by itself, which reading never leaves.
    name: Option<Symbol>,
}

#[derive(Default)]
struct Argument {
    written: Vec<Token>,
    expanded: Option<Vec<Token>>,
}

impl Preprocessor<'_> {
    pub(super) fn definition(&mut self, name: Symbol) -> &Definition {
        if matches!(self.macros.entry(name).definition, Definition::Unknown) {
            self.macros.entry(name).definition = match self.predefined(self.symbols.text(name)) {
                None => Definition::None,
                Some(Predefined::Dynamic(dynamic)) => Definition::Dynamic(dynamic),
                Some(Predefined::Text(text)) => {
                    let body = self.tokenise(&text, Pos(0));
                    Definition::Macro(Rc::new(Macro {
                        params: None,
                        is_variadic: false,
                        body,
                        is_predefined: true,
                    }))
                }
                Some(Predefined::Function(text)) => {
                    let tokens = self.tokenise(text, Pos(0));
                    let parsed = self.parse_macro(&tokens, Pos(0));
                    parsed.map_or(Definition::None, |parsed| Definition::Macro(Rc::new(parsed)))
                }
            };
        }
        &self.macros.entry(name).definition
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.definition(name), Definition::None)
    }

    pub(super) fn next_unexpanded(&mut self) -> Result<Token> {
        if let Some(token) = self.lookahead.take() {
            return Ok(token);
        }
        while let Some(expansion) = self.expansions.last_mut() {
            if let Some(&(mut token)) = expansion.tokens.get(expansion.next) {
                expansion.next += 1;
                token.is_painted |=
                    token.kind == Kind::Identifier && self.macros.entry(token.symbol).is_expanding;
                return Ok(token);
            }
            let Some(name) = expansion.name else {
                return Ok(Token::new(Kind::End, Symbol::default(), self.file.lexer.pos()));
            };
            self.macros.entry(name).is_expanding = false;
            self.close_expansion();
        }
        self.next_from_files()
    }

    fn close_expansion(&mut self) {
        self.held_tokens -= self.expansions.pop().map_or(0, |expansion| expansion.tokens.len());
    }

    fn open_expansion(&mut self, tokens: Vec<Token>, name: Option<Symbol>, pos: Pos) -> Result<()> {
        self.hold(tokens.len(), pos)?;
        self.expansions.push(Expansion { tokens, next: 0, name });
        Ok(())
    }

    fn hold(&mut self, count: usize, pos: Pos) -> Result<()> {
        self.held_tokens += count;
        if self.held_tokens > limits::TOKENS {
            return Err(self.too_many_tokens(pos));
        }
        self.spend(count + 1, pos)
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        let mut follows_space = false;
        loop {
            let mut token = self.next_unexpanded()?;
            token.follows_space |= follows_space;
            if token.kind != Kind::Identifier || token.is_painted || self.is_preprocessed {
                return Ok(token);
            }
            if self.in_condition && self.text(token) == "defined" {
                return self.defined_operator(token);
            }
            let called = match self.definition(token.symbol) {
                Definition::Macro(called) => called.clone(),
                &Definition::Dynamic(dynamic) => return self.dynamic_macro(dynamic, token),
                _ => return Ok(token),
            };
            let mut arguments = Vec::new();
            if called.params.is_some() {
                let next = self.next_unexpanded()?;
                if !next.is(Punct::LeftParen) {
                    self.lookahead = Some(next);
                    return Ok(token);
                }
                arguments = self.arguments(&called, token)?;
            }
            let body = self.substitute(&called, &mut arguments, token.pos)?;
            let held =
                |argument: &Argument| argument.written.len() + argument.expanded.as_ref().map_or(0, Vec::len);
            self.held_tokens -= arguments.iter().map(held).sum::<usize>();
            self.open_expansion(body, Some(token.symbol), token.pos)?;
            self.macros.entry(token.symbol).is_expanding = true;
            follows_space = token.follows_space;
        }
    }

    /// Expands the macros in `tokens`, without reading beyond them.
    pub(super) fn expand_alone(&mut self, tokens: Vec<Token>, pos: Pos) -> Result<Vec<Token>> {
        if self.depth >= limits::NESTING {
            return Err(self
                .reporter
                .error(pos, format!("macro calls nest deeper than the limit of {}", limits::NESTING)));
        }
        let mut expanded = Vec::with_capacity(tokens.len().min(64));
        self.open_expansion(tokens, None, pos)?;
        self.depth += 1;
        limits::with_stack(self.depth, || {
            loop {
                let token = self.next_expanded()?;
                if token.kind == Kind::End {
                    return Ok(());
                }
                self.held_tokens += 1;
                expanded.push(token);
            }
        })?;
        self.depth -= 1;
        self.held_tokens -= expanded.len();
        self.close_expansion();
        Ok(expanded)
    }

    /// Reads a call's arguments, after its opening parenthesis.
    fn arguments(&mut self, called: &Macro, name: Token) -> Result<Vec<Argument>> {
        let wanted = called.params.as_ref().map_or(0, Vec::len);
        let mut arguments = Vec::with_capacity(wanted);
        let mut written = Vec::new();
        let mut depth = 0usize;
        loop {
            let token = self.next_unexpanded()?;
            let is_variadic_part = called.is_variadic && arguments.len() + 1 == wanted;
            if depth == 0 && (token.is(Punct::RightParen) || token.is(Punct::Comma) && !is_variadic_part) {
                self.hold(written.len(), name.pos)?;
                arguments.push(Argument { written: std::mem::take(&mut written), expanded: None });
                if token.is(Punct::RightParen) {
                    break;
                }
                continue;
            }
            match token.kind {
                Kind::Punct(Punct::LeftParen) => depth += 1,
                Kind::Punct(Punct::RightParen) => depth -= 1,
                Kind::End => {
                    let message = format!("the call of macro '{}' has no closing ')'", self.text(name));
                    return Err(self.reporter.error(name.pos, message));
                }
                _ if written.len() > limits::TOKENS => return Err(self.too_many_tokens(name.pos)),
                _ => {}
            }
            written.push(token);
        }
        if called.is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Argument::default());
        }
        let is_empty_list = wanted == 0 && matches!(&arguments[..], [only] if only.written.is_empty());
        if arguments.len() != wanted && !is_empty_list {
            let (name_text, given) = (self.text(name), arguments.len());
            let message =
                format!("macro '{name_text}' takes {}, not {given}", crate::counted(wanted, "argument"));
            return Err(self.reporter.error(name.pos, message));
        }
        Ok(arguments)
    }

    fn substitute(&mut self, called: &Macro, arguments: &mut [Argument], pos: Pos) -> Result<Vec<Token>> {
        let body = &called.body;
        let mut result: Vec<Token> = Vec::with_capacity(body.len());
        // Where the left operand of a `##` starts in `result`. An empty argument leaves nothing there.
        let mut operand_start = 0;
        let mut index = 0;
        let mut optional_ends = Vec::new();
        while index < body.len() {
            let pastes = body[index].is(Punct::Paste);
            index += usize::from(pastes);
            let (token, start) = (body[index], result.len());
            index += 1;
            match token.kind {
                Kind::Punct(Punct::Hash) if called.params.is_some() => {
                    let text = self.spell(&arguments[body[index].symbol.0 as usize].written, true)?;
                    result.push(Token::new(Kind::String, self.symbols.intern(&format!("\"{text}\"")), pos));
                    index += 1;
                }
                Kind::Parameter => {
                    let is_rest = called.is_variadic && token.symbol.0 as usize + 1 == arguments.len();
                    let argument = &mut arguments[token.symbol.0 as usize];
                    if pastes && is_rest && start > operand_start && result[start - 1].is(Punct::Comma) {
                        // GNU's `, ## __VA_ARGS__` drops the comma if nothing follows it.
                        result.truncate(start - usize::from(argument.written.is_empty()));
                        result.extend(&argument.written);
                        continue;
                    }
                    match pastes || body.get(index).is_some_and(|next| next.is(Punct::Paste)) {
                        true => result.extend(&argument.written),
                        false => result.extend(self.expanded(argument, pos)?),
                    }
                    if result.len() > limits::TOKENS {
                        return Err(self.too_many_tokens(pos));
                    }
                }
                Kind::Identifier if called.is_variadic && self.text(token) == "__VA_OPT__" => {
                    let Some(length) = parenthesised_length(&body[index..]) else {
                        return Err(self.reporter.error(pos, "'__VA_OPT__' needs an operand in parentheses"));
                    };
                    if self.expanded(&mut arguments[arguments.len() - 1], pos)?.is_empty() {
                        index += length;
                    } else {
                        optional_ends.push(index + length);
                        index += 1;
                    }
                }
                _ if optional_ends.pop_if(|end| *end == index).is_some() => {}
                _ => result.push(Token { pos, ..token }),
            }
            if let Some(first) = result.get_mut(start) {
                first.follows_space = token.follows_space && !pastes;
            }
            if !pastes {
                operand_start = start;
            } else if start > operand_start && result.len() > start {
                let right = result.remove(start);
                result[start - 1] = self.paste(result[start - 1], right, pos)?;
            }
        }
        if let Some(first) = result.first_mut() {
            first.follows_space = false;
        }
        Ok(result)
    }

    fn expanded<'t>(&mut self, argument: &'t mut Argument, pos: Pos) -> Result<&'t [Token]> {
        if argument.expanded.is_none() {
            let may_change = |token: &Token| token.kind == Kind::Identifier && self.is_defined(token.symbol);
            if !argument.written.iter().any(may_change) {
                return Ok(&argument.written);
            }
            let expanded = self.expand_alone(argument.written.clone(), pos)?;
            self.hold(expanded.len(), pos)?;
            argument.expanded = Some(expanded);
        }
        Ok(argument.expanded.as_deref().unwrap_or_default())
    }

    fn paste(&mut self, left: Token, right: Token, pos: Pos) -> Result<Token> {
        let text = [self.text(left), self.text(right)].concat();
        self.spend(text.len(), pos)?;
        match self.tokenise(&text, pos)[..] {
            [token] => Ok(Token { follows_space: left.follows_space, ..token }),
            _ => Err(self.reporter.error(pos, format!("'##' forms '{text}', which is not one token"))),
        }
    }
}

/// The length of the parenthesised group with which `tokens` start.
fn parenthesised_length(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += i32::from(token.is(Punct::LeftParen)) - i32::from(token.is(Punct::RightParen));
        depth <= 0
    })?;
    (last > 0).then_some(last + 1)
}
