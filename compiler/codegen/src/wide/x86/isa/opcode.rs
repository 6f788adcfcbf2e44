//! The description of an opcode: its bytes, and what the passes over machine code need to know of it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Legacy,
    Vex,
    Evex,
    /// VEX, unless an operand needs EVEX.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    Mask,
    Vector,
}

/// Where the result is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    None,
    Reg,
    Vvvv,
    Rm,
    /// In all three, as in `vpxor x, x, x`, which reads nothing.
    All,
}

/// The size of the memory operand, which also scales EVEX's short displacements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Span {
    /// There is no memory form, or it means something else.
    None,
    Full,
    Half,
    Quarter,
    Bytes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Needed only for its result. It may overwrite the flags.
    None,
    /// Needed for its result, or by the next instructions that read flags.
    SetsFlags,
    ReadsFlags,
    Always,
}

/// Which sources may change places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symmetry {
    None,
    Commutative,
    Fused,
    Ternary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode {
    pub encoding: Encoding,
    /// None, `66`, `F3` or `F2`, as 0 to 3.
    pub prefix: u8,
    /// None, `0F`, `0F38` or `0F3A`, as 0 to 3.
    pub map: u8,
    pub byte: u8,
    /// What stands in the `reg` field in place of a register.
    pub digit: Option<u8>,
    /// A size of 8 sets W as well.
    pub vex_w: bool,
    pub evex_w: bool,
    pub lock: bool,
    pub writes: Field,
    pub class: Class,
    pub span: Span,
    /// The bytes of the result that each bit of a write mask governs, or 0 if none may be added.
    pub element: u8,
    pub effect: Effect,
    pub symmetry: Symmetry,
}

impl Opcode {
    pub(super) const fn vector(prefix: u8, map: u8, byte: u8) -> Self {
        Self {
            encoding: Encoding::Either,
            prefix,
            map,
            byte,
            digit: None,
            vex_w: false,
            evex_w: false,
            lock: false,
            writes: Field::Reg,
            class: Class::Vector,
            span: Span::Full,
            element: 0,
            effect: Effect::None,
            symmetry: Symmetry::None,
        }
    }

    pub(super) const fn legacy(prefix: u8, map: u8, byte: u8) -> Self {
        Self { encoding: Encoding::Legacy, ..Self::vector(prefix, map, byte).gives(Class::General) }
    }

    pub(super) const fn vex(self) -> Self {
        Self { encoding: Encoding::Vex, ..self }
    }

    pub(super) const fn evex(self) -> Self {
        Self { encoding: Encoding::Evex, ..self }
    }

    pub(super) const fn digit(self, digit: u8, writes: Field) -> Self {
        Self { digit: Some(digit), writes, ..self }
    }

    pub(super) const fn writes(self, writes: Field) -> Self {
        Self { writes, ..self }
    }

    pub(super) const fn gives(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub(super) const fn span(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub(super) const fn symmetry(self, symmetry: Symmetry) -> Self {
        Self { symmetry, ..self }
    }

    pub(super) const fn commutes(self) -> Self {
        self.symmetry(Symmetry::Commutative)
    }

    /// Works on lanes of 32 bits.
    pub(super) const fn dwords(self) -> Self {
        Self { element: 4, ..self }
    }

    /// Works on lanes of 64 bits, which only EVEX marks with W.
    pub(super) const fn qwords(self) -> Self {
        Self { element: 8, evex_w: true, ..self }
    }

    pub(super) const fn w(self) -> Self {
        Self { vex_w: true, evex_w: true, ..self }
    }

    pub(super) const fn plus(self, step: u8) -> Self {
        Self { byte: self.byte + step, ..self }
    }

    pub(super) const fn stores(self) -> Self {
        self.writes(Field::None).effect(Effect::Always)
    }

    pub(super) const fn only_sets_flags(self) -> Self {
        self.writes(Field::None).effect(Effect::SetsFlags)
    }

    pub const fn effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub const fn locked(self, lock: bool) -> Self {
        Self { lock, effect: Effect::Always, ..self }
    }

    /// Of `add`, `and`, `cmp` and their like: the form with a 32-bit constant.
    pub(super) const fn with_immediate(self) -> Self {
        let writes = if matches!(self.writes, Field::None) { Field::None } else { Field::Rm };
        Self { byte: 0x81, symmetry: Symmetry::None, ..self.digit(self.byte >> 3, writes) }
    }

    /// Of `add`, `and` and their like: the form that updates memory.
    pub const fn in_memory(self) -> Self {
        Self { byte: self.byte - 2, symmetry: Symmetry::None, ..self.stores() }
    }

    /// Of arithmetic on packed singles: the form for the given element size, packed or scalar.
    pub const fn float(self, element: u8, scalar: bool) -> Self {
        let double = element == 8;
        let mut opcode = Self { evex_w: double, element, ..self };
        if matches!(self.symmetry, Symmetry::Fused) {
            (opcode.vex_w, opcode.byte) = (double, self.byte + scalar as u8);
        } else if self.map == 3 {
            opcode.byte += double as u8 + 2 * scalar as u8;
        } else {
            opcode.prefix = double as u8 + 2 * scalar as u8;
        }
        if scalar {
            opcode.span = Span::Bytes(element);
        }
        opcode
    }

    /// Of a shift by a constant: the form that can read memory, which only EVEX has.
    pub const fn reading_memory(self) -> Self {
        self.evex().span(Span::Full)
    }

    /// Of a fused multiply-add: the form that negates the product or the addend.
    pub const fn negating(self, product: bool, addend: bool) -> Self {
        self.plus(4 * product as u8 + 2 * addend as u8)
    }

    pub const fn takes_memory(self) -> bool {
        !matches!(self.span, Span::None)
    }
}
