//! Reads the text form. Each item stands on one line, and `;` starts a comment.
//!
//! ```text
//! internal variable "table" constant size 8 align 4 bytes 0100000002000000   ; g0
//! kernel "fill" f0("out": global, "n": i32) uniform
//!
//! export function "fill" {                                                   ; f0
//!     slot "scratch" size 16 align 4                                         ; s0
//! b0(out: ptr, n: i32):
//!     id: i64 = globalid.0
//!     offset: i64 = shl id, 2:i64
//!     at: ptr = ptradd out, offset
//!     positive: bool = slt 0:i32, n
//!     branch positive, write(n), write(7:i32)
//! write(value: i32) cold:
//!     store.global.align4 at, value
//!     return
//! }
//! ```
//!
//! Functions, variables and slots are numbered in order. Values and blocks may have any names.

use crate::mnemonic::{self, SPACES, parse_entity, parse_type, variant};
use crate::{
    Block, Edge, Function, Global, ImageAccess, ImageShape, Inline, Kernel, Linkage, Loc, Module, Op, Param,
    ParamKind, Relocation, Scalar, SlotData, Terminator, Type, Unroll, Value,
};
use rustc_hash::FxHashMap;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("line {number}: {problem}: {text}")]
    Line { number: u32, text: String, problem: Problem },
    #[error("no function")]
    NoFunction,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {what} as token {position}")]
    Expected { what: &'static str, position: usize },
    #[error("expected the end of the line")]
    TrailingTokens,
    #[error("a {0} is defined twice")]
    DefinedTwice(&'static str),
    #[error("no such operation takes these operands")]
    NoSuchOperation,
    #[error("{0} is not defined")]
    Undefined(String),
    #[error("{0} is not a number")]
    NotANumber(String),
}

type Result<T> = std::result::Result<T, Error>;

const LINKAGES: &[Linkage] = &[Linkage::Internal, Linkage::Export, Linkage::Weak, Linkage::Import];
const PUNCTUATION: &[char] = &['(', ')', ',', ':', '=', '{', '}'];

/// Reads a module. It does not verify it.
pub fn module(text: &str) -> Result<Module> {
    let mut lines = text.lines().zip(1..).map(Line::new).filter(|line| !line.tokens.is_empty());
    let mut module = Module::default();
    while let Some(mut line) = lines.next() {
        if line.eat("kernel") {
            module.kernels.push(kernel(&mut line)?);
        } else {
            let linkage = line.maybe(|word| variant(LINKAGES, word)).unwrap_or(Linkage::Export);
            if line.eat("variable") {
                module.globals.push(global(&mut line, linkage)?);
            } else {
                let body = lines.by_ref().take_while(|line| line.tokens != ["}"]).collect();
                module.functions.push(Body::read(header(&mut line, linkage)?, body)?);
            }
        }
        line.end()?;
    }
    Ok(module)
}

/// Reads a text that holds one function.
pub fn function(text: &str) -> Result<Function> {
    module(text)?.functions.into_iter().next().map(|(_, function)| function).ok_or(Error::NoFunction)
}

struct Line<'a> {
    tokens: Vec<&'a str>,
    next: usize,
    number: u32,
}

impl<'a> Line<'a> {
    fn new((mut rest, number): (&'a str, u32)) -> Self {
        let mut tokens = Vec::new();
        loop {
            rest = rest.trim_start();
            let length = match rest.chars().next() {
                None | Some(';') => return Self { tokens, next: 0, number },
                Some('"') => rest[1..].find('"').map(|end| end + 2),
                Some(first) if PUNCTUATION.contains(&first) => Some(1),
                Some(_) => rest.find(|c: char| c.is_whitespace() || c == ';' || PUNCTUATION.contains(&c)),
            };
            let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
            tokens.push(token);
            rest = after;
        }
    }

    fn at_end(&self) -> bool {
        self.next == self.tokens.len()
    }

    fn error(&self, problem: Problem) -> Error {
        Error::Line { number: self.number, text: self.tokens.join(" "), problem }
    }

    fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = read(self.tokens.get(self.next)?)?;
        self.next += 1;
        Some(found)
    }

    fn take<T>(&mut self, what: &'static str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.maybe(read).ok_or_else(|| self.error(Problem::Expected { what, position: self.next + 1 }))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.maybe(|found| (found == token).then_some(())).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        self.take(token, |found| (found == token).then_some(()))
    }

