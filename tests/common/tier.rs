//! How much of each sweep runs. `scripts/test.sh --full` sets `PLANGATE_FULL_TESTS=1`, and then all of it does.

use sha2::{Digest, Sha256};

pub const BOTH_ENGINES: [&str; 2] = ["terraform", "tofu"];

pub fn is_full() -> bool {
    std::env::var_os("PLANGATE_FULL_TESTS").is_some_and(|value| value == "1")
}

/// A number of seeds, trials or the like: `usual` by default, and `full` in the full tier.
pub fn amount<T>(usual: T, full: T) -> T {
    if is_full() { full } else { usual }
}

/// The engines for a test of logic that should not depend on the engine: one by default, and both in the full tier.
/// A test of something that the engines do differently loops over `BOTH_ENGINES` instead.
pub fn engines() -> Vec<&'static str> {
    sample(BOTH_ENGINES, 2).collect()
}

/// Every `step`th item by default, and all of them in the full tier. The test's name decides where the sample starts,
/// so a test gets the same items on every run, and different tests get different ones.
pub fn sample<T>(items: impl IntoIterator<Item = T>, step: usize) -> impl Iterator<Item = T> {
    let step = amount(step, 1);
    let start = usize::from(Sha256::digest(test_name())[0]) % step;
    items.into_iter().skip(start).step_by(step)
}

/// The test harness names each test's thread after the test.
pub fn test_name() -> String {
    std::thread::current().name().expect("call this on the test's own thread").to_owned()
}
