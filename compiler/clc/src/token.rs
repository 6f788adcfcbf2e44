//! Tokens, their spellings, and the pragmas that travel beside them.

use crate::source::Pos;
use crate::symbol::{Symbol, Symbols};
use gantry_ir::{ImageAccess, Space, Unroll};

macro_rules! punctuators {
    ($($name:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Punct { $($name),* }

        impl Punct {
            pub fn text(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }
        }
    };
}

punctuators! {
    LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" Paste "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Pipe "|" Caret "^" Tilde "~" Bang "!"
    ShiftLeft "<<" ShiftRight ">>" AndAnd "&&" OrOr "||" PlusPlus "++" MinusMinus "--"
    Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" Equal "==" NotEqual "!="
    Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
    AmpAssign "&=" PipeAssign "|=" CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>="
}

/// The words of which a basic type is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeWord {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`.
    Automatic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Type(TypeWord),
    Storage(Storage),
    Space(Space),
    Access(ImageAccess),
    Const,
    Volatile,
    Restrict,
    Inline,
    Noreturn,
    Kernel,
    Struct,
    Union,
    Enum,
    Typeof,
    TypeofUnqualified,
    AutoType,
    Atomic,
    Alignas,
    Attribute,
    Extension,
    StaticAssert,
    Asm,
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Continue,
    Break,
    Return,
    Sizeof,
    Alignof,
    VecStep,
    VectorElements,
    Generic,
    Offsetof,
    TypesCompatible,
    AsType,
    BitCast,
    ConvertVector,
    Label,
}

impl Keyword {
    pub fn of(text: &str) -> Option<Self> {
        Some(match text {
            "void" => Self::Type(TypeWord::Void),
            "bool" | "_Bool" => Self::Type(TypeWord::Bool),
            "char" => Self::Type(TypeWord::Char),
            "short" => Self::Type(TypeWord::Short),
            "int" => Self::Type(TypeWord::Int),
            "long" => Self::Type(TypeWord::Long),
            "__int128" => Self::Type(TypeWord::Int128),
            "half" | "_Float16" | "__fp16" => Self::Type(TypeWord::Half),
            "float" => Self::Type(TypeWord::Float),
            "double" => Self::Type(TypeWord::Double),
            "signed" | "__signed" | "__signed__" => Self::Type(TypeWord::Signed),
            "unsigned" => Self::Type(TypeWord::Unsigned),
            "typedef" => Self::Storage(Storage::Typedef),
            "extern" => Self::Storage(Storage::Extern),
            "static" => Self::Storage(Storage::Static),
            "auto" | "register" => Self::Storage(Storage::Automatic),
            "global" | "__global" => Self::Space(Space::Global),
            "local" | "__local" => Self::Space(Space::Local),
            "constant" | "__constant" => Self::Space(Space::Constant),
            "private" | "__private" => Self::Space(Space::Private),
            "generic" | "__generic" => Self::Space(Space::Generic),
            "read_only" | "__read_only" => Self::Access(ImageAccess::ReadOnly),
            "write_only" | "__write_only" => Self::Access(ImageAccess::WriteOnly),
            "read_write" | "__read_write" => Self::Access(ImageAccess::ReadWrite),
            "const" | "__const" | "__const__" => Self::Const,
            "volatile" | "__volatile" | "__volatile__" => Self::Volatile,
            "restrict" | "__restrict" | "__restrict__" => Self::Restrict,
            "inline" | "__inline" | "__inline__" => Self::Inline,
            "_Noreturn" => Self::Noreturn,
            "kernel" | "__kernel" => Self::Kernel,
            "struct" => Self::Struct,
            "union" => Self::Union,
            "enum" => Self::Enum,
            "__typeof" | "__typeof__" => Self::Typeof,
            "__typeof_unqual" | "__typeof_unqual__" => Self::TypeofUnqualified,
            "__auto_type" => Self::AutoType,
            "_Atomic" => Self::Atomic,
            "_Alignas" => Self::Alignas,
            "__attribute__" | "__attribute" => Self::Attribute,
            "__extension__" => Self::Extension,
            "_Static_assert" => Self::StaticAssert,
            "__asm" | "__asm__" => Self::Asm,
            "if" => Self::If,
            "else" => Self::Else,
            "switch" => Self::Switch,
            "case" => Self::Case,
            "default" => Self::Default,
            "while" => Self::While,
            "do" => Self::Do,
            "for" => Self::For,
            "goto" => Self::Goto,
            "continue" => Self::Continue,
            "break" => Self::Break,
            "return" => Self::Return,
            "sizeof" => Self::Sizeof,
            "_Alignof" | "__alignof" | "__alignof__" => Self::Alignof,
            "vec_step" => Self::VecStep,
            "__builtin_vectorelements" => Self::VectorElements,
            "_Generic" => Self::Generic,
            "__builtin_offsetof" => Self::Offsetof,
            "__builtin_types_compatible_p" => Self::TypesCompatible,
            "__builtin_astype" => Self::AsType,
            "__builtin_bit_cast" => Self::BitCast,
            "__label__" => Self::Label,
            "__builtin_convertvector" => Self::ConvertVector,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    /// Only after preprocessing.
    Keyword(Keyword),
    Number,
    Character,
    String,
    Punct(Punct),
    /// A character that starts no token, such as an unmatched quote.
    Stray,
    /// In a macro's body. The token's symbol holds the parameter's index.
    Parameter,
    /// Of the unit, of a directive's line, or of a list that is expanded by itself.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub follows_space: bool,
    /// It named a macro within that macro's own expansion, so it is never expanded.
    pub is_painted: bool,
    /// The spelling of all but punctuators.
    pub symbol: Symbol,
    pub pos: Pos,
}

impl Token {
    pub fn new(kind: Kind, symbol: Symbol, pos: Pos) -> Self {
        Self { kind, follows_space: false, is_painted: false, symbol, pos }
    }

    pub fn is(&self, punct: Punct) -> bool {
        self.kind == Kind::Punct(punct)
    }

    pub fn text<'a>(&self, symbols: &'a Symbols) -> &'a str {
        match self.kind {
            Kind::Punct(punct) => punct.text(),
            _ => symbols.text(self.symbol),
        }
    }
}

/// A pragma that matters after preprocessing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    Contract(bool),
    /// The greatest alignment of members from here on.
    Pack(Option<u32>),
    Unroll(Unroll),
}
