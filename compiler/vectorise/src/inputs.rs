//! What the code for one bundle is told by the loops around it.

use super::{Plan, parameters};
use gantry_ir::{Access, BinOp, Builder, Function, Kernel, LaunchHeader, ParamKind, Space, Type, Value};
use rustc_hash::FxHashMap;
use std::mem::offset_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Launch,
    Arena,
    /// The word at this offset in the launch header.
    Header(usize),
    /// A parameter of the kernel's function.
    Argument(usize),
    /// The size of the buffer that this parameter of the kernel points to, as [`Kernel::size_offsets`] describes it.
    BufferSize(usize),
    Tile(u8),
    /// How far into the range the tile starts.
    TileStart(u8),
    Extent(u8),
    /// These two alone differ between the bundles of a tile.
    Frame,
    /// Where lane 0 is in the tile. In the linear layout, dimension 0 counts all work-items.
    Position(u8),
}

impl Input {
    pub fn is_per_bundle(self) -> bool {
        matches!(self, Self::Frame | Self::Position(_))
    }

    /// One dimension of an array in the launch header.
    pub fn header(array: usize, dimension: u8) -> Self {
        Self::Header(array + 8 * usize::from(dimension))
    }
}

/// The code for one bundle. Its parameters are its inputs.
pub struct Bundle {
    pub function: Function,
    pub inputs: Vec<Input>,
}

/// Computes, once each, the inputs that a whole tile shares. It must be used in the entry block.
pub struct TileInputs<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    arguments: Vec<(ParamKind, u32)>,
    known: FxHashMap<Input, Value>,
}

impl<'a> TileInputs<'a> {
    pub const SIGNATURE: [Type; 5] = [Type::PTR, Type::PTR, Type::I64, Type::I64, Type::I64];

    pub fn new(entry: &Function, kernel: &'a Kernel, plan: &'a Plan) -> Self {
        let given = [Input::Launch, Input::Arena, Input::Tile(0), Input::Tile(1), Input::Tile(2)];
        let known = given.into_iter().zip(entry.params().iter().copied()).collect();
        let arguments =
            parameters::flattened(kernel).iter().map(|&(param, offset)| (param.kind, offset)).collect();
        Self { kernel, plan, arguments, known }
    }

    pub fn get(&mut self, builder: &mut Builder, input: Input) -> Value {
        if let Some(&value) = self.known.get(&input) {
            return value;
        }
        let value = match input {
            Input::Header(offset) => header_word(builder, self.known[&Input::Launch], offset, Type::I64),
            Input::Argument(index) => self.argument(builder, index),
            Input::BufferSize(index) => {
                let address =
                    self.in_argument_block(builder, self.kernel.size_offsets()[index].unwrap_or_default());
                builder.load(Type::I32, address, Access::plain(Space::Constant, 1))
            }
            Input::TileStart(dimension) => {
                let size = self.tile_size(builder, dimension);
                builder.binary(BinOp::Mul, self.known[&Input::Tile(dimension)], size)
            }
            Input::Extent(dimension) if self.plan.extents[usize::from(dimension)].is_some() => {
                self.tile_size(builder, dimension)
            }
            Input::Extent(dimension) => {
                let size = self.tile_size(builder, dimension);
                let start = self.get(builder, Input::TileStart(dimension));
                let end = self.get(builder, Input::header(offset_of!(LaunchHeader, global_size), dimension));
                let left = builder.binary(BinOp::Sub, end, start);
                builder.binary(BinOp::UMin, size, left)
            }
            _ => unreachable!("{input:?} of {} is not computed", self.kernel.name),
        };
        self.known.insert(input, value);
        value
    }

    fn tile_size(&mut self, builder: &mut Builder, dimension: u8) -> Value {
        match self.plan.extents[usize::from(dimension)] {
            Some(size) => builder.constant(Type::I64, size.into()),
            None => self.get(builder, Input::header(offset_of!(LaunchHeader, tile_size), dimension)),
        }
    }

    fn in_argument_block(&mut self, builder: &mut Builder, offset: u32) -> Value {
        let block =
            header_word(builder, self.known[&Input::Launch], offset_of!(LaunchHeader, arguments), Type::PTR);
        builder.offset(block, offset.into())
    }

    fn argument(&mut self, builder: &mut Builder, index: usize) -> Value {
        let (kind, offset) = self.arguments[index];
        let address = self.in_argument_block(builder, offset);
        let mut load = |ty: Type| builder.load(ty, address, Access::plain(Space::Constant, 1));
        match kind {
            ParamKind::Number { scalar, .. } => load(scalar.into()),
            ParamKind::Aggregate => address,
            ParamKind::Pointer(Space::Local) => {
                let offset = load(Type::I64);
                builder.binary(BinOp::PtrAdd, self.known[&Input::Arena], offset)
            }
            ParamKind::Pointer(_) => load(Type::PTR),
            ParamKind::Image(..) => load(Type::I64),
            ParamKind::Sampler => load(Type::I32),
        }
    }
}

pub fn header_word(builder: &mut Builder, launch: Value, offset: usize, ty: Type) -> Value {
    let address = builder.offset(launch, offset as i64);
    builder.load(ty, address, Access::plain(Space::Constant, 8))
}
