//! Finding and reading headers.

use super::Preprocessor;
use crate::limits;
use crate::report::Result;
use crate::source::Pos;
use crate::token::Token;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum HeaderOrigin {
    Embedded(usize),
    /// The canonical path, so that all spellings of a file are one file.
    Disk(PathBuf),
}

#[derive(Default)]
pub struct Headers {
    loaded: FxHashMap<HeaderOrigin, usize>,
    /// Files that said `#pragma once`.
    pub once: FxHashSet<usize>,
    pub read: Vec<PathBuf>,
    inclusions: usize,
}

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, pos: Pos, skips_own_folder: bool) -> Result<()> {
        let written = match self.file.lexer.header_name() {
            Some(name) => {
                let name = name.to_owned();
                self.file.lexer.skip_line();
                name
            }
            None => {
                let tokens = self.rest_of_line();
                self.computed_header_name(tokens, pos)?
            }
        };
        self.headers.inclusions += 1;
        if self.includers.len() >= limits::INCLUDE_DEPTH {
            let message = format!("includes nest deeper than the limit of {}", limits::INCLUDE_DEPTH);
            return Err(self.reporter.error_with_help(pos, message, "a header may be including itself"));
        }
        if self.headers.inclusions > limits::INCLUDES {
            return Err(self
                .reporter
                .error(pos, format!("includes exceed the limit of {}", limits::INCLUDES)));
        }
        let Some((origin, path)) = self.find_header(&written, skips_own_folder) else {
            let message = format!("cannot find the header {written}");
            return Err(self.reporter.error_with_help(
                pos,
                message,
                "name its folder with the build option -I",
            ));
        };
        let index = match self.headers.loaded.get(&origin) {
            Some(&index) => index,
            None => self.load(origin, &path, pos)?,
        };
        if !self.headers.once.contains(&index) {
            self.spend(self.sources.files[index].spliced.len() / 4, pos)?;
            self.open_file(index);
        }
        Ok(())
    }

    /// The name with its delimiters. It may have none, since `-D FILE="a.h"` loses its quotes.
    pub(super) fn computed_header_name(&mut self, tokens: Vec<Token>, pos: Pos) -> Result<String> {
        let tokens = self.expand_alone(tokens, pos)?;
        let name = self.spell(&tokens, false)?;
        if name.starts_with('"') && name.ends_with('"') && name.len() > 1
            || name.starts_with('<') && name.ends_with('>')
        {
            Ok(name)
        } else if name.contains('.') && !name.contains(['"', '<']) {
            Ok(format!("\"{name}\""))
        } else {
            Err(self.reporter.error(pos, "expected a header name, as \"name\" or <name>"))
        }
    }

    /// Looks among the embedded headers, beside the including file, in the `-I` folders, and last in the
    /// working directory. The including file's own folder comes last for `<name>`.
    pub(super) fn find_header(
        &self,
        written: &str,
        skips_own_folder: bool,
    ) -> Option<(HeaderOrigin, PathBuf)> {
        let name = PathBuf::from(written[1..written.len() - 1].replace('\\', "/"));
        let includer = Path::new(&*self.sources.files[self.file.index].name);
        let beside = includer.parent().filter(|folder| *folder != "").map(|folder| folder.join(&name));
        for wanted in beside.iter().chain([&name]).filter(|_| !skips_own_folder) {
            let is_wanted = |header: &crate::Header| simplified(Path::new(header.name)) == simplified(wanted);
            if let Some(index) = self.input.headers.iter().position(is_wanted) {
                return Some((HeaderOrigin::Embedded(index), self.input.headers[index].name.into()));
            }
        }
        let folders = &self.input.options.include_folders;
        let own = folders.iter().position(|folder| skips_own_folder && folder.join(&name) == includer);
        let in_folders = folders[own.map_or(0, |own| own + 1)..].iter().map(|folder| folder.join(&name));
        let beside = beside.filter(|_| !skips_own_folder);
        let (first, last) = if written.starts_with('"') { (beside, None) } else { (None, beside) };
        let path = first
            .into_iter()
            .chain(in_folders)
            .chain([name.clone()])
            .chain(last)
            .find(|path| path.is_file())?;
        Some((HeaderOrigin::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())), path))
    }

    fn load(&mut self, origin: HeaderOrigin, path: &Path, pos: Pos) -> Result<usize> {
        let mut from_disk = Vec::new();
        let bytes = match &origin {
            HeaderOrigin::Embedded(index) => self.input.headers[*index].source,
            HeaderOrigin::Disk(canonical) => {
                let read = |file: std::fs::File| {
                    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut from_disk)
                };
                if let Err(error) = std::fs::File::open(canonical).and_then(read) {
                    return Err(self
                        .reporter
                        .error(pos, format!("cannot read '{}': {error}", path.display())));
                }
                self.headers.read.push(canonical.clone());
                &from_disk
            }
        };
        if bytes.len() > limits::FILE_BYTES || self.sources.total_bytes() + bytes.len() > limits::SOURCE_BYTES
        {
            return Err(self
                .reporter
                .error(pos, format!("'{}' exceeds the limit on the size of sources", path.display())));
        }
        let index = self.sources.add(&path.to_string_lossy(), bytes);
        self.headers.loaded.insert(origin, index);
        Ok(index)
    }
}

/// The components of a path, without `.` and with `..` resolved.
fn simplified(path: &Path) -> Vec<Component<'_>> {
    let mut components = Vec::new();
    for component in path.components().filter(|&component| component != Component::CurDir) {
        let climbs =
            |last: &mut Component| component == Component::ParentDir && matches!(last, Component::Normal(_));
        if components.pop_if(climbs).is_none() {
            components.push(component);
        }
    }
    components
}
