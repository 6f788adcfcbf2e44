//! Native code from work-group IR.
