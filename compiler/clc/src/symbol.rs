//! Interned spellings of identifiers and literals.

use crate::token::Keyword;
use std::hash::Hasher;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

struct Entry {
    start: u32,
    end: u32,
    hash: u32,
    keyword: Option<Keyword>,
}

/// An open-addressed table over one string, so that a new symbol allocates nothing of its own.
pub struct Symbols {
    text: String,
    entries: Vec<Entry>,
    /// Each holds a symbol's number plus one, or zero.
    buckets: Vec<u32>,
}

impl Symbols {
    pub fn new() -> Self {
        let mut symbols = Self {
            text: String::with_capacity(1024),
            entries: Vec::with_capacity(128),
            buckets: vec![0; 256],
        };
        symbols.intern("");
        symbols
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        let entry = &self.entries[symbol.0 as usize];
        &self.text[entry.start as usize..entry.end as usize]
    }

    pub fn keyword(&self, symbol: Symbol) -> Option<Keyword> {
        self.entries[symbol.0 as usize].keyword
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        let mut hasher = rustc_hash::FxHasher::default();
        hasher.write(text.as_bytes());
        let hash = hasher.finish() as u32;
        let mask = self.buckets.len() - 1;
        let mut bucket = hash as usize & mask;
        while let Some(number) = self.buckets[bucket].checked_sub(1) {
            if self.entries[number as usize].hash == hash && self.text(Symbol(number)) == text {
                return Symbol(number);
            }
            bucket = (bucket + 1) & mask;
        }
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.entries.push(Entry { start, end: self.text.len() as u32, hash, keyword: Keyword::of(text) });
        self.buckets[bucket] = self.entries.len() as u32;
        if self.entries.len() * 2 > self.buckets.len() {
            self.grow();
        }
        Symbol(self.entries.len() as u32 - 1)
    }

    fn grow(&mut self) {
        self.buckets = vec![0; self.buckets.len() * 4];
        let mask = self.buckets.len() - 1;
        for (entry, stored) in self.entries.iter().zip(1..) {
            let mut bucket = entry.hash as usize & mask;
            while self.buckets[bucket] != 0 {
                bucket = (bucket + 1) & mask;
            }
            self.buckets[bucket] = stored;
        }
    }
}

/// A value for each symbol, which starts as the default.
pub struct SymbolTable<T>(Vec<T>);

impl<T> Default for SymbolTable<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Default> SymbolTable<T> {
    pub fn entry(&mut self, symbol: Symbol) -> &mut T {
        let index = symbol.0 as usize;
        if index >= self.0.len() {
            self.0.resize_with(index + 32, T::default);
        }
        &mut self.0[index]
    }
}

/// Bindings of names in nested scopes.
pub struct Scopes<T> {
    /// The innermost binding of each name, and the depth of its scope.
    bindings: SymbolTable<Option<(T, usize)>>,
    hidden: Vec<(Symbol, Option<(T, usize)>)>,
    starts: Vec<usize>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { bindings: SymbolTable::default(), hidden: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    pub fn enter(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn leave(&mut self) {
        let start = self.starts.pop().unwrap_or(0);
        for (name, binding) in self.hidden.drain(start..).rev() {
            *self.bindings.entry(name) = binding;
        }
    }

    pub fn bind(&mut self, name: Symbol, value: T) {
        let outer = self.bindings.entry(name).replace((value, self.starts.len()));
        if !self.starts.is_empty() {
            self.hidden.push((name, outer));
        }
    }

    pub fn get(&mut self, name: Symbol) -> Option<T> {
        self.bindings.entry(name).map(|(value, _)| value)
    }

    pub fn get_innermost(&mut self, name: Symbol) -> Option<T> {
        self.bindings.entry(name).filter(|&(_, depth)| depth == self.starts.len()).map(|(value, _)| value)
    }
}
