//! A case with the setting under which it fails. Its file is the source, after comments that hold the rest.

use crate::case::Case;
use crate::setting::Setting;
use crate::trial::Failure;
use serde::de::DeserializeOwned;
use std::{fmt, io};

#[derive(Clone)]
pub struct Finding {
    pub case: Case,
    pub setting: Setting,
    pub failure: Failure,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (setting, case) = (serde_json::to_string(&self.setting), serde_json::to_string(&self.case));
        let (setting, case) = (setting.map_err(|_| fmt::Error)?, case.map_err(|_| fmt::Error)?);
        write!(formatter, "// {}\n// setting: {setting}\n// case: {case}\n{}", self.failure, self.case.source)
    }
}

fn field<T: DeserializeOwned>(text: &str, prefix: &str) -> io::Result<T> {
    let line = text.lines().find_map(|line| line.strip_prefix(prefix));
    Ok(serde_json::from_str(
        line.ok_or_else(|| io::Error::other(format!("no line starts with `{prefix}`")))?,
    )?)
}

pub fn parse(text: &str) -> io::Result<(Case, Setting)> {
    let source = Vec::from_iter(text.lines().filter(|line| !line.starts_with("//"))).join("\n") + "\n";
    Ok((Case { source, ..field(text, "// case:")? }, field(text, "// setting:")?))
}
