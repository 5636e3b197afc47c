//! The preview of dependent roots, held to what the engines do when the roots are applied in order.

mod chains;
mod graph;
mod handed_on;
mod preview;
