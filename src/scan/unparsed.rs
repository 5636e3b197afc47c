//! The files that checkov could not parse. Its SARIF has no word of them, so they would pass unchecked.

use serde::Deserialize;
use serde_json::Deserializer;

use super::results::{Hit, Level};
use super::sarif::Locate;
use super::site::Anchor;

const LIST: &[u8] = b"\"parsing_errors\": ";

/// From its JSON, which stands among its log. A file is a finding again each time that it is edited.
pub fn find(stderr: &[u8], locate: &mut Locate<'_>) -> Vec<Hit> {
    let list_at =
        |at: usize| Vec::<String>::deserialize(&mut Deserializer::from_slice(&stderr[at + LIST.len()..])).ok();
    let mut hits = Vec::new();
    for path in memchr::memmem::find_iter(stderr, LIST).filter_map(list_at).flatten() {
        let message = "checkov cannot parse this file, and has checked nothing in it".into();
        let mut site = locate(&path, None);
        if let Some(site) = &mut site {
            site.anchor = Anchor::Version { file: site.file.clone(), contents: site.neighbours };
        }
        hits.push(Hit { rule: "unparsed".into(), level: Level::Error, message, site, is_suppressed: false });
    }
    hits
}
