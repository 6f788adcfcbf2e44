//! Random choices. They take `&self`, so that one choice can be among the options of another.

use std::cell::RefCell;

pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn bits(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    pub fn below(&self, limit: u64) -> u64 {
        self.0.borrow_mut().u64(..limit)
    }

    pub fn percent(&self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize].clone()
    }

    pub fn choose<T>(&self, options: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.borrow_mut().choice(Vec::from_iter(options))
    }

    /// At most `count` of the options, in any order.
    pub fn sample<T>(&self, options: impl IntoIterator<Item = T>, count: u64) -> Vec<T> {
        let mut options = Vec::from_iter(options);
        self.0.borrow_mut().shuffle(&mut options);
        options.truncate(count as usize);
        options
    }
}
