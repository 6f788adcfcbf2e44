//! The table of lines.

use crate::{ENCODING, Subject, without_nulls};
use gantry_codegen::map::FunctionMap;
use gantry_ir::Position;
use gimli::write::{FileId, LineProgram, LineString};
use std::path::Path;

fn name_of(path: &Path) -> Vec<u8> {
    let name = without_nulls(path.as_os_str().as_encoded_bytes());
    if name.is_empty() { b"?".to_vec() } else { name }
}

/// The file of the kernel's first line.
pub fn unit_name(subject: Subject<'_>) -> Vec<u8> {
    let first = subject.functions.first().and_then(|kernel| opening(subject, kernel));
    name_of(
        first
            .and_then(|position| subject.paths.get(position.file as usize))
            .map_or(Path::new(""), |path| path),
    )
}

/// Where a function is declared, if that is known, or else its first position that is not in an inlined call.
pub fn opening(subject: Subject<'_>, function: &FunctionMap) -> Option<Position> {
    let inlining = &subject.tables.inlining;
    let outermost = |loc| {
        std::iter::successors(Some(loc), |&loc| Some(inlining.calls[inlining.resolve(loc).1?].site)).last()
    };
    let first = function.lines.iter().filter_map(|&(_, loc)| outermost(loc)).min()?;
    let debug = &subject.sources.debug;
    subject.position(debug.scopes_around(first).last().map_or(first, |scope| debug.scopes[scope].start))
}

/// Also gives the id of each of the sources' files.
pub fn program(subject: Subject<'_>) -> (LineProgram, Vec<FileId>) {
    let (folder, name) = (LineString::String(b".".to_vec()), LineString::String(unit_name(subject)));
    let mut program = LineProgram::new(ENCODING, gimli::LineEncoding::default(), folder, None, name, None);
    let folder = program.default_directory();
    let files: Vec<FileId> = subject
        .paths
        .iter()
        .map(|path| program.add_file(LineString::String(name_of(path)), folder, None))
        .collect();

    for function in subject.functions {
        let Some(opening) = opening(subject, function) else { continue };
        let lines = function.lines.iter().filter_map(|&(offset, loc)| Some((offset, subject.position(loc)?)));
        // A breakpoint on the function goes after the code that has its own position, which stores the arguments.
        let body = lines.skip_while(|&(_, position)| position == opening);
        program.begin_sequence(Some(subject.at(function.code.start)));
        for (index, (offset, position)) in
            std::iter::once((function.code.start, opening)).chain(body).enumerate()
        {
            let row = program.row();
            row.address_offset = (offset - function.code.start).into();
            (row.file, row.line, row.column) =
                (files[position.file as usize], position.line.into(), position.column.into());
            row.prologue_end = index == 1;
            program.generate_row();
        }
        program.end_sequence(function.code.len() as u64);
    }
    (program, files)
}
