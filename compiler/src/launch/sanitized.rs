//! Runs a kernel's instrumented twin in its place.

use super::{BufferExtent, Globals, KernelCode, Launch, LaunchError, Loaded, Overrides, Request};
use crate::sanitize::{Twin, Watch};
use crate::stack::with_room;
use crate::timing::time;
use gantry_ir::Loc;
use gantry_opt::group::{Plan, Prepared};
use gantry_opt::sanitize::{Sanitized, instrument};
use std::sync::{Arc, OnceLock};

impl KernelCode {
    pub(super) fn prepare_sanitized(
        &self,
        request: &Request,
        copy: Option<&Arc<Globals>>,
    ) -> Result<Launch, LaunchError> {
        let twin = self.twin.get_or_init(|| Arc::new(self.make_twin()));
        let globals = copy.unwrap_or(&self.program.globals);
        let variables =
            BufferExtent { address: globals.address(), size: globals.layout.size, read_only: false };
        let (watch, arguments) = Watch::new(twin.clone(), self, request, variables);
        let overrides = Overrides { sanitize: Some(false), ..request.overrides };
        let request = Request { arguments: &arguments, overrides, ..*request };
        Ok(twin.code.prepare_with(&request, copy)?.watched_by(watch))
    }

    fn make_twin(&self) -> Twin {
        let Sanitized { module, objects, pool } =
            with_room(|| time("instrument", || instrument(self.module(), self.info())));
        debug_assert_eq!(gantry_ir::verify::module(&module), Ok(()));
        let (globals, original) = (self.program.globals.clone(), Some((self.program.clone(), self.index)));
        Twin {
            code: Self::new(Arc::new(Loaded { module, globals, fingerprint: OnceLock::new(), original }), 0),
            objects,
            pool,
        }
    }

    /// A twin's checks look like spin locks, so only the locks of its original count.
    pub(super) fn confirm_spin_lock(&self, suspect: Loc, plan: &Plan) -> Option<Loc> {
        let Some((program, index)) = &self.program.original else { return Some(suspect) };
        let kernel = &program.module.kernels[*index];
        let optimised = gantry_opt::optimise(&program.module, kernel, &Default::default());
        Prepared::new(optimised, kernel, plan).profile(plan).spin_lock
    }
}
