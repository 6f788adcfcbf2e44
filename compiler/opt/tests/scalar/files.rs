//! Runs each file in `tests/passes` through the one pass that its folder names, and compares the result with the
//! snapshot beside it. `INSTA_UPDATE=always` accepts a change.

use gantry_ir::{parse, verify};
use gantry_opt::{Specialisation, run_alone};
use std::path::{Path, PathBuf};

/// The kernel of every file.
const KERNEL: &str = r#"kernel "k" f0("a": global, "b": global, "n": i32)"#;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn each_pass_leaves_its_snapshot() {
    let specialisation =
        Specialisation { disjoint_buffers: true, small_buffers: true, ..Specialisation::default() };
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")) {
        let pass = folder.file_name().unwrap().to_str().unwrap();
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(&folder);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let _bound = settings.bind_to_scope();
        for file in entries(&folder).filter(|file| file.extension().unwrap() == "ir") {
            let module = parse::module(&format!("{KERNEL}\n{}", std::fs::read_to_string(&file).unwrap()));
            let module = module.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
            verify::module(&module).unwrap();
            let result = run_alone(pass, &module, &module.kernels[0], &specialisation).expect("no such pass");
            insta::assert_snapshot!(file.file_stem().unwrap().to_str().unwrap(), result.to_string());
        }
    }
}
