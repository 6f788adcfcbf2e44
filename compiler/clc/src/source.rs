//! Source files: decoding, line splicing, and the way back from a position to a line and column.

use crate::Location;
use crate::preprocess::MARKER;
use std::sync::{Arc, OnceLock};

/// A byte of spliced text. The files of a unit follow each other in one range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pos(pub u32);

/// Bytes that are not UTF-8 become this private-use code point plus their value, so literals keep them.
const RAW_BYTE_BASE: u32 = 0xF700;

/// The byte that a character stands for, if it was not UTF-8 in the source.
pub fn raw_byte(character: char) -> Option<u8> {
    u8::try_from((character as u32).checked_sub(RAW_BYTE_BASE)?).ok().filter(|byte| !byte.is_ascii())
}

/// What a `#line` directive says of the lines after it.
struct LineMark {
    from: Pos,
    name: Arc<str>,
    line_offset: i64,
}

pub struct File {
    pub name: Arc<str>,
    /// With `\n` for every line ending.
    pub text: Arc<str>,
    /// `text` without its backslash-newline pairs.
    pub spliced: Arc<str>,
    pub start: Pos,
    /// Where each line of `text` starts in `spliced`.
    line_starts: Vec<u32>,
    unspliced_line_starts: OnceLock<Vec<u32>>,
    marks: Vec<LineMark>,
}

#[derive(Clone, Copy)]
pub struct FilePosition {
    pub file: usize,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct SourceMap {
    pub files: Vec<File>,
    end: u32,
}

impl SourceMap {
    pub fn total_bytes(&self) -> usize {
        self.end as usize
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> usize {
        let mut text = decode(bytes);
        // Preprocessed text has been through this once, and what looks like a trigraph there was made by a macro.
        if text.contains("??") && !text.starts_with(MARKER) {
            text = replace_trigraphs(&text).into();
        }
        let (spliced, line_starts) = splice(&text);
        let start = Pos(self.end);
        self.end += spliced.len() as u32 + 1;
        let (unspliced_line_starts, marks) = Default::default();
        self.files.push(File {
            name: name.into(),
            text,
            spliced,
            start,
            line_starts,
            unspliced_line_starts,
            marks,
        });
        self.files.len() - 1
    }

    /// The physical place, whatever `#line` says.
    pub fn place(&self, pos: Pos) -> FilePosition {
        let index = self.files.partition_point(|file| file.start <= pos) - 1;
        let file = &self.files[index];
        let offset = pos.0 - file.start.0;
        let line = file.line_starts.partition_point(|&start| start <= offset);
        FilePosition { file: index, line: line as u32, column: offset - file.line_starts[line - 1] + 1 }
    }

    /// The rest of the file.
    pub fn text_from(&self, pos: Pos) -> &str {
        let file = &self.files[self.place(pos).file];
        file.spliced.get((pos.0 - file.start.0) as usize..).unwrap_or_default()
    }

    /// The positions on the same physical line.
    pub fn line_extent(&self, pos: Pos) -> std::ops::Range<u32> {
        let place = self.place(pos);
        let file = &self.files[place.file];
        let end =
            file.line_starts.get(place.line as usize).map_or(file.spliced.len() as u32 + 1, |&next| next);
        pos.0 + 1 - place.column..file.start.0 + end
    }

    /// The file name and line, as `#line` has set them.
    pub fn presumed(&self, pos: Pos) -> (&Arc<str>, u32) {
        let place = self.place(pos);
        let file = &self.files[place.file];
        match file.marks[..file.marks.partition_point(|mark| mark.from <= pos)].last() {
            Some(mark) => (&mark.name, (i64::from(place.line) + mark.line_offset) as u32),
            None => (&file.name, place.line),
        }
    }

    /// Gives the line after the one that ends at `line_end` a number, and perhaps a file name.
    pub fn mark_line(&mut self, line_end: Pos, line: u32, name: Option<&str>) {
        let name = name.map_or_else(|| self.presumed(line_end).0.clone(), Arc::from);
        let place = self.place(line_end);
        let marks = &mut self.files[place.file].marks;
        marks.truncate(marks.partition_point(|mark| mark.from < line_end));
        marks.push(LineMark {
            from: line_end,
            name,
            line_offset: i64::from(line) - i64::from(place.line) - 1,
        });
    }

    pub fn location(&self, pos: Pos) -> Location {
        let place = self.place(pos);
        let file = &self.files[place.file];
        let starts = file.unspliced_line_starts.get_or_init(|| {
            [0].into_iter().chain(file.text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect()
        });
        let end = starts.get(place.line as usize).map_or(file.text.len(), |&next| next as usize - 1);
        let (name, line) = self.presumed(pos);
        let text = &file.text[starts[place.line as usize - 1] as usize..end];
        let mut location = Location::new(name, line, place.column, text);
        location.excerpt = location.excerpt.chars().map(|c| raw_byte(c).map_or(c, char::from)).collect();
        location
    }
}

fn decode(bytes: &[u8]) -> Arc<str> {
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes).into(),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes).into(),
        _ => std::str::from_utf8(bytes)
            .map_or_else(|_| keep_raw_bytes(bytes).into(), std::borrow::Cow::Borrowed),
    };
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(&text);
    if text.contains('\r') {
        // A file that was converted to CRLF twice has two carriage returns on each line.
        return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into();
    }
    text.into()
}

fn replace_trigraphs(text: &str) -> String {
    let trigraphs = "=(/)'<!>-".chars().zip("#[\\]^{|}~".chars());
    trigraphs.fold(text.to_owned(), |text, (last, meaning)| {
        text.replace(&format!("??{last}"), &meaning.to_string())
    })
}

fn keep_raw_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().filter_map(|&byte| char::from_u32(RAW_BYTE_BASE + u32::from(byte))),
        );
    }
    text
}

/// As in clang, blanks between the backslash and the newline do not prevent a splice.
fn splice(text: &Arc<str>) -> (Arc<str>, Vec<u32>) {
    let mut line_starts = vec![0];
    let mut spliced = String::new();
    let mut copied = 0;
    for (newline, _) in text.match_indices('\n') {
        if let Some(kept) = text[copied..newline].trim_end_matches([' ', '\t']).strip_suffix('\\') {
            spliced.push_str(kept);
            copied = newline + 1;
        }
        line_starts.push((spliced.len() + newline + 1 - copied) as u32);
    }
    if copied == 0 {
        return (text.clone(), line_starts);
    }
    spliced.push_str(&text[copied..]);
    (spliced.into(), line_starts)
}
