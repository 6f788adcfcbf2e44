//! The format of program binaries, which `docs/binaries.md` describes.
//!
//! The stable part is written by hand, field by field, since every later release must read it.

use crate::unit::{Language, Unit};
use crate::{BUILD_ID, InvalidBinary, ProgramKind, SpecConstant, debug};
use gantry_ir::Module;
use std::sync::Arc;

const MAGIC: &[u8; 8] = b"\x7fGANTRY\n";
const FORMAT: u32 = 1;
/// A kind's or a language's code is its index here.
const KINDS: [ProgramKind; 3] = [ProgramKind::Object, ProgramKind::Library, ProgramKind::Executable];
const LANGUAGES: [Language; 2] = [Language::OpenClC, Language::Spirv];

const MALFORMED: InvalidBinary = InvalidBinary("the binary is malformed");

pub struct Contents<'a> {
    pub kind: ProgramKind,
    pub units: Vec<Arc<Unit>>,
    /// The serialised module, if this very build wrote it.
    pub fast_part: Option<&'a [u8]>,
}

struct Writer(Vec<u8>);

impl Writer {
    fn word(&mut self, word: u32) {
        self.0.extend(word.to_le_bytes());
    }

    fn long(&mut self, long: u64) {
        self.0.extend(long.to_le_bytes());
    }

    fn code<T: PartialEq>(&mut self, table: &[T], item: T) {
        self.word(table.iter().take_while(|&other| *other != item).count() as u32);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.long(bytes.len() as u64);
        self.0.extend(bytes);
    }
}

pub fn write(kind: ProgramKind, units: &[Arc<Unit>], module: Option<&Module>) -> Vec<u8> {
    let mut out = Writer(MAGIC.to_vec());
    out.word(FORMAT);
    out.code(&KINDS, kind);
    out.word(units.len() as u32);
    for unit in units {
        out.code(&LANGUAGES, unit.language);
        out.bytes(unit.options.as_bytes());
        out.bytes(&unit.code);
        out.word(unit.constants.len() as u32);
        for constant in &unit.constants {
            out.word(constant.id);
            out.long(constant.bits);
        }
    }
    out.bytes(BUILD_ID.as_bytes());
    let ir = module.filter(|_| !debug::is_forced()).and_then(|module| postcard::to_stdvec(module).ok());
    out.bytes(&ir.map(|ir| [&seal(&out.0, &ir)[..], &ir].concat()).unwrap_or_default());
    let checksum = blake3::hash(&out.0);
    out.0.extend(checksum.as_bytes());
    out.0
}

/// Ties the IR to all that precedes it. Nothing checks IR as it is loaded, so a binary that was edited, and its
/// checksum mended, is compiled again from its units.
fn seal(before: &[u8], ir: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::Hasher::new().update(before).update(ir).finalize().into()
}

struct Reader<'a>(&'a [u8]);

type Result<T> = std::result::Result<T, InvalidBinary>;

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or(MALFORMED)?;
        self.0 = rest;
        Ok(*first)
    }

    fn word(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn long(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn code<T: Copy>(&mut self, table: &[T]) -> Result<T> {
        table.get(self.word()? as usize).copied().ok_or(MALFORMED)
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = usize::try_from(self.long()?).map_err(|_| MALFORMED)?;
        self.0.split_off(..length).ok_or(MALFORMED)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }

    fn unit(&mut self) -> Result<Arc<Unit>> {
        Ok(Arc::new(Unit {
            language: self.code(&LANGUAGES)?,
            options: str::from_utf8(self.bytes()?).map_err(|_| MALFORMED)?.to_owned(),
            code: self.bytes()?.to_vec(),
            constants: self.list(|from| Ok(SpecConstant { id: from.word()?, bits: from.long()? }))?,
        }))
    }
}

pub fn read(bytes: &[u8]) -> Result<Contents<'_>> {
    if !bytes.starts_with(MAGIC) {
        return Err(InvalidBinary("the bytes are not a Gantry program binary"));
    }
    let intact =
        bytes.split_last_chunk().filter(|&(body, checksum)| blake3::hash(body).as_bytes() == checksum);
    let (body, _) =
        intact.ok_or(InvalidBinary("the binary is damaged or cut short: its checksum is wrong"))?;
    let mut from = Reader(body.get(MAGIC.len()..).ok_or(MALFORMED)?);
    if !(1..=FORMAT).contains(&from.word()?) {
        return Err(InvalidBinary("the binary has the format of a later release of Gantry"));
    }
    let (kind, units) = (from.code(&KINDS)?, from.list(Reader::unit)?);
    let is_own = from.bytes()? == BUILD_ID.as_bytes() && !debug::is_forced();
    let before = &body[..body.len() - from.0.len()];
    let sealed =
        from.bytes()?.split_first_chunk().filter(|&(stored, ir)| is_own && *stored == seal(before, ir));
    let contents = Contents { kind, units, fast_part: sealed.map(|(_, ir)| ir) };
    if from.0.is_empty() { Ok(contents) } else { Err(MALFORMED) }
}