    fn end(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.error(Problem::TrailingTokens)) }
    }

    fn name(&mut self) -> Result<&'a str> {
        self.take("a name", |token| (!token.starts_with(PUNCTUATION)).then(|| token.trim_matches('"')))
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number", |token| token.parse().ok())
    }

    fn ty(&mut self) -> Result<Type> {
        self.take("a type", parse_type)
    }

    fn size_and_alignment(&mut self) -> Result<(u64, u32)> {
        self.expect("size")?;
        let size = self.number()?;
        self.expect("align")?;
        Ok((size, self.number()?))
    }

    /// Items separated by commas, up to a closing parenthesis or the end of the line.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.at_end() && self.tokens[self.next] != ")" && (items.is_empty() || self.eat(",")) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be left out if it is empty.
    fn enclosed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(")").map(|()| items)
    }
}

fn global(line: &mut Line<'_>, linkage: Linkage) -> Result<Global> {
    let name = line.name()?.to_owned();
    let space = line.take("an address space", |word| variant(SPACES, word))?;
    let (size, align) = line.size_and_alignment()?;
    let hex = |digits: &str| {
        (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
    };
    let initial = if line.eat("bytes") { line.take("hexadecimal bytes", hex)? } else { Vec::new() };
    let mut relocations = Vec::new();
    while line.eat("address") {
        let (offset, target) = (line.number()?, line.take("a variable", |word| parse_entity(word, 'g'))?);
        relocations.push(Relocation { offset, target, addend: line.number()? });
    }
    Ok(Global {
        name,
        linkage,
        space,
        size,
        align,
        initial: initial.into(),
        relocations,
        declared: Loc::NONE,
    })
}

fn kernel(line: &mut Line<'_>) -> Result<Kernel> {
    let name = line.name()?.to_owned();
    let function = line.take("a function", |word| parse_entity(word, 'f'))?;
    let params = line.enclosed(kernel_param)?;
    let required_group_size =
        if line.eat("size") { Some([line.number()?, line.number()?, line.number()?]) } else { None };
    let required_sub_group_size = if line.eat("subgroups") { Some(line.number()?) } else { None };
    let uniform_groups = line.eat("uniform");
    let triggers = [crate::Trigger::Initialiser, crate::Trigger::Finaliser];
    let trigger = triggers.into_iter().find(|&trigger| line.eat(&crate::mnemonic::word(trigger)));
    Ok(Kernel {
        name,
        trigger: trigger.unwrap_or_default(),
        function,
        params,
        required_group_size,
        required_sub_group_size,
        uniform_groups,
        attributes: String::new(),
    })
}

fn kernel_param(line: &mut Line<'_>) -> Result<Param> {
    use ImageShape::*;
    let shapes = [
        Image1d,
        Image1dArray,
        Image1dBuffer,
        Image2d,
        Image2dArray,
        Image2dDepth,
        Image2dArrayDepth,
        Image3d,
    ];
    let accesses = [ImageAccess::ReadOnly, ImageAccess::WriteOnly, ImageAccess::ReadWrite];
    let name = line.name()?.to_owned();
    line.expect(":")?;
    let (kind, size, align) = if line.eat("aggregate") {
        (ParamKind::Aggregate, line.number()?, line.number()?)
    } else if line.eat("sampler") {
        (ParamKind::Sampler, 4, 4)
    } else if let Some(space) = line.maybe(|word| variant(SPACES, word)) {
        (ParamKind::Pointer(space), 8, 8)
    } else if let Some(shape) = line.maybe(|word| variant(&shapes, word)) {
        (ParamKind::Image(shape, line.take("an access", |word| variant(&accesses, word))?), 8, 8)
    } else {
        let Type { scalar, lanes: components } = line.ty()?;
        let size = scalar.bytes() * u32::from(components).next_power_of_two();
        (ParamKind::Number { scalar, components }, size, size)
    };
    let is_restrict = line.eat("restrict");
    Ok(Param {
        name,
        type_name: String::new(),
        kind,
        size,
        align,
        is_const: false,
        is_volatile: false,
        is_restrict,
    })
}

fn header(line: &mut Line<'_>, linkage: Linkage) -> Result<Function> {
    line.expect("function")?;
    let mut function = Function::new(line.name()?, linkage, &[], &[]);
    function.inline = line.maybe(|word| variant(&[Inline::Always, Inline::Cold], word)).unwrap_or_default();
    if line.eat("returns") {
        function.results = line.enclosed(Line::ty)?;
    }
    line.expect("{").map(|()| function)
}

/// Reads a function in two passes, since a name may be used above its definition.
struct Body<'a> {
    function: Function,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

impl<'a> Body<'a> {
    fn read(function: Function, lines: Vec<Line<'a>>) -> Result<Function> {
        let mut body = Self { function, blocks: FxHashMap::default(), values: FxHashMap::default() };
        let (mut block, mut unread) = (None, Vec::new());
        for mut line in lines {
            if line.tokens.last() == Some(&":") {
                block = Some(body.label(&mut line)?);
            } else if let Some(block) = block {
                let ends = matches!(line.tokens[0], "jump" | "branch" | "return" | "unreachable");
                let inst = if ends { None } else { Some(body.declare(&mut line, block)?) };
                unread.push((line, block, inst));
                continue;
            } else {
                line.expect("slot")?;
                let (name, (size, align)) = (line.name()?.to_owned(), line.size_and_alignment()?);
                body.function.slots.push(SlotData { name, ..SlotData::unnamed(size, align) });
            }
            line.end()?;
        }
        for (mut line, block, inst) in unread {
            match inst {
                Some(inst) => body.function.values[inst].op = body.operation(&mut line)?,
                None => body.function.blocks[block].terminator = body.terminator(&mut line)?,
            }
            line.end()?;
        }
        Ok(body.function)
    }

    fn define(&mut self, line: &Line<'a>, name: &'a str, value: Value) -> Result<()> {
        self.values.insert(name, value).map_or(Ok(()), |_| Err(line.error(Problem::DefinedTwice("value"))))
    }

    fn label(&mut self, line: &mut Line<'a>) -> Result<Block> {
        let block = if self.blocks.is_empty() { Block::ENTRY } else { self.function.add_block() };
        if self.blocks.insert(line.name()?, block).is_some() {
            return Err(line.error(Problem::DefinedTwice("block")));
        }
        line.enclosed(|line| {
            let name = line.name()?;
            line.expect(":")?;
            let param = self.function.add_param(block, line.ty()?);
            self.define(line, name, param)
        })?;
        let data = &mut self.function.blocks[block];
        data.cold = line.eat("cold");
        if line.eat("unroll") {
            data.unroll = Unroll::Wanted;
        } else if line.eat("nounroll") {
            data.unroll = Unroll::Never;
        }
        line.expect(":").map(|()| block)
    }

    /// Reads up to the mnemonic, and places an instruction whose operation is still to come.
    fn declare(&mut self, line: &mut Line<'a>, block: Block) -> Result<Value> {
        let inst = self.function.add_value(Op::Fence, Type::VOID, Loc::NONE);
        self.function.blocks[block].insts.push(inst);
        if line.tokens.contains(&"=") {
            let name = line.name()?;
            if line.eat(":") {
                self.function.values[inst].ty = line.ty()?;
            }
            line.expect("=")?;
            self.define(line, name, inst)?;
        }
        Ok(inst)
    }

    fn operation(&mut self, line: &mut Line<'a>) -> Result<Op> {
        let name = line.name()?;
        let operands = line.list(|line| self.operand(line))?;
        mnemonic::operation(name, &operands).ok_or_else(|| line.error(Problem::NoSuchOperation))
    }

    fn terminator(&mut self, line: &mut Line<'a>) -> Result<Terminator> {
        Ok(match line.name()? {
            "jump" => Terminator::Jump(self.edge(line)?),
            "branch" => {
                let condition = self.operand(line)?;
                let mut edge = || line.expect(",").and_then(|()| self.edge(line));
                Terminator::Branch(condition, [edge()?, edge()?])
            }
            "return" => Terminator::Return(line.list(|line| self.operand(line))?),
            _ => Terminator::Unreachable,
        })
    }

    fn edge(&mut self, line: &mut Line<'a>) -> Result<Edge> {
        let target = line.take("a block", |name| self.blocks.get(name).copied())?;
        Ok(Edge { target, arguments: line.enclosed(|line| self.operand(line))? })
    }

    fn operand(&mut self, line: &mut Line<'a>) -> Result<Value> {
        let name = line.name()?;
        if !line.eat(":") {
            return self.values.get(name).copied().ok_or_else(|| line.error(Problem::Undefined(name.into())));
        }
        let ty = line.ty()?;
        if name == "undef" {
            return Ok(self.function.undef(ty));
        }
        let bits = constant(ty.scalar, name).ok_or_else(|| line.error(Problem::NotANumber(name.into())))?;
        Ok(self.function.constant(ty, bits))
    }
}

/// The bits of a decimal number of this type, or the bits themselves after `0x`.
pub fn constant(scalar: Scalar, text: &str) -> Option<u64> {
    let bits = match (text.strip_prefix("0x"), scalar) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Scalar::F32) => text.parse::<f32>().ok()?.to_bits().into(),
        (None, Scalar::F64) => text.parse::<f64>().ok()?.to_bits(),
        (None, _) => text.parse::<i128>().ok()? as u64,
    };
    Some(scalar.truncate(bits))
}
