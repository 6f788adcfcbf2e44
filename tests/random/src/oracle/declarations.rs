//! Parses types, variables and functions.

use super::parser::Parser;
use super::tree::{Expr, Instruction, Kind, Variable};
use super::{Checked, builtins, require};
use crate::number::{Number, UINT};
use crate::types::{RecordKind, Type};
use std::mem::{swap, take};

const QUALIFIERS: [&str; 9] =
    ["global", "local", "constant", "private", "const", "volatile", "kernel", "read_only", "write_only"];
const HANDLES: [&str; 4] = ["image1d_t", "image2d_t", "image3d_t", "sampler_t"];

/// The start of a declaration.
pub struct Specifiers {
    ty: Type,
    alignment: u64,
    is_local: bool,
}

impl<'a> Parser<'a> {
    fn type_named(&self, name: &str) -> Option<Type> {
        let record = || self.records.iter().find(|record| record.0 == name).map(|record| record.1.clone());
        let handle = || HANDLES.contains(&name).then_some(Type::Handle);
        Number::named(name)
            .map(Type::from)
            .or_else(record)
            .or_else(handle)
            .or((name == "void").then_some(Type::Void))
    }

    pub fn starts_type(&self, token: &str) -> bool {
        QUALIFIERS.contains(&token) || token.starts_with("__attribute__") || self.type_named(token).is_some()
    }

    fn specifiers(&mut self) -> Checked<Specifiers> {
        let (mut alignment, mut is_local) = (1, false);
        loop {
            match self.take()? {
                "local" => is_local = true,
                "__attribute__((aligned(16)))" => alignment = 16,
                "__attribute__((noinline))" => {}
                word if let Some(size) = word.strip_prefix("__attribute__((intel_reqd_sub_group_size(") => {
                    self.program.required_sub_group_size = size.trim_end_matches(')').parse().ok();
                }
                word if QUALIFIERS.contains(&word) => {}
                word => {
                    return Ok(Specifiers {
                        ty: self.type_named(word).ok_or("no type")?,
                        alignment,
                        is_local,
                    });
                }
            }
        }
    }

    fn stars(&mut self, mut ty: Type) -> Type {
        while self.accept("*") {
            ty = ty.pointer();
        }
        ty
    }

    pub fn type_name(&mut self) -> Checked<Type> {
        let ty = self.specifiers()?.ty;
        Ok(self.stars(ty))
    }

    fn declarator(&mut self, specifiers: &Specifiers) -> Checked<(&'a str, Variable)> {
        let (element, name, mut lengths) = (self.stars(specifiers.ty.clone()), self.name()?, Vec::new());
        let is_local = specifiers.is_local && element == specifiers.ty;
        while self.accept("[") {
            lengths.push(
                self.take()?
                    .parse()
                    .ok()
                    .filter(|length| (1..1 << 16).contains(length))
                    .ok_or("no length")?,
            );
            self.expect("]")?;
        }
        let ty = lengths.into_iter().rev().fold(element, |ty, length| ty.array(length));
        let alignment = specifiers.alignment.max(ty.alignment());
        Ok((name, Variable { name: name.into(), ty, alignment, is_local }))
    }

    /// Gives the new variable as an lvalue.
    pub fn define(&mut self, name: &'a str, variable: Variable, is_static: bool) -> Expr {
        let ty = variable.ty.clone();
        let list = if is_static { &mut self.program.statics } else { &mut self.function.variables };
        let kind = if is_static { Kind::Static(list.len()) } else { Kind::Private(list.len()) };
        list.push(variable);
        let place = Expr { kind, ty: ty.pointer() }.load(ty);
        self.scope.push((name, place.clone()));
        place
    }

    pub fn definition(&mut self) -> Checked<()> {
        let start = self.position;
        match self.peek() {
            "typedef" => self.record()?,
            "constant" => {
                swap(&mut self.function, &mut self.program.initialiser);
                self.declaration(true)?;
                swap(&mut self.function, &mut self.program.initialiser);
            }
            _ => self.function()?,
        }
        self.could_be(start, &[""]);
        Ok(())
    }

