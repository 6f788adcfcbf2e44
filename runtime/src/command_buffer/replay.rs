//! One run of a command buffer, as one command of its queue.
//!
//! Short stages run on whichever thread has come to them. Each other stage becomes one or more phases, which the
//! scheduler shares out like any command. The last thread to leave a phase posts the next while the others still spin.

use super::phase::Phase;
use super::stages::{Stage, stages};
use super::{Action, Step};
use crate::Result;
use crate::launch::RepeatedLaunch;
use crate::memory::Reach;
use crate::sync::Lock;
use crate::work::{Claims, HAND_OFF_NS, Plan, Work};
use std::collections::HashSet;
use std::iter::once;
use std::sync::Arc;

/// A shorter stage would not wake a second thread.
const SHORT_STAGE_NS: u64 = 2 * HAND_OFF_NS;
/// Short stages of up to this much in all run in the call that finds them ready, as they would if enqueued one by one.
const QUICK_REPLAY_NS: u64 = 20 * HAND_OFF_NS;

/// By step: the code that its latest run had.
pub(super) type Launches = Vec<Option<RepeatedLaunch>>;

/// The commands of an executable buffer, in the form that runs.
pub(super) struct Graph {
    /// Left by one replay for the next. It is empty while a replay has it.
    launches: Lock<Launches>,
    steps: Vec<Step>,
    stages: Vec<Stage>,
    reach: Reach,
}

impl Graph {
    pub fn new(steps: Vec<Step>, launches: Launches) -> Self {
        let reach: HashSet<_> = steps.iter().flat_map(Step::reach).collect();
        Self {
            launches: Lock::new(launches),
            stages: stages(&steps),
            reach: reach.into_iter().collect(),
            steps,
        }
    }

    pub fn take_launches(&self) -> Launches {
        std::mem::take(&mut self.launches.lock())
    }
}

/// The work of each step in one replay.
pub(super) struct Commands {
    launches: Launches,
    graph: Arc<Graph>,
}

impl Commands {
    pub fn launch(&self, step: usize) -> Option<&RepeatedLaunch> {
        self.launches[step].as_ref()
    }

    pub fn global_size(&self, step: usize) -> Option<[u64; 3]> {
        self.graph.steps[step].launch().map(|launch| launch.global_size())
    }

    /// The step's stage must have been readied.
    pub fn work(&self, step: usize) -> &dyn Work {
        match (&self.graph.steps[step].action, self.launch(step)) {
            (Action::Transfer(transfer), _) => &**transfer,
            (_, launch) => launch.expect("the stage has been readied").work(),
        }
    }

    pub fn finish(&mut self, step: usize) -> Result<()> {
        self.launches[step].as_mut().map_or(Ok(()), |launch| launch.work_mut().finish())
    }

    /// Gives each launch of a stage its code, and says whether all have some. That fails only unless it `may_compile`.
    fn ready(&mut self, stage: &Stage, may_compile: bool) -> Result<bool> {
        for strand in &stage.strands {
            for &step in &strand.steps {
                let (Some(captured), launch) = (self.graph.steps[step].launch(), &mut self.launches[step])
                else {
                    continue;
                };
                if !launch.as_mut().is_some_and(|launch| captured.renew(launch, strand.is_tiled)) {
                    if !may_compile {
                        return Ok(false);
                    }
                    *launch = Some(captured.prepare(strand.is_tiled)?);
                }
            }
        }
        Ok(true)
    }

    /// The time of a stage, if it is best run by one thread.
    fn short_ns(&self, stage: &Stage) -> Option<u64> {
        let (mut nanoseconds, mut is_serial) = (0u64, stage.strands.len() == 1);
        for &step in stage.strands.iter().flat_map(|strand| &strand.steps) {
            let plan = Some(self.work(step).plan()).filter(|plan| plan.is_bounded)?;
            nanoseconds = nanoseconds.saturating_add(plan.nanoseconds);
            is_serial &= plan.units <= 1;
        }
        (is_serial || nanoseconds < SHORT_STAGE_NS).then_some(nanoseconds)
    }

