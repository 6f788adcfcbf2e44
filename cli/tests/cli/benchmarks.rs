//! What `explain` says of every benchmark kernel on AVX2. A kernel that loses its lanes, or gains a gather,
//! changes a snapshot. `INSTA_UPDATE=always` accepts the change.

use crate::Folder;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The text after a kernel file's `// NAME:`.
fn directive<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix(&format!("// {name}:"))).map(str::trim)
}

/// The lanes, any fall-back, and the lines of each finding. Sizes in bytes change too often to be kept.
fn digest(report: &str) -> String {
    let (heading, listing) = report.split_once("\n\n").unwrap_or((report, ""));
    let kept = heading.lines().skip(1).filter(|line| !line.contains("bytes of code"));
    let (mut findings, mut number) = (BTreeMap::<_, BTreeSet<u32>>::new(), 0);
    for (margin, text) in listing.lines().filter_map(|line| line.split_once(" | ")) {
        match margin.trim().parse() {
            Ok(parsed) => number = parsed,
            Err(_) => findings.entry(text.split(['^', ':']).nth(1).unwrap()).or_default().extend([number]),
        }
    }
    let findings = findings.iter().map(|(name, lines)| format!(" {name}: lines {lines:?}\n"));
    kept.map(|line| format!("{line}\n")).chain(findings).collect()
}

fn explain_all(set: &str) -> String {
    let (folder, kernels) =
        (Folder::new(set, &[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench").join(set));
    let paths: BTreeSet<_> = kernels.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let explain = |path: &std::path::PathBuf| {
        let (name, source) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(path).unwrap());
        std::fs::write(folder.0.join(name), &source).unwrap();
        let sizes = ["global", "local"].into_iter().filter_map(|size| {
            Some(format!(
                "--{size}={}",
                directive(&source, size)?.split_whitespace().collect::<Vec<_>>().join(",")
            ))
        });
        let sizes: Vec<_> = sizes.collect();
        let mut arguments = vec!["explain", "--cpu=avx2", name];
        arguments.extend(sizes.iter().map(String::as_str));
        arguments.extend(directive(&source, "options").unwrap_or_default().split_whitespace());
        format!("{name}\n{}", digest(&folder.expect(&arguments, 0, &[" lane"])))
    };
    paths.iter().map(explain).collect()
}

#[test]
fn kernels() {
    insta::assert_snapshot!(explain_all("kernels"));
}

#[test]
fn irregular() {
    insta::assert_snapshot!(explain_all("irregular"));
}

#[test]
fn more() {
    insta::assert_snapshot!(explain_all("more"));
}

#[test]
fn modern() {
    insta::assert_snapshot!(explain_all("modern"));
}
