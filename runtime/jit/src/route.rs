//! How one kind of request is run. A kernel keeps its latest route, so that a like request skips the policy.

use crate::geometry::{Geometry, product};
use crate::shape::LaunchShape;
use crate::specialisation::Specialisation;
use std::sync::{Arc, Weak};

/// Slices are worth comparing if a launch has this many units for each thread, and keeps each busy for this long.
const SLICED_UNITS: u64 = 8;
pub const SLICED_NS: u64 = 500_000;

/// What a running launch may ask of its kernel.
pub trait Specialiser: Send + Sync {
    /// What a launch on `route` should have had, now that it has proved long. The policy reads no local argument,
    /// so `arguments` may have been placed.
    fn hot_specialisation(&self, route: &Route, arguments: &[u8]) -> Arc<Specialisation>;
}

pub struct Route {
    /// The kernel keeps its latest route, so this cannot keep the kernel.
    pub code: Weak<dyn Specialiser>,
    pub shape: LaunchShape,
    pub geometry: Geometry,
    pub specialisation: Arc<Specialisation>,
    /// The better code for which `specialisation` stands in.
    pub awaited: Option<Arc<Specialisation>>,
}

impl Route {
    /// Whether the route is right for another request, and still the best.
    #[inline]
    pub fn serves(&self, shape: &LaunchShape, arguments: &[u8]) -> bool {
        self.shape == *shape && self.specialisation.key.suits(arguments) && self.is_best()
    }

    #[inline]
    pub fn is_best(&self) -> bool {
        match &self.awaited {
            Some(better) => {
                better.first.get().is_none() && self.specialisation.can_stand_in(&self.shape.range)
            }
            None => !self.specialisation.is_outgrown(),
        }
    }

    /// Measured on earlier launches, or else estimated for code with these `lanes`.
    #[inline]
    pub fn unit_cost_ns(&self, lanes: u8) -> u64 {
        (product(self.geometry.tile).saturating_mul(self.specialisation.item_picoseconds(lanes)) / 1000)
            .max(1)
    }

    pub fn has_many_units(&self) -> bool {
        product(self.geometry.tiles) >= SLICED_UNITS * self.shape.threads.max(2) as u64
    }

    /// Whether a launch is expected to be long enough to compare variants on its slices.
    pub fn is_sliced(&self, unit_cost_ns: u64) -> bool {
        let nanoseconds = product(self.geometry.tiles).saturating_mul(unit_cost_ns);
        self.has_many_units() && nanoseconds >= SLICED_NS * self.shape.threads as u64
    }
}
