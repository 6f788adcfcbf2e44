//! Declaration specifiers: basic types, tagged types, qualifiers and attributes.

use super::{NameClass, Parser};
use crate::builtins::Number;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::*;
use crate::token::{Keyword, Kind, Punct, TypeWord};
use crate::types::{self, Qualifiers};

/// Stands for `_Alignas` among attributes, which all have names.
pub const ALIGNAS: Symbol = Symbol(0);

impl Parser<'_> {
    /// Whether a type starts so many tokens ahead.
    pub(super) fn starts_type(&mut self, ahead: usize) -> bool {
        use Keyword::*;
        let token = self.peek_at(ahead);
        match token.kind {
            Kind::Keyword(
                Type(_) | Storage(_) | Space(_) | Access(_) | Const | Volatile | Restrict | Inline,
            ) => true,
            Kind::Keyword(
                Noreturn | Kernel | Struct | Union | Enum | Typeof | TypeofUnqualified | AutoType | Atomic
                | Alignas,
            ) => true,
            Kind::Keyword(Attribute) => true,
            Kind::Identifier => self.class(token.symbol) != NameClass::Ordinary || self.is_typeof(ahead),
            _ => self.starts_bracketed_attributes(ahead),
        }
    }

    /// C99 leaves the name `typeof` free, so it is an operator only where the source has not declared it.
    fn is_typeof(&mut self, ahead: usize) -> bool {
        let token = self.peek_at(ahead);
        self.peek_at(ahead + 1).is(Punct::LeftParen)
            && token.text(self.symbols) == "typeof"
            && self.names.get(token.symbol).is_none()
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let mut parsed = Specifiers { pos: self.peek().pos, ..Specifiers::default() };
        let mut words = smallvec::SmallVec::<[TypeWord; 8]>::new();
        loop {
            if self.qualifier(&mut parsed.qualifiers, &mut parsed.attributes)? {
                continue;
            }
            let token = self.peek();
            let has_type = parsed.base.is_some() || !words.is_empty();
            if token.kind == Kind::Identifier
                && !has_type
                && self.peek_at(1).kind == Kind::Identifier
                && !self.starts_type(0)
            {
                return Err(self
                    .reporter
                    .error(token.pos, format!("unknown type name '{}'", token.text(self.symbols))));
            }
            if token.kind == Kind::Identifier && has_type
                || !self.starts_type(0) && token.kind != Kind::Keyword(Keyword::Extension)
            {
                break;
            }
            let kind = if self.is_typeof(0) { Kind::Keyword(Keyword::Typeof) } else { token.kind };
            self.at += 1;
            match kind {
                Kind::Keyword(Keyword::Type(word)) => words.push(word),
                Kind::Keyword(keyword) => self.keyword_specifier(keyword, token.pos, &mut parsed)?,
                _ => parsed.base = Some(BaseType::Named(token.symbol)),
            }
        }
        if !words.is_empty() {
            let Some(kind) = basic_type(&words).filter(|_| parsed.base.is_none()) else {
                return Err(self.reporter.error(parsed.pos, "these words do not form a type of OpenCL C"));
            };
            parsed.base = Some(BaseType::Basic(kind));
        }
        Ok(parsed)
    }

    fn keyword_specifier(&mut self, keyword: Keyword, pos: Pos, parsed: &mut Specifiers) -> Result<()> {
        let mut base = None;
        match keyword {
            Keyword::Storage(storage)
                if parsed.storage.replace(storage).is_some_and(|other| other != storage) =>
            {
                return Err(self.reporter.error(pos, "a declaration takes only one storage class"));
            }
            Keyword::Access(access) if parsed.access.replace(access).is_some_and(|other| other != access) => {
                return Err(self.reporter.error(pos, "an image takes only one access qualifier"));
            }
            Keyword::Inline => parsed.is_inline = true,
            Keyword::Kernel => parsed.is_kernel = true,
            Keyword::Alignas => {
                let operands = vec![self.parenthesised(Self::operand)?];
                parsed.attributes.push(Attribute { name: ALIGNAS, pos, operands, is_foreign: false });
            }
            Keyword::Atomic => {
                parsed.is_atomic = true;
                if self.peek().is(Punct::LeftParen) {
                    base = Some(BaseType::Typeof(Operand::Type(self.parenthesised(Self::type_name)?)));
                }
            }
            Keyword::Typeof => base = Some(BaseType::Typeof(self.parenthesised(Self::operand)?)),
            Keyword::TypeofUnqualified => {
                base = Some(BaseType::TypeofUnqualified(self.parenthesised(Self::operand)?))
            }
            Keyword::AutoType => base = Some(BaseType::Inferred),
            Keyword::Struct | Keyword::Union => {
                let kind = if keyword == Keyword::Struct { RecordKind::Struct } else { RecordKind::Union };
                let mut tagged = self.tag(pos)?;
                self.tag_body(&mut tagged, Self::record_body)?;
                base = Some(BaseType::Record(tagged, kind));
            }
            Keyword::Enum => {
                let mut tagged = self.tag(pos)?;
                let is_typed = self.peek().is(Punct::Colon) && self.starts_type(1) && self.eat(Punct::Colon);
                let underlying = is_typed.then(|| self.type_name()).transpose()?;
                self.tag_body(&mut tagged, |this| this.list(Punct::RightBrace, Self::enumerator))?;
                base = Some(BaseType::Enum(tagged, underlying));
            }
            _ => {}
        }
        if base.is_some() && std::mem::replace(&mut parsed.base, base).is_some() {
            return Err(self.reporter.error_with_help(
                pos,
                "a declaration takes only one type",
                "a ';' may be missing before this",
            ));
        }
        Ok(())
    }

    /// Consumes one qualifier or list of attributes, if one comes next.
    pub(super) fn qualifier(
        &mut self,
        qualifiers: &mut Qualifiers,
        attributes: &mut Vec<Attribute>,
    ) -> Result<bool> {
        let token = self.peek();
        match token.kind {
            Kind::Keyword(Keyword::Const) => qualifiers.is_const = true,
            Kind::Keyword(Keyword::Volatile) => qualifiers.is_volatile = true,
            Kind::Keyword(Keyword::Restrict) => qualifiers.is_restrict = true,
            Kind::Keyword(Keyword::Space(space)) => {
                if qualifiers.space.replace(space).is_some_and(|other| other != space) {
                    return Err(self.reporter.error(token.pos, "a type takes only one address space"));
                }
            }
            _ if self.starts_attributes(0) => return self.attributes(attributes).map(|()| true),
            _ => return Ok(false),
        }
        self.at += 1;
        Ok(true)
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        if self.starts_type(0) {
            self.type_name().map(Operand::Type)
        } else {
            self.expression().map(Operand::Expr)
        }
    }

    fn tag<Body>(&mut self, pos: Pos) -> Result<Box<Tagged<Body>>> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = (self.peek().kind == Kind::Identifier).then(|| self.advance().symbol);
        Ok(Box::new(Tagged { pos, tag, body: None, attributes }))
    }

    fn tag_body<Body>(
        &mut self,
        tagged: &mut Tagged<Body>,
        body: impl FnOnce(&mut Self) -> Result<Body>,
    ) -> Result<()> {
        self.apply_pragmas();
        if self.eat(Punct::LeftBrace) {
            tagged.body = Some(self.nested(body)?);
            self.attributes(&mut tagged.attributes)
        } else if tagged.tag.is_none() {
            Err(self.expected("a name or '{'"))
        } else {
            Ok(())
        }
    }

    fn record_body(&mut self) -> Result<RecordBody> {
        let mut body = RecordBody { members: Vec::new(), pack: self.pack };
        while !self.eat(Punct::RightBrace) {
            if !self.eat(Punct::Semicolon) {
                body.members.push(self.member_declaration()?);
            }
        }
        Ok(body)
    }

    fn enumerator(&mut self) -> Result<Enumerator> {
        let (pos, name) = (self.peek().pos, self.identifier()?);
        self.attributes(&mut Vec::new())?;
        let value = self.eat(Punct::Assign).then(|| self.conditional()).transpose()?;
        self.names.bind(name, NameClass::Ordinary);
        Ok(Enumerator { name, pos, value })
    }
}

fn basic_type(words: &[TypeWord]) -> Option<types::Kind> {
    use TypeWord::*;
    let number = match words {
        [Void] => return Some(types::Kind::Void),
        [Bool] => Number::Bool,
        [Half] => Number::Half,
        [Float] => Number::Float,
        [Double] => Number::Double,
        _ => {
            let count = |word| words.iter().filter(|&&other| other == word).count();
            let counts = [Char, Short, Int, Long, Int128, Signed, Unsigned].map(count);
            let size = match counts {
                _ if counts.iter().sum::<usize>() < words.len() => return None,
                [.., signed, unsigned] if signed > 0 && unsigned > 0 => return None,
                [1, 0, 0, 0, 0, ..] => Number::Char,
                [0, 1, 0..=1, 0, 0, ..] => Number::Short,
                [0, 0, 0..=1, 0, 0, ..] => Number::Int,
                [0, 0, 0..=1, 1, 0, ..] => Number::Long,
                [0, 0, 0..=1, 2, 0, ..] => Number::LongLong,
                [0, 0, 0, 0, 1, ..] => Number::Int128,
                _ => return None,
            };
            size.as_integer(count(Unsigned) == 0)
        }
    };
    Some(types::Kind::Number(number))
}
