//! Runs the `gantry` command as a user does.

mod benchmarks;
mod debugger;
mod profile;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const GANTRY: &str = env!("CARGO_BIN_EXE_gantry");

/// A folder of one test's own, in which commands run.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str, files: &[(&str, &str)]) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cli").join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in files {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
        Self(folder)
    }

    /// With the program `host`, and `k.cl`.
    fn with_host(name: &str, host: &str, source: &str) -> Self {
        let folder = Self::new(name, &[("host.c", host), ("k.cl", source)]);
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        assert!(
            compiler
                .args(["host.c", "-o", "host", "-lOpenCL"])
                .current_dir(&folder.0)
                .status()
                .unwrap()
                .success()
        );
        folder
    }

    /// Checks the exit code and that the output has each text, and gives the output.
    fn expect(&self, arguments: &[&str], code: i32, texts: &[&str]) -> String {
        let mut command = Command::new(GANTRY);
        command
            .args(arguments)
            .current_dir(&self.0)
            .env_remove("OCL_ICD_FILENAMES")
            .env_remove("GANTRY_LANES");
        command.env("OCL_ICD_VENDORS", self.0.join("etc/OpenCL/vendors")).env("XDG_CACHE_HOME", &self.0);
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments:?}:\n{text}");
        texts.iter().for_each(|expected| assert!(text.contains(expected), "no {expected:?} in:\n{text}"));
        text
    }
}

#[test]
fn doctor_follows_an_installation_through_its_life() {
    let folder = Folder::new("install", &[("etc/OpenCL/vendors/other.icd", "libother.so\n")]);
    folder.expect(&["doctor"], 1, &["does not find Gantry", "has no gantry.icd"]);
    folder.expect(&["install", "--prefix", "."], 0, &["libgantry.so", "OCL_ICD_VENDORS="]);
    folder.expect(&["doctor"], 0, &["The loader finds Gantry"]);
    fs::write(folder.0.join("lib/libgantry.so"), "damaged").unwrap();
    folder.expect(&["doctor"], 1, &["no working driver", "install Gantry again"]);
    folder.expect(&["uninstall", "--prefix", "."], 0, &["removed"]);
    folder.expect(&["uninstall", "--prefix", "."], 0, &["is not there"]);
    let left = |path| {
        folder.0.join(path).read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>()
    };
    assert_eq!((left("lib"), left("etc/OpenCL/vendors")), (vec![], vec!["other.icd".into()]));
}

#[test]
fn uninstall_leaves_a_copy_that_it_did_not_install() {
    let folder = Folder::new("foreign", &[("etc/OpenCL/vendors/gantry.icd", "/opt/libgantry.so\n")]);
    folder.expect(&["uninstall", "--prefix", "."], 2, &["it names /opt/libgantry.so"]);
    assert!(folder.0.join("etc/OpenCL/vendors/gantry.icd").exists());
}

#[test]
fn run_offers_gantry_alone_and_keeps_the_exit_code() {
    let folder = Folder::new("run", &[]);
    let report = folder.expect(&["run", "--", GANTRY, "doctor"], 0, &["The loader finds Gantry"]);
    assert_eq!(report.matches("platform ").count(), 1, "{report}");
    let script = "echo $GANTRY_SANITIZE $GANTRY_TRACE; exit 7";
    folder.expect(
        &["run", "--sanitize", "--trace", "t.json", "--", "sh", "-c", script],
        7,
        &["1 /", "run/t.json"],
    );
    folder.expect(&["run", "--", "./absent"], 127, &["cannot run ./absent"]);
}

