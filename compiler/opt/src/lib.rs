//! Scalar passes, the work-item vectoriser and barrier regions.
