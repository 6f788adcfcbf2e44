//! Declarations, declarators and initialisers.

use super::{NameClass, Parser};
use crate::report::Result;
use crate::syntax::*;
use crate::token::{Keyword, Kind, Punct, Storage};
use crate::types::Qualifiers;

impl Parser<'_> {
    /// declaration: specifiers ( declarator [ `=` initialiser ] ) % `,` `;` | specifiers declarator block
    pub(super) fn declaration_statement(&mut self) -> Result<StmtId> {
        if self.peek().kind == Kind::Keyword(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let specifiers = self.required_specifiers("a declaration")?;
        let mut declarators = Vec::with_capacity(1);
        let mut more = !self.eat(Punct::Semicolon);
        while more {
            let mut declarator = self.named_declarator()?;
            self.declare(&specifiers, &declarator);
            if let Some(function) = declarator.derivations.last_mut()
                && declarators.is_empty()
                && (matches!(function, Derivation::OldStyle { .. })
                    || matches!(function, Derivation::Function { .. }) && self.peek().is(Punct::LeftBrace))
            {
                declarator.body = Some(self.function_body(function)?);
                more = false;
            } else {
                if self.peek().kind == Kind::Keyword(Keyword::Asm) {
                    return Err(self
                        .reporter
                        .error(self.peek().pos, "Gantry does not support assembler names"));
                }
                declarator.initialiser = self.eat(Punct::Assign).then(|| self.initialiser()).transpose()?;
                more = self.eat(Punct::Comma);
                if !more {
                    self.expect(Punct::Semicolon)?;
                }
            }
            declarators.push(declarator);
        }
        Ok(self.finish_declaration(specifiers, declarators))
    }

    pub(super) fn member_declaration(&mut self) -> Result<StmtId> {
        if self.peek().kind == Kind::Keyword(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let specifiers = self.required_specifiers("a member or '}'")?;
        let mut declarators = Vec::new();
        while !self.peek().is(Punct::Semicolon) && (declarators.is_empty() || self.eat(Punct::Comma)) {
            declarators.push(self.named_declarator()?);
            if self.peek().is(Punct::Colon) {
                return Err(self.reporter.error(self.peek().pos, "OpenCL C has no bit-fields"));
            }
        }
        if !self.peek().is(Punct::RightBrace) {
            self.expect(Punct::Semicolon)?;
        }
        Ok(self.finish_declaration(specifiers, declarators))
    }

    fn finish_declaration(&mut self, specifiers: Specifiers, declarators: Vec<Declarator>) -> StmtId {
        let pos = specifiers.pos;
        let declaration = self.tree.decls.push(Declaration { specifiers, declarators });
        self.tree.stmts.push(Stmt { kind: StmtKind::Declaration(declaration), pos })
    }

    fn required_specifiers(&mut self, what: &str) -> Result<Specifiers> {
        let (start, first) = (self.at, self.peek());
        let specifiers = self.specifiers()?;
        let name = self.peek();
        if specifiers.base.is_none() && name.kind == Kind::Identifier && self.peek_at(1).is(Punct::Star) {
            return Err(self
                .reporter
                .error(name.pos, format!("unknown type name '{}'", name.text(self.symbols))));
        }
        match first.kind {
            _ if self.at > start => Ok(specifiers),
            Kind::Identifier => Err(self
                .reporter
                .error(first.pos, format!("unknown type name '{}'", first.text(self.symbols)))),
            _ => Err(self.expected(what)),
        }
    }

    fn static_assertion(&mut self) -> Result<StmtId> {
        let pos = self.advance().pos;
        let kind = self.parenthesised(|this| {
            let condition = this.conditional()?;
            let message = this.eat(Punct::Comma).then(|| this.string()).transpose()?;
            Ok(StmtKind::StaticAssert(condition, message.unwrap_or_default()))
        })?;
        self.expect(Punct::Semicolon)?;
        Ok(self.tree.stmts.push(Stmt { kind, pos }))
    }

    fn declare(&mut self, specifiers: &Specifiers, declarator: &Declarator) {
        let class = match specifiers.storage {
            Some(Storage::Typedef) if self.is_vector(specifiers, declarator) => NameClass::VectorType,
            Some(Storage::Typedef) => NameClass::Type,
            _ => NameClass::Ordinary,
        };
        if let Some(name) = declarator.name {
            self.names.bind(name, class);
        }
    }

    pub(super) fn is_vector(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> bool {
        let mut attributes = specifiers.attributes.iter().chain(&declarator.attributes);
        declarator.derivations.is_empty()
            && (matches!(specifiers.base, Some(BaseType::Named(name)) if self.class(name) == NameClass::VectorType)
                || attributes.any(|attribute| self.symbols.text(attribute.name).contains("vector_")))
    }

    fn function_body(&mut self, function: &mut Derivation) -> Result<StmtId> {
        let names: Vec<_> = match function {
            Derivation::Function { params, .. } => {
                params.iter().filter_map(|&param| self.tree.decls[param].declarators[0].name).collect()
            }
            Derivation::OldStyle { names, .. } => names.iter().map(|&(name, _)| name).collect(),
            _ => Vec::new(),
        };
        self.scoped(|this| {
            names.into_iter().for_each(|name| this.names.bind(name, NameClass::Ordinary));
            this.parameter_declarations(function)?;
            this.block()
        })
    }

    pub(super) fn type_name(&mut self) -> Result<DeclId> {
        let id = self.single_declaration("a type")?;
        let declarator = &self.tree.decls[id].declarators[0];
        match declarator.name {
            Some(_) => Err(self.reporter.error(declarator.pos, "expected a type without a name")),
            None => Ok(id),
        }
    }

    fn single_declaration(&mut self, what: &str) -> Result<DeclId> {
        self.nested(|this| {
            let specifiers = this.required_specifiers(what)?;
            let declarators = vec![this.declarator()?];
            Ok(this.tree.decls.push(Declaration { specifiers, declarators }))
        })
    }

    fn named_declarator(&mut self) -> Result<Declarator> {
        let declarator = self.declarator()?;
        if declarator.name.is_some() { Ok(declarator) } else { Err(self.expected("a name")) }
    }

    /// declarator: ( `*` qualifier* )* [ name | `(` declarator `)` ] ( `[` size `]` | `(` parameters `)` )*
    fn declarator(&mut self) -> Result<Declarator> {
        let mut parsed = Declarator::default();
        self.attributes(&mut parsed.attributes)?;
        while self.eat(Punct::Star) {
            let qualifiers = self.qualifiers(&mut parsed.attributes)?;
            parsed.derivations.push(Derivation::Pointer(qualifiers));
        }
        let (token, next) = (self.peek(), self.peek_at(1));
        parsed.pos = token.pos;
        let mut inner = Vec::new();
        if token.kind == Kind::Identifier {
            parsed.name = Some(self.advance().symbol);
        } else if token.is(Punct::LeftParen) && !next.is(Punct::RightParen) && !self.starts_type(1) {
            let nested = self.nested(|this| this.parenthesised(Self::declarator))?;
            parsed.attributes.extend(nested.attributes);
            (parsed.name, parsed.pos, inner) = (nested.name, nested.pos, nested.derivations);
        }
        let pointers = parsed.derivations.len();
        loop {
            if self.starts_bracketed_attributes(0) {
                self.attributes(&mut parsed.attributes)?;
            } else if self.eat(Punct::LeftBracket) {
                self.eat_keyword(Keyword::Storage(Storage::Static));
                let qualifiers = self.qualifiers(&mut parsed.attributes)?;
                self.eat_keyword(Keyword::Storage(Storage::Static));
                // A prototype may write `[*]` for a length that it leaves open.
                self.at +=
                    usize::from(self.peek().is(Punct::Star) && self.peek_at(1).is(Punct::RightBracket));
                let length = (!self.peek().is(Punct::RightBracket)).then(|| self.assignment()).transpose()?;
                self.expect(Punct::RightBracket)?;
                parsed.derivations.push(Derivation::Array(length, qualifiers));
            } else if self.eat(Punct::LeftParen) {
                parsed.derivations.push(self.scoped(Self::parameters)?);
            } else {
                break;
            }
        }
        parsed.derivations[pointers..].reverse();
        parsed.derivations.append(&mut inner);
        self.attributes(&mut parsed.attributes)?;
        Ok(parsed)
    }

    fn qualifiers(&mut self, attributes: &mut Vec<Attribute>) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        while self.qualifier(&mut qualifiers, attributes)? {}
        Ok(qualifiers)
    }

    fn parameters(&mut self) -> Result<Derivation> {
        if let Some(old_style) = self.parameter_names() {
            return Ok(old_style);
        }
        let params = self.list(Punct::RightParen, |this| {
            if this.peek_at(1).is(Punct::RightParen) && this.eat(Punct::Ellipsis) {
                return Ok(None);
            }
            let param = this.single_declaration("a parameter")?;
            if let Some(name) = this.tree.decls[param].declarators[0].name {
                this.names.bind(name, NameClass::Ordinary);
            }
            Ok(Some(param))
        })?;
        let is_variadic = params.contains(&None);
        Ok(Derivation::Function { params: params.into_iter().flatten().collect(), is_variadic })
    }

    /// initialiser: assignment | `{` ( [ designator+ `=` ] initialiser ) % `,` `}`
    pub(super) fn initialiser(&mut self) -> Result<ExprId> {
        let pos = self.peek().pos;
        if !self.eat(Punct::LeftBrace) {
            return self.assignment();
        }
        let items = self.nested(|this| this.list(Punct::RightBrace, Self::list_item))?;
        Ok(self.expr(ExprKind::List(items.into()), pos))
    }

    fn list_item(&mut self) -> Result<ListItem> {
        let mut designators = Vec::new();
        let first = self.peek();
        if first.kind == Kind::Identifier && self.peek_at(1).is(Punct::Colon) {
            self.at += 2;
            designators.push(Designator::Member(first.symbol, first.pos));
        } else if self.designators(&mut designators)?
            && !self.eat(Punct::Assign)
            && !matches!(designators[..], [Designator::Index(..)])
        {
            return Err(self.expected("'='"));
        }
        Ok(ListItem { designators: designators.into(), value: self.initialiser()? })
    }

    /// Gives whether the list now holds any.
    pub(super) fn designators(&mut self, designators: &mut Vec<Designator>) -> Result<bool> {
        loop {
            if self.eat(Punct::Dot) {
                let pos = self.peek().pos;
                designators.push(Designator::Member(self.identifier()?, pos));
            } else if self.eat(Punct::LeftBracket) {
                let (first, last) = self.range()?;
                self.expect(Punct::RightBracket)?;
                designators.push(Designator::Index(first, last));
            } else {
                return Ok(!designators.is_empty());
            }
        }
    }

    /// range: constant [ `...` constant ]
    pub(super) fn range(&mut self) -> Result<(ExprId, Option<ExprId>)> {
        let first = self.conditional()?;
        Ok((first, self.eat(Punct::Ellipsis).then(|| self.conditional()).transpose()?))
    }
}