#[test]
fn compile_takes_build_options_anywhere_and_writes_a_binary() {
    let source =
        "#include \"a.h\"\n#include <b.h>\nkernel void NAME(global int *out) { *out = A + B + C; }\n";
    let files = [("src/k.cl", source), ("src/a.h", "#define A 1"), ("my headers/b.h", "#define B 2")];
    let folder = Folder::new("compile", &files);
    let arguments =
        ["compile", "-DNAME=sum", "src/k.cl", "-I", "my headers", "-o", "k.bin", "-D", "C=' ' + 1"];
    assert_eq!(folder.expect(&arguments, 0, &[]), "");
    let saved = gantry_compiler::Program::from_binary(&fs::read(folder.0.join("k.bin")).unwrap()).unwrap();
    let built = gantry_compiler::build(gantry_compiler::Input::Binary(&saved), "").result.unwrap();
    assert_eq!(built.kernels()[0].name, "sum");
}

#[test]
fn compile_tells_errors_in_the_program_from_trouble() {
    let folder =
        Folder::new("errors", &[("k.cl", "int f(void);\nkernel void k(global int *out) { *out = f(); }\n")]);
    folder.expect(&["compile", "k.cl", "-o", "k.bin"], 1, &["k.cl:2:", "error:", "'f'"]);
    assert!(!folder.0.join("k.bin").exists());
    folder.expect(&["compile", "-c", "k.cl"], 0, &[]);
    folder.expect(&["compile", "-c", "k.cl", "-o", "./k.cl"], 2, &["it is the source"]);
    folder.expect(&["compile", "k.cl", "-nonsense"], 2, &["'-nonsense'"]);
    folder.expect(&["compile", "absent.cl"], 2, &["cannot read absent.cl"]);
    folder.expect(&["explain", "."], 2, &["cannot read ."]);
}

#[test]
fn explain_marks_each_access_and_gives_reasons() {
    let source = "\
kernel void sum(global const int *index, global const float *table, global float *out, local float *part) {
    int i = get_global_id(0), at = index[i];
    part[get_local_id(0)] = table[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (at > 9) out[i] = part[0] + at;
}
kernel void locked(global int *lock) {
    while (atomic_xchg(lock, 1)) {}
    atomic_xchg(lock, 0);
}
";
    let folder = Folder::new("explain", &[("k.cl", source)]);
    let report = folder.expect(
        &["explain", "k.cl"],
        0,
        &["lanes along dimension 0", "1 lane, because the loop at k.cl:8"],
    );
    let under = |line: u32| {
        report
            .split(&format!("{line:>5} | "))
            .nth(1)
            .unwrap()
            .lines()
            .skip(1)
            .take_while(|text| text.contains('^'))
            .collect::<String>()
    };
    for (line, finding) in
        [(2, "contiguous"), (3, "gathered"), (4, "barrier: keeps"), (5, "divergent"), (5, "uniform")]
    {
        assert!(under(line).contains(finding), "no {finding:?} under line {line} of:\n{report}");
    }
    for tier in ["cranelift", "wide"] {
        let code = if cfg!(target_arch = "x86_64") { "  ret" } else { "\n" };
        let arguments = [
            "explain",
            "k.cl",
            "--kernel",
            "sum",
            "--local",
            "64",
            "--tier",
            tier,
            "--ir",
            "--vector-ir",
            "--asm",
        ];
        folder.expect(&arguments, 0, &["groups of 64", "globalid.0", "gather.", code]);
    }
    folder.expect(&["explain", "k.cl", "--kernel", "other"], 2, &["has no kernel 'other'"]);
}

#[test]
fn a_slow_build_comes_from_the_cache_until_a_header_changes() {
    let body = "    out[1] = out[0] * SCALE + out[out[2]];\n".repeat(5000);
    let source =
        format!("#include \"scale.h\"\n#warning kept\nkernel void k(global int *out) {{\n{body}}}\n");
    let folder = Folder::new("cache", &[("k.cl", &source), ("scale.h", "#define SCALE 2")]);
    let compiles = || {
        let arguments = ["run", "env", "GANTRY_TIME=1", "GANTRY_CACHE_MB=100", GANTRY, "compile", "k.cl"];
        folder.expect(&arguments, 0, &["k.cl:2:", "kept"]).contains("  compile\n")
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    fs::write(folder.0.join("scale.h"), "#define SCALE 3").unwrap();
    assert_eq!([compiles(), compiles()], [true, false]);
}
