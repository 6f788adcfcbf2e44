//! Runs a program on some input.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

/// The program must read all its input before it writes much.
pub fn pipe(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started
        .map_err(|error| io::Error::other(format!("cannot run {:?}: {error}", command.get_program())))?;
    let written = child.stdin.take().expect("the input is piped").write_all(input);
    let output = child.wait_with_output()?;
    written.map(|()| output)
}
