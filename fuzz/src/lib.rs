//! The fuzz targets use the simulator of the core's tests.

#[path = "../../tests/core/support/mod.rs"]
pub mod support;
