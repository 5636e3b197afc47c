//! What users stored with a release opens in every later one. Add to fixtures/released; never edit it.

mod v0_1;
mod v0_2;
