//! The kernel's parameters, and the memory behind them.

use super::Feature::*;
use super::addresses::{Array, Rows, Usage};
use super::{Generator, Parameter, join};
use crate::case::{Address, Argument, Buffer, Contents, Storage};
use crate::number::{Scalar, UINT};
use crate::types::Type;

/// `CL_DEVICE_MEM_BASE_ADDR_ALIGN`, in bytes.
const SUB_BUFFER_ALIGNMENT: u64 = 128;

impl Generator {
    pub fn parameter(&mut self, ty: &str, name: &str, argument: Argument) {
        let arguments = vec![argument; self.range.launches()];
        self.parameters.push(Parameter { name: name.into(), declaration: format!("{ty}{name}"), arguments });
    }

    /// Parameters that are equal to each other. Their value stays, or changes between launches.
    fn integers(&mut self, ty: &str, names: &[&str], values: &[i64]) {
        let (first, changes) = (self.dice.pick(values), self.dice.percent(35));
        let value = |_| Argument::Integer(if changes { self.dice.pick(values) } else { first });
        let arguments: Vec<Argument> = (0..self.range.launches()).map(value).collect();
        for name in names {
            let declaration = format!("{ty} {name}");
            self.parameters.push(Parameter {
                name: (*name).into(),
                declaration,
                arguments: arguments.clone(),
            });
        }
    }

    pub fn buffer(&mut self, name: &str, storage: Storage, element: &Type) -> &mut Buffer {
        let contents = Contents::Random(element.number().unwrap_or(UINT).scalar, self.buffers.len() as u64);
        let buffer = Buffer { storage, contents, alignment: element.alignment(), pointers: Vec::new() };
        self.buffers.entry(name.into()).or_insert(buffer)
    }

    pub fn plain_buffer(&mut self, space: &str, name: &str, element: &Type) -> &mut Buffer {
        self.parameter(
            &format!("{space} {}", element.declare("*")),
            name,
            Argument::Memory(Address(name.into(), 0)),
        );
        self.buffer(name, Storage::Object, element)
    }

