//! Makes a finding smaller while the oracle accepts it and the driver fails in the same way.

use crate::case::Case;
use crate::finding::Finding;
use crate::generate::indent;
use crate::oracle;
use crate::setting::Setting;
use crate::trial::{Driver, Failure, Fault};
use std::cmp::Reverse;
use std::io;
use std::time::{Duration, Instant};

struct Shrinker<'a> {
    driver: &'a Driver,
    best: Finding,
    deadline: Instant,
}

pub fn shrink(driver: &Driver, finding: Finding, patience: Duration) -> io::Result<Finding> {
    let mut shrinker = Shrinker { driver, best: finding, deadline: Instant::now() + patience };
    while shrinker.simplify_setting()? | shrinker.simplify_launches()? | shrinker.cut_source()? {}
    shrinker.best.case.source = indent(&shrinker.best.case.source);
    Ok(shrinker.best)
}

/// The oracle ignores address spaces, so a cut can bring a build error. That must not pass for the first one.
fn are_alike(a: &Failure, b: &Failure) -> bool {
    let wording = |failure: &Failure| failure.detail.replace(|letter: char| letter.is_ascii_hexdigit(), "");
    a.fault == b.fault && (a.fault != Fault::Refused || wording(a) == wording(b))
}

impl Shrinker<'_> {
    fn adopt(&mut self, mut case: Case, setting: Setting) -> io::Result<bool> {
        if Instant::now() > self.deadline {
            return Ok(false);
        }
        let Ok(mut expectation) = oracle::expect(&case) else { return Ok(false) };
        let buffers = case.buffers.len();
        case.keep_only(&expectation.parameters);
        if case.buffers.len() < buffers {
            expectation = oracle::expect(&case).map_err(io::Error::other)?;
        }
        let failure = self
            .driver
            .trial(&case, &expectation, &setting)?
            .filter(|failure| are_alike(failure, &self.best.failure));
        Ok(failure.map(|failure| self.best = Finding { case, setting, failure }).is_some())
    }

    /// Adopts the first candidate that fails, again and again. Says whether any did.
    fn descend(&mut self, candidates: fn(&Finding) -> Vec<(Case, Setting)>) -> io::Result<bool> {
        for (case, setting) in candidates(&self.best) {
            if self.adopt(case, setting)? {
                return self.descend(candidates).map(|_| true);
            }
        }
        Ok(false)
    }

    fn simplify_setting(&mut self) -> io::Result<bool> {
        self.descend(|best| {
            best.setting.simpler().into_iter().map(|setting| (best.case.clone(), setting)).collect()
        })
    }

    fn simplify_launches(&mut self) -> io::Result<bool> {
        self.descend(|Finding { case, setting, .. }| {
            let mut candidates = Vec::new();
            for (index, launch) in case.launches.iter().enumerate() {
                let mut add = |change: &dyn Fn(&mut Case)| {
                    let mut case = case.clone();
                    change(&mut case);
                    candidates.push((case, setting.clone()));
                };
                if case.launches.len() > 1 {
                    add(&|case| drop(case.launches.remove(index)));
                }
                for axis in 0..launch.dimensions {
                    let size = launch.local.map_or(1, |local| local[axis]);
                    if launch.global[axis] > size {
                        add(&|case| {
                            case.launches[index].global[axis] = (launch.global[axis] / size / 2).max(1) * size
                        });
                    }
                    if launch.offset[axis] != 0 {
                        add(&|case| case.launches[index].offset[axis] = 0);
                    }
                }
            }
            candidates
        })
    }

    /// Tries deletions first, and within each kind the largest cuts first.
    fn cut_source(&mut self) -> io::Result<bool> {
        let (mut has_cut, mut tried) = (false, 0);
        'parse: while Instant::now() < self.deadline {
            let Finding { case, setting, .. } = self.best.clone();
            let mut edits = oracle::parse(&case.source).map_err(io::Error::other)?.1;
            edits.sort_by_key(|edit| {
                (!edit.replacement.is_empty(), Reverse(edit.span.len() - edit.replacement.len()))
            });
            for oracle::Edit { span, replacement } in edits.into_iter().skip(tried) {
                let mut shorter = case.clone();
                shorter.source.replace_range(span, replacement);
                if self.adopt(shorter, setting.clone())? {
                    has_cut = true;
                    continue 'parse;
                }
                tried += 1;
            }
            break;
        }
        Ok(has_cut)
    }
}
