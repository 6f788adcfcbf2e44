//! Building, compiling and linking, in the call or in the background.

use super::runs::{BUILD, BuildKind, COMPILE, LINK, Runs};
use super::{Binary, Build, BuildStatus, Program, ProgramOrigin, ProgramState};
use crate::{Device, Error, Result, host, refuse, require};
use gantry_compiler::{self as compiler, Header, Input, Outcome};
use gantry_jit::Task;
use gantry_jit::cache::Cache;
use std::sync::{Arc, MutexGuard};

/// Hears that a step has ended, and of its failure. A step that has one runs in the background.
pub type Notify = Arc<dyn Fn(Option<&Error>) + Send + Sync>;

impl Program {
    /// An empty list means all of the program's devices.
    pub fn build(&self, devices: &[Arc<Device>], options: &[u8], notify: Option<Notify>) -> Result<()> {
        let runs = self.plan(devices)?;
        require!(
            !matches!(*self.origin, ProgramOrigin::Link),
            InvalidOperation,
            "program came from clLinkProgram, so it has no source or binary"
        );
        let (origin, constants) = (self.origin.clone(), self.state.lock().constants.clone());
        let cache = Cache::of_user();
        self.run(&BUILD, runs, options, notify, move |loaded, options| {
            let input = origin.source(&constants).unwrap_or_else(|| Input::Binary(&loaded[0].program));
            compiler::build_cached(input, options, cache.as_ref().map(Cache::for_units))
        })
    }

    /// Each header is a name and a program that holds its text.
    pub fn compile(
        &self,
        devices: &[Arc<Device>],
        options: &[u8],
        headers: &[(String, Arc<Self>)],
        notify: Option<Notify>,
    ) -> Result<()> {
        let runs = self.plan(devices)?;
        require!(self.origin.source(&[]).is_some(), InvalidOperation, "program has neither source nor IL");
        let mut texts = Vec::new();
        for (name, header) in headers {
            let ProgramOrigin::Source(text) = &*header.origin else {
                refuse!(InvalidOperation, "the header '{name}' was not created from source");
            };
            texts.push((name.clone(), text.clone()));
        }
        let (origin, constants) = (self.origin.clone(), self.state.lock().constants.clone());
        let cache = Cache::of_user();
        self.run(&COMPILE, runs, options, notify, move |_, options| {
            let input = origin.source(&constants).expect("the program has source or IL");
            let headers: Vec<_> = texts.iter().map(|(name, text)| Header { name, text }).collect();
            compiler::compile_cached(input, options, &headers, cache.as_ref().map(Cache::for_units))
        })
    }

    /// Links for each device for which the inputs have been compiled.
    pub fn link(&self, inputs: &[Arc<Self>], options: &[u8], notify: Option<Notify>) -> Result<()> {
        let mut runs = Runs::default();
        for device in &self.devices {
            let is_busy =
                inputs.iter().any(|input| input.latest_build(device).status == BuildStatus::InProgress);
            require!(!is_busy, InvalidOperation, "one of input_programs is still being built");
            let linkable = |input: &Arc<Self>| input.binary(device).filter(|part| !part.is_executable());
            let parts: Vec<_> = inputs.iter().map(linkable).collect();
            match parts.iter().position(Option::is_none) {
                None => runs.add(device, parts.into_iter().flatten().collect()),
                Some(_) if parts.iter().all(Option::is_none) => {}
                Some(index) => refuse!(
                    InvalidOperation,
                    "input program {index} is neither a compiled object nor a library for one of the devices"
                ),
            }
        }
        require!(
            runs.devices().next().is_some(),
            InvalidOperation,
            "no input program is a compiled object or a library"
        );
        self.run(&LINK, runs, options, notify, |parts, options| {
            compiler::link(&parts.iter().map(|part| part.program.clone()).collect::<Vec<_>>(), options)
        })
    }

    fn plan(&self, devices: &[Arc<Device>]) -> Result<Runs> {
        let mut runs = Runs::default();
        runs.is_for_all_devices = devices.is_empty();
        for device in if devices.is_empty() { &self.devices } else { devices } {
            self.check_device(device)?;
            let loaded = device.lineage().find_map(|above| self.loaded_binary(above));
            runs.add(device, loaded.into_iter().cloned().collect());
        }
        Ok(runs)
    }

    fn run(
        &self,
        kind: &'static BuildKind,
        runs: Runs,
        options: &[u8],
        notify: Option<Notify>,
        work: impl Fn(&[Arc<Binary>], &str) -> Outcome + Send + Sync + 'static,
    ) -> Result<()> {
        let mut state = self.begin(&runs, options)?;
        // Bad options are an error of the call itself, and take no time to refuse.
        let Some(notify) = notify.filter(|_| (kind.accepts_options)(&String::from_utf8_lossy(options)))
        else {
            drop(state);
            let results = runs.execute(kind, options, work);
            results.record(&mut self.state.lock().builds, &self.devices);
            return results.verdict;
        };
        let options = options.to_vec();
        let task = Task::new(move || runs.execute(kind, &options, &work));
        state.background = Some(task.clone());
        drop(state);
        task.start_then(move |results| {
            // A callback may block, or wait for another build, so it gets a thread of its own.
            let failure = results.verdict.clone().err();
            let call = move || notify(failure.as_ref());
            if host::spawn("gantry-notify", call.clone()).is_err() {
                call();
            }
        });
        Ok(())
    }

    /// Marks the devices as being built for.
    fn begin(&self, runs: &Runs, options: &[u8]) -> Result<MutexGuard<'_, ProgramState>> {
        let mut state = self.settled();
        require!(state.attached_kernels == 0, InvalidOperation, "program still has kernel objects");
        let mut earlier = runs.devices().filter_map(|device| state.builds.own(device));
        let is_busy = earlier.any(|build| build.status == BuildStatus::InProgress);
        drop(earlier);
        require!(!is_busy, InvalidOperation, "program is being built already for one of the devices");
        if runs.is_for_all_devices {
            state.builds.forget_unlisted();
        }
        let build = Build { status: BuildStatus::InProgress, options: options.to_vec(), ..Build::default() };
        let build = Arc::new(build);
        runs.devices().for_each(|device| state.builds.record(device, &self.devices, &build));
        Ok(state)
    }
}