    pub fn define_arguments(&mut self) {
        self.plain_buffer("global", "out", &UINT.into());
        self.plain_buffer("global const", "noise", &UINT.into());
        let items = self.range.items() as i64;
        self.integers("int", &["n"], &[0, 1, 2, 3, 7, 16, 31, 33, 64]);
        self.integers(
            "int",
            &["m"],
            &[0, items / 2, items - 1, items, items + 1, self.dice.below(items as u64) as i64],
        );
        self.integers("uint", &["d"], &[1, 2, 3, 5, 8, 16, 17, 64, 100]);
        if self.has(LargeBases) {
            self.plain_buffer("global const", "stamps", &Scalar::Long.times(1).into()).contents =
                Contents::Ramp(self.base);
            self.parameter("long ", "first", Argument::Integer(self.base));
            self.integers("long", &["early", "late"], &[self.base, self.base + 1000, 1 << 33, 7, -self.base]);
        }
        if self.has(Tables) {
            let index = self.dice.pick(&[Scalar::Int, Scalar::Int, Scalar::Uint, Scalar::Long]).times(1);
            self.plain_buffer("global const", "order", &index.into()).contents = Contents::Ramp(0);
        }
        if self.has(Atomics) {
            self.plain_buffer("global", "totals", &UINT.into());
            self.plain_buffer("global", "tallies", &UINT.into());
        }
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            self.define_input();
        }
        let writes =
            [Rows, RowLoops, Aliases, Punning, VectorAccesses].into_iter().any(|feature| self.has(feature));
        for _ in 0..if writes { self.dice.pick(&[1, 1, 2]) } else { 0 } {
            self.define_rows();
        }
        for _ in 0..self.count(Tables, &[0, 1, 1]) {
            self.define_table();
        }
        for _ in 0..self.count(ByValue, &[1, 2]) {
            let (name, ty) = (self.fresh("value"), self.element());
            self.buffer(&name, Storage::Value, &ty);
            self.parameter(
                &format!("{} ", ty.declare("")),
                &name,
                Argument::Memory(Address(name.clone(), 0)),
            );
            self.by_value.push((name, ty));
        }
        self.define_images();
        self.define_shared_arguments();
    }

    /// An index that puts the elements in use past, or across, 2^30, 2^31 or 2^32 bytes.
    fn origin(&self, element: &Type) -> i64 {
        if !self.sometimes(HugeBuffers, 60) {
            return 0;
        }
        let bytes = self.dice.pick(&[1 << 30, 1 << 31, 1 << 31, 5 << 29, 1 << 32, 1 << 32, 9 << 29]);
        bytes / element.size() as i64 - self.dice.pick(&[0, 0, 3, 20, 100])
    }

    fn define_input(&mut self) {
        let (name, element) = (self.fresh("in"), self.element());
        let mut array = Array { name, element, space: "global const", origin: 0, usage: Usage::Input };
        if self.sometimes(Tables, 40) {
            array.space = "constant";
            self.plain_buffer(array.space, &array.name, &array.element);
        } else {
            (array.space, array.origin) =
                (self.dice.pick(&["global const", "global"]), self.origin(&array.element));
            self.pass(&mut array);
        }
        self.arrays.push(array);
    }

    fn define_rows(&mut self) {
        let element = if self.dice.percent(20) { self.element() } else { self.number().into() };
        let mut rows = self.rows(&element, false);
        if self.sometimes(HugeBuffers, 30) {
            let pitch = self.dice.pick(&[5 << 29, 9 << 29]) / self.range.items() / element.size();
            (rows.start, rows.step) = (format!("(long)@ * {pitch}"), None);
        }
        let origin = if rows.start.starts_with("(long)") { 0 } else { self.origin(&element) };
        let mut array =
            Array { name: self.fresh("rows"), element, space: "global", origin, usage: Usage::Rows(rows) };
        if !self.has(Aliases) {
            self.pass(&mut array);
            return self.arrays.push(array);
        }
        // The twin names the same elements, or in some launches those of another buffer.
        let (twin, skipped) = (self.fresh("twin"), self.dice.pick(&[0, 0, 1, 3]) * SUB_BUFFER_ALIGNMENT);
        self.arrays.push(Array { name: twin.clone(), ..array.clone() });
        array.origin += skipped as i64;
        let buffer = self.plain_buffer("global", &array.name, &array.element);
        buffer.alignment = buffer.alignment.max(skipped.min(SUB_BUFFER_ALIGNMENT));
        self.plain_buffer("global", &twin, &array.element);
        let alias = Argument::Memory(Address(array.name.clone(), skipped * array.element.size()));
        for argument in self.parameters.last_mut().into_iter().flat_map(|twin| &mut twin.arguments) {
            if self.dice.percent(70) {
                *argument = alias.clone();
            }
        }
        self.arrays.push(array);
    }

    /// Gives the kernel a way to a global array: a buffer, an SVM pointer, or such a pointer within a struct.
    fn pass(&mut self, array: &mut Array) {
        if !self.sometimes(Svm, 75) {
            self.plain_buffer(array.space, &array.name, &array.element);
            return;
        }
        let storage = if array.origin == 0 && self.dice.percent(40) { Storage::Svm } else { Storage::System };
        self.buffer(&array.name, storage, &array.element);
        let skipped = self.dice.pick(&[0, 0, 5, array.origin]);
        let target = Address(array.name.clone(), skipped as u64 * array.element.size());
        if skipped != 0 && self.dice.percent(50) {
            array.origin = -skipped;
        }
        let pointer = format!("{} {}", array.space, array.element.declare("*"));
        if self.dice.percent(30) {
            return self.parameter(&pointer, &array.name, Argument::Memory(target));
        }
        let (ty, view) = (self.fresh("View"), self.fresh("view"));
        self.definitions += &format!("typedef struct {{ int tag; {pointer}data; }} {ty};\n");
        let storage = self.dice.pick(&[Storage::Value, Storage::Object, Storage::Object, Storage::Svm]);
        self.buffer(&view, storage, &Type::Void.pointer()).pointers = vec![(8, target.clone()), (24, target)];
        let declared =
            if storage == Storage::Value { format!("{ty} ") } else { format!("global const {ty} *") };
        self.parameter(&declared, &view, Argument::Memory(Address(view.clone(), 0)));
        array.name = match storage {
            Storage::Value => format!("{view}.data"),
            _ => any_of!(self; "{view}->data", "{view}[1].data", "{view}[gid & 1].data"),
        };
    }

    fn define_table(&mut self) {
        let (name, number, length) =
            (self.fresh("table"), self.number(), self.dice.pick(&[3, 8, 16, 17, 32, 64, 256]));
        let length = if number.width > 1 { length.min(8) } else { length };
        let values = join((0..length).map(|_| self.literal(number)), ", ");
        self.definitions += &format!("constant {number} {name}[{length}] = {{{values}}};\n");
        self.arrays.push(Array {
            name,
            element: number.into(),
            space: "constant",
            origin: 0,
            usage: Usage::Table(length),
        });
    }

    /// How the work-items of the range, or of a group, divide an array.
    pub fn rows(&self, element: &Type, in_group: bool) -> Rows {
        let longest = if in_group { 32 / element.size().min(16) } else { 512 / element.size().min(256) };
        let long = self.sometimes(RowLoops, 60).then(|| self.dice.pick(&[19, 40, 70]));
        let length = long
            .unwrap_or_else(|| self.dice.pick(&[1, 2, 2, 3, 4, 4, 4, 5, 6, 7, 8, 8, 12, 16]))
            .min(longest);
        let (start, step) = match self.dice.below(if in_group { 12 } else { 14 }) {
            0 | 1 => ("@".into(), Some("#")),
            2 => (format!("(# - 1 - @) * {length}"), None),
            3 => (format!("(@ + m) % # * {length}"), None),
            4 => (format!("@ * {} + 3", length + 1), None),
            5 => (format!("(@ ^ 1) * {length}"), None),
            12 => (format!("@ * ({length} + n)"), None),
            13 => ("(@ ^ n)".into(), Some("512")),
            _ => (format!("@ * {length}"), None),
        };
        Rows { start, step, length, in_group }
    }
}
