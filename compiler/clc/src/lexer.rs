//! Cuts spliced text into preprocessing tokens, a line at a time.

use crate::source::{Pos, raw_byte};
use crate::symbol::{Symbol, Symbols};
use crate::token::{Kind, Punct, Token};
use std::sync::Arc;

pub struct Lexer {
    text: Arc<str>,
    at: usize,
    start: Pos,
    /// Where a comment starts that never ends.
    pub open_comment: Option<Pos>,
}

impl Lexer {
    pub fn new(text: Arc<str>, start: Pos) -> Self {
        Self { text, at: 0, start, open_comment: None }
    }

    pub fn pos(&self) -> Pos {
        Pos(self.start.0 + self.at as u32)
    }

    /// Steps over the newline at which the lexer stands. Gives false at the end of the text.
    pub fn next_line(&mut self) -> bool {
        let more = self.at < self.text.len();
        self.at += usize::from(more);
        more
    }

    /// The next token of the line, or `End`.
    pub fn token(&mut self, symbols: &mut Symbols) -> Token {
        let follows_space = self.skip_blanks();
        let (pos, first) = (self.pos(), self.at);
        let kind = self.scan();
        let symbol = match kind {
            Kind::Punct(_) | Kind::End => Symbol::default(),
            Kind::Identifier if self.text.as_bytes()[first..self.at].contains(&b'\\') => symbols.intern(
                &name_characters(&self.text[first..self.at])
                    .map(|(character, _)| character)
                    .collect::<String>(),
            ),
            _ => symbols.intern(&self.text[first..self.at]),
        };
        Token { kind, follows_space, is_painted: false, symbol, pos }
    }

    /// Consumes the `#` with which a directive starts, if it comes next.
    pub fn take_hash(&mut self) -> bool {
        self.skip_blanks();
        let length = match self.text.as_bytes()[self.at..] {
            [b'#', ..] => 1,
            [b'%', b':', ..] => 2,
            _ => 0,
        };
        self.at += length;
        length > 0
    }

    /// Consumes `<name>` or `"name"`, and gives it with its delimiters.
    pub fn header_name(&mut self) -> Option<&str> {
        self.skip_blanks();
        let rest = &self.text[self.at..];
        let close = [('<', '>'), ('"', '"')].into_iter().find(|&(open, _)| rest.starts_with(open))?.1;
        let name = &rest[..rest[1..].find([close, '\n'])? + 2];
        name.ends_with(close).then(|| {
            self.at += name.len();
            name
        })
    }

    /// Skips to the end of the line, and gives the text that it passed.
    pub fn skip_line(&mut self) -> &str {
        let first = self.at;
        while {
            self.skip_blanks();
            self.scan() != Kind::End
        } {}
        &self.text[first..self.at]
    }

    fn skip_blanks(&mut self) -> bool {
        let first = self.at;
        loop {
            match self.text.as_bytes()[self.at..] {
                // Applications count a terminating NUL, and old editors end a file with Ctrl-Z.
                [b' ' | b'\t' | 0x0B | 0x0C | 0 | 0x1A, ..] => self.at += 1,
                [b'/', b'/', ..] => {
                    self.at = self.text[self.at..].find('\n').map_or(self.text.len(), |n| self.at + n)
                }
                [b'/', b'*', ..] => match self.text[self.at + 2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    None => (self.open_comment, self.at) = (Some(self.pos()), self.text.len()),
                },
                [0x80..=0xFF, ..] => {
                    match self.text[self.at..].chars().next().filter(|&c| is_wide_blank(c)) {
                        Some(blank) => self.at += blank.len_utf8(),
                        None => break,
                    }
                }
                _ => break,
            }
        }
        self.at > first
    }

    fn scan(&mut self) -> Kind {
        let rest = &self.text[self.at..];
        let (kind, length) = match *rest.as_bytes() {
            [] | [b'\n', ..] => (Kind::End, 0),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest.as_bytes())),
            [b'"' | b'\'', ..] => quoted(rest.as_bytes(), 0),
            [b'L', b'\'' | b'"', ..] => quoted(rest.as_bytes(), 1),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'\\' | 0x80..=0xFF, ..] => {
                match identifier_length(rest) {
                    0 => (Kind::Stray, rest.ceil_char_boundary(1)),
                    length => (Kind::Identifier, length),
                }
            }
            _ => punctuator(rest.as_bytes()).map_or((Kind::Stray, 1), |(punct, n)| (Kind::Punct(punct), n)),
        };
        self.at += length;
        kind
    }
}

/// No-break spaces and the like, which arrive with code copied from web pages or joined from several files.
fn is_wide_blank(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{FEFF}' | '\u{200B}')
        || raw_byte(character) == Some(0xA0)
}

fn identifier_length(text: &str) -> usize {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let ascii = text.as_bytes().iter().position(|byte| !is_part(byte)).unwrap_or(text.len());
    if text.as_bytes().get(ascii).is_none_or(|&next| next.is_ascii() && next != b'\\') {
        return ascii;
    }
    name_characters(text).map(|(_, length)| length).sum()
}

