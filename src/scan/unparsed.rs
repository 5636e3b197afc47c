//! Finds the files that checkov could not parse. checkov's SARIF does not mention them, so they would otherwise pass
//! unchecked.

use serde::Deserialize;
use serde_json::Deserializer;

use super::results::{HitLevel, ScannerHit};
use super::sarif::Locate;
use super::site::SiteAnchor;

/// The key in checkov's JSON report that comes before the list of such files.
const PARSING_ERRORS_KEY: &[u8] = b"\"parsing_errors\": ";

/// One hit for each unparsed file in checkov's JSON report, which is mixed with its log in `stderr`. The hit is
/// anchored to the file's contents, so it counts as new each time that the file is edited.
pub fn find(stderr: &[u8], locate: &mut Locate<'_>) -> Vec<ScannerHit> {
    let list_at = |at: usize| {
        Vec::<String>::deserialize(&mut Deserializer::from_slice(&stderr[at + PARSING_ERRORS_KEY.len()..])).ok()
    };
    let mut hits = Vec::new();
    for path in memchr::memmem::find_iter(stderr, PARSING_ERRORS_KEY).filter_map(list_at).flatten() {
        let message = "checkov cannot parse this file, and has checked nothing in it. Check the file by hand".into();
        let mut site = locate(&path, None);
        if let Some(site) = &mut site {
            site.anchor = SiteAnchor::Version { file: site.file.clone(), contents: site.neighbours };
        }
        hits.push(ScannerHit { rule: "unparsed".into(), level: HitLevel::Error, message, site, is_suppressed: false });
    }
    hits
}