    fn run_here(&mut self, stage: &Stage) -> Result<()> {
        for &step in stage.strands.iter().flat_map(|strand| &strand.steps) {
            let work = self.work(step);
            if let units @ 1.. = work.plan().units {
                work.run(&mut once(0..units))?;
            }
            self.finish(step)?;
        }
        Ok(())
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if !self.launches.is_empty() {
            std::mem::swap(&mut *self.graph.launches.lock(), &mut self.launches);
        }
    }
}

enum Progress {
    Waiting,
    /// It has the launches of the replay before it.
    Begun,
    /// Every stage is ready and short, and together they take this long.
    Quick(u64),
    Sharing(Phase),
}

pub(super) struct Replay {
    commands: Commands,
    threads: usize,
    progress: Progress,
    /// The stage that is under way.
    stage: usize,
}

impl Replay {
    pub fn new(graph: Arc<Graph>, threads: usize) -> Self {
        Self {
            commands: Commands { launches: Vec::new(), graph },
            threads,
            progress: Progress::Waiting,
            stage: 0,
        }
    }

    /// Called when earlier replays have probably ended. It never compiles.
    pub fn take_launches(&mut self) {
        let (graph, commands) = (self.commands.graph.clone(), &mut self.commands);
        commands.launches = graph.take_launches();
        commands.launches.resize_with(graph.steps.len(), || None);
        let total_ns = graph.stages.iter().try_fold(0u64, |total, stage| {
            commands.ready(stage, false).ok().filter(|&is_ready| is_ready)?;
            Some(total.saturating_add(commands.short_ns(stage)?)).filter(|&total| total <= QUICK_REPLAY_NS)
        });
        self.progress = total_ns.map_or(Progress::Begun, Progress::Quick);
    }
}

impl Work for Replay {
    fn name(&self) -> &str {
        "command buffer"
    }

    fn reach(&self) -> Reach {
        self.commands.graph.reach.clone()
    }

    fn get_ready(&mut self) -> Result<()> {
        if matches!(self.progress, Progress::Waiting) {
            self.take_launches();
        }
        Ok(())
    }

    fn plan(&self) -> Plan {
        match &self.progress {
            Progress::Quick(total_ns) => {
                Plan { units: 0, nanoseconds: HAND_OFF_NS.min(*total_ns), is_bounded: true }
            }
            Progress::Sharing(phase) => phase.plan(),
            // One worker is called at once. It, or the thread that waits, goes on to the first stage.
            Progress::Waiting | Progress::Begun => Plan { nanoseconds: HAND_OFF_NS, ..Plan::UNKNOWN },
        }
    }

    fn run(&self, claims: Claims<'_>) -> Result<()> {
        if let Progress::Sharing(phase) = &self.progress { phase.run(&self.commands, claims) } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        match &self.progress {
            Progress::Quick(_) => {
                self.commands.graph.clone().stages.iter().try_for_each(|stage| self.commands.run_here(stage))
            }
            Progress::Sharing(phase) => phase.steps().try_for_each(|step| self.commands.finish(step)),
            Progress::Waiting | Progress::Begun => Ok(()),
        }
    }

    fn next_plan(&mut self) -> Result<Option<Plan>> {
        let graph = self.commands.graph.clone();
        let mut phase = match &self.progress {
            Progress::Quick(_) => return Ok(None),
            Progress::Sharing(ended) => {
                let next = ended.next(&self.commands, self.threads);
                self.stage += usize::from(next.is_none());
                next
            }
            Progress::Waiting | Progress::Begun => None,
        };
        while let (None, Some(stage)) = (&phase, graph.stages.get(self.stage)) {
            self.commands.ready(stage, true)?;
            if self.commands.short_ns(stage).is_some() {
                self.commands.run_here(stage)?;
                self.stage += 1;
            } else {
                phase = Some(Phase::first(stage, &self.commands, self.threads));
            }
        }
        let plan = phase.as_ref().map(Phase::plan);
        self.progress = phase.map_or(Progress::Begun, Progress::Sharing);
        Ok(plan)
    }
}