/// The characters of the name with which a text starts, and the length of each as it is written.
fn name_characters(mut text: &str) -> impl Iterator<Item = (char, usize)> {
    std::iter::from_fn(move || {
        let (character, length) = match text.as_bytes() {
            [b'\\', b'u', ..] => (universal_character(text.get(2..6)?)?, 6),
            [b'\\', b'U', ..] => (universal_character(text.get(2..10)?)?, 10),
            _ => text.chars().next().map(|character| (character, character.len_utf8()))?,
        };
        text = &text[length..];
        is_name_character(character).then_some((character, length))
    })
}

/// Of ASCII, a universal character name may spell only `$`.
fn universal_character(digits: &str) -> Option<char> {
    let code = digits.chars().try_fold(0, |code, digit| Some(code << 4 | digit.to_digit(16)?))?;
    char::from_u32(code).filter(|&character| !character.is_ascii() || character == '$')
}

/// Beside letters and digits, C allows the accents, signs and joiners of most scripts.
fn is_name_character(character: char) -> bool {
    let code = u32::from(character);
    character.is_alphanumeric()
        || matches!(character, '$' | '_' | '·')
        || matches!(code, 0x100..=0x167F | 0x1681..=0x1FFF | 0x203F..=0x2040 | 0x2070..=0x218F)
        || matches!(code, 0x3004..=0x3007 | 0x3021..=0xD7FF | 0x1_0000..=0xE_FFFD)
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &[u8]| {
        matches!(pair, [_, b'.' | b'_'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
            || pair[1].is_ascii_alphanumeric()
    };
    1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
}

/// A quote without a partner takes the rest of its line, so that no line is searched twice.
fn quoted(bytes: &[u8], prefix: usize) -> (Kind, usize) {
    let quote = bytes[prefix];
    let mut at = prefix + 1;
    loop {
        match bytes[at..] {
            [] | [b'\n', ..] => return (Kind::Stray, at),
            [b'\\', next, ..] if next != b'\n' => at += 2,
            [byte, ..] if byte == quote => {
                return (if quote == b'"' { Kind::String } else { Kind::Character }, at + 1);
            }
            _ => at += 1,
        }
    }
}

fn punctuator(bytes: &[u8]) -> Option<(Punct, usize)> {
    use Punct::*;
    let punct = match bytes {
        [b'<', b':', ..] => return Some((LeftBracket, 2)),
        [b':', b'>', ..] => return Some((RightBracket, 2)),
        [b'<', b'%', ..] => return Some((LeftBrace, 2)),
        [b'%', b'>', ..] => return Some((RightBrace, 2)),
        [b'%', b':', b'%', b':', ..] => return Some((Paste, 4)),
        [b'%', b':', ..] => return Some((Hash, 2)),
        [b'(', ..] => LeftParen,
        [b')', ..] => RightParen,
        [b'[', ..] => LeftBracket,
        [b']', ..] => RightBracket,
        [b'{', ..] => LeftBrace,
        [b'}', ..] => RightBrace,
        [b',', ..] => Comma,
        [b';', ..] => Semicolon,
        [b':', ..] => Colon,
        [b'?', ..] => Question,
        [b'~', ..] => Tilde,
        [b'.', b'.', b'.', ..] => Ellipsis,
        [b'.', ..] => Dot,
        [b'#', b'#', ..] => Paste,
        [b'#', ..] => Hash,
        [b'+', b'+', ..] => PlusPlus,
        [b'+', b'=', ..] => PlusAssign,
        [b'+', ..] => Plus,
        [b'-', b'-', ..] => MinusMinus,
        [b'-', b'=', ..] => MinusAssign,
        [b'-', b'>', ..] => Arrow,
        [b'-', ..] => Minus,
        [b'*', b'=', ..] => StarAssign,
        [b'*', ..] => Star,
        [b'/', b'=', ..] => SlashAssign,
        [b'/', ..] => Slash,
        [b'%', b'=', ..] => PercentAssign,
        [b'%', ..] => Percent,
        [b'&', b'&', ..] => AndAnd,
        [b'&', b'=', ..] => AmpAssign,
        [b'&', ..] => Amp,
        [b'|', b'|', ..] => OrOr,
        [b'|', b'=', ..] => PipeAssign,
        [b'|', ..] => Pipe,
        [b'^', b'=', ..] => CaretAssign,
        [b'^', ..] => Caret,
        [b'!', b'=', ..] => NotEqual,
        [b'!', ..] => Bang,
        [b'=', b'=', ..] => Equal,
        [b'=', ..] => Assign,
        [b'<', b'<', b'=', ..] => ShiftLeftAssign,
        [b'<', b'<', ..] => ShiftLeft,
        [b'<', b'=', ..] => LessEqual,
        [b'<', ..] => Less,
        [b'>', b'>', b'=', ..] => ShiftRightAssign,
        [b'>', b'>', ..] => ShiftRight,
        [b'>', b'=', ..] => GreaterEqual,
        [b'>', ..] => Greater,
        _ => return None,
    };
    Some((punct, punct.text().len()))
}
