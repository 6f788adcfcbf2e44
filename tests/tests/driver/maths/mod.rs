//! The maths, common and geometric functions.

mod accuracy;
mod exact;
mod geometric;
mod reference;
mod values;