    fn record(&mut self) -> Checked<()> {
        self.expect("typedef")?;
        let kind = match (self.take()?, self.accept("__attribute__((packed))")) {
            ("struct", false) => RecordKind::Struct,
            ("struct", true) => RecordKind::Packed,
            ("union", false) => RecordKind::Union,
            _ => return Err("no record".into()),
        };
        self.expect("{")?;
        let mut members = Vec::new();
        while members.is_empty() || !self.accept("}") {
            let specifiers = self.specifiers()?;
            let member = self.declarator(&specifiers)?.1;
            members.push((member.name, member.ty));
            self.expect(";")?;
        }
        let name = self.name()?;
        self.records.push((name, Type::record(name.into(), kind, members)));
        self.expect(";")
    }

    fn function(&mut self) -> Checked<()> {
        let outer = self.scope.len();
        self.function.result = Some(self.type_name()?).filter(|ty| *ty != Type::Void);
        self.function.name = self.name()?.into();
        self.expect("(")?;
        while !self.accept(")") {
            let (start, specifiers) = (self.position, self.specifiers()?);
            let (name, variable) = self.declarator(&specifiers)?;
            self.define(name, variable, false);
            if self.accept(",") {
                self.could_be(start, &[""]);
            }
        }
        self.function.parameters = self.function.variables.len();
        self.statement()?;
        self.emit(Instruction::Return(None));
        require(self.function.labels.iter().all(Option::is_some), "a label is missing")?;
        self.program.functions.push(take(&mut self.function));
        self.scope.truncate(outer);
        self.named_labels.clear();
        Ok(())
    }

    pub fn declaration(&mut self, at_program_scope: bool) -> Checked<()> {
        let specifiers = self.specifiers()?;
        loop {
            let (name, variable) = self.declarator(&specifiers)?;
            let is_local = variable.is_local;
            let place = self.define(name, variable, is_local || at_program_scope);
            if !is_local {
                let zeroed = self.peek() == "=" && self.ahead(1) == "{";
                self.emit(Instruction::Declare { address: place.clone().address()?, zeroed });
                if self.accept("=") && !self.call_into(&place)? {
                    self.initialiser(place)?;
                }
            }
            if !self.accept(",") {
                return self.expect(";");
            }
        }
    }

    /// A call that may wait for other work-items must be a whole initialiser, so that no expression is suspended.
    fn call_into(&mut self, place: &Expr) -> Checked<bool> {
        let (start, name) = (self.position, self.peek());
        let function = self.program.functions.iter().position(|function| function.name == name);
        if function.is_none() && !name.starts_with("sub_group_") && !name.starts_with("work_group_") {
            return Ok(false);
        }
        self.take()?;
        let (arguments, result) = (self.arguments()?.0, self.function.variables.len() - 1);
        let instruction = if let Some(function) = function {
            let callee = &self.program.functions[function];
            let fits = arguments.len() == callee.parameters && callee.result.as_ref() == Some(&place.ty);
            require(fits, "the call does not fit the function")?;
            let converted =
                arguments.into_iter().zip(&callee.variables).map(|(value, to)| value.convert(&to.ty));
            Instruction::Call { function, arguments: converted.collect::<Checked<_>>()?, result }
        } else {
            require(place.ty == UINT.into(), "collectives give `uint`")?;
            Instruction::Collective(
                builtins::collective(name, arguments, result).ok_or("no such collective")?,
            )
        };
        self.emit(instruction);
        self.could_be(start, &["0"]);
        Ok(true)
    }

    fn initialiser(&mut self, place: Expr) -> Checked<()> {
        let start = self.position;
        if !self.accept("{") {
            let assignment = place.assign(self.expression()?, false)?;
            self.emit(Instruction::Evaluate(assignment));
            return Ok(());
        }
        for index in 0.. {
            let part = match &place.ty {
                Type::Array(_, length) if index < *length => place.clone().index(Expr::int(index))?,
                Type::Record(record) => {
                    let field = record.initialised_fields().get(index as usize).ok_or("too many values")?;
                    place.clone().member(&field.name)?
                }
                _ => return Err("too many values".into()),
            };
            self.initialiser(part)?;
            if !self.accept(",") {
                break;
            }
        }
        self.expect("}")?;
        self.could_be(start, &["{1}"]);
        Ok(())
    }
}
