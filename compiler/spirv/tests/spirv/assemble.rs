//! An assembler for the tests. It reads `%id = Op operands`, with enumerants written as `Kind.Name`.

use std::collections::HashMap;
use std::sync::LazyLock;

static ENUMERANTS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    let mut all = HashMap::new();
    macro_rules! add {
        ($($prefix:literal $kind:ident)*) => {$(
            all.extend((0..6500).filter_map(|n| Some((format!("{}.{:?}", $prefix, spirv::$kind::from_u32(n)?), n))));
        )*};
    }
    add!("Op" Op "Class" StorageClass "Deco" Decoration "BuiltIn" BuiltIn "Cap" Capability "Mode" ExecutionMode
        "Std" OpenclStd100Op "Attr" FunctionParameterAttribute "Group" GroupOperation "Link" LinkageType);
    all
});

/// Strings hold no spaces, and a number with a point is a `float`.
pub fn assemble(text: &str) -> Vec<u8> {
    let (mut words, mut ids) = (vec![spirv::MAGIC_NUMBER, 0x0001_0400, 0, 0, 0], HashMap::new());
    for line in text.split(['\n', ';']).filter(|line| !line.trim().is_empty()) {
        let mut tokens: Vec<&str> = line.split_whitespace().collect();
        if tokens.get(1) == Some(&"=") {
            let id = tokens.drain(..2).next().unwrap();
            let is_untyped = tokens[0].starts_with("Type")
                || ["Label", "ExtInstImport", "String", "DecorationGroup"].contains(&tokens[0]);
            tokens.insert(if is_untyped { 1 } else { 2 }, id);
        }
        let start = words.len();
        words.push(ENUMERANTS[&format!("Op.{}", tokens[0])]);
        for &token in &tokens[1..] {
            let next_id = ids.len() as u32 + 1;
            match token.as_bytes()[0] {
                b'%' => words.push(*ids.entry(token).or_insert(next_id)),
                b'"' => {
                    let bytes = [token.trim_matches('"').as_bytes(), &[0; 4]].concat();
                    words.extend(bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)));
                }
                b'A'..=b'Z' => {
                    words.push(*ENUMERANTS.get(token).unwrap_or_else(|| panic!("unknown '{token}'")))
                }
                _ if token.contains('.') => words.push(token.parse::<f32>().unwrap().to_bits()),
                _ => words.push(token.parse::<i64>().unwrap() as u32),
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
