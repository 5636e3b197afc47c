//! Recognises the values that a reviewer needs to read and that nobody uses as a secret, such as a region or a duration.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// A cloud's region or zone: `eu-west-1a`, `europe-west4-b`, `westeurope`, `nyc3`.
const REGION: &str = concat!(
    r"[a-z]{2}(?:-gov|-iso[a-z]?)?-(?:north|south|east|west|central){1,2}-?\d(?:-?[a-z])?",
    r"|(?:africa|asia|australia|europe|northamerica|southamerica)-(?:north|south|east|west|central){1,2}\d{1,2}(?:-[a-z])?",
    r"|(?:north|south|east|west|central){1,2}(?:us|europe|asia|india)\d?",
    r"|(?:australia|brazil|canada|france|germany|italy|japan|korea|norway|poland|southafrica|spain|sweden|switzerland|uae|uk)",
    r"(?:north|south|east|west|central){1,2}\d?|(?:ams|blr|fra|fsn|hel|lon|nbg|nyc|sfo|sgp|syd|tor)\d",
);
/// A duration as Go, ISO 8601 or a person writes it: `12h0m0s`, `PT15M`, `30 days`.
const DURATION: &str = concat!(
    r"(?:\d{1,7}(?:\.\d{1,3})?(?:ns|us|ms|s|m|h|d|w|y))(?:\d{1,2}[hms]){0,3}|P(?:\d{1,3}[YMWD]){1,3}|P(?:\d{1,3}D)?T(?:\d{1,4}[HMS]){1,3}",
    r"|\d{1,5} ?(?:second|minute|hour|day|week|month|year)s?",
);
/// A version, which is also the usual tag of an image: `v1.4.2`, `1.27-alpine`, `2.0.0-rc.1+3f9c2ab`.
const VERSION: &str = r"v?\d{1,4}(?:\.\d{1,5}){1,2}(?:[-+.](?:[a-z]{2,12}\.?\d{0,4}(?:\.\d{1,3})?|\d{1,8}|g?[0-9a-f]{7,12}|k[038]s\.?\d)){0,3}";

/// Whether `text` is a region, a duration, a version, or an image with a version. Copies of these stay readable,
/// wherever the value came from.
pub fn is_never_secret(text: &str) -> bool {
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        whole(&[REGION, DURATION, VERSION, &format!(r"[a-z0-9.-]+(?:/[a-z0-9._-]+)+:(?:latest|{VERSION})")])
    });
    text.len() <= 200 && SHAPES.is_match(text.as_bytes())
}

/// Whether `text` has the form of a setting or of a public identifier. Unlike [`is_never_secret`], this does not
/// outweigh a sensitivity mark or a secret's name.
pub fn is_setting(text: &str) -> bool {
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        whole(&[
            // An image with a tag or a digest, and the tags that name a commit.
            r"[a-z0-9][a-z0-9.-]*(?::\d+)?(?:/[a-z0-9._-]+)+(?::[\w.-]+)?(?:@sha256:[0-9a-f]{64})?",
            &format!(r"[a-z][a-z0-9-]*:(?:latest|\d{{1,3}}(?:-[a-z]+)?|{VERSION})"),
            r"(?:sha|git|main|master|release|build|pr-\d+|\d{8})-[0-9a-f]{7,40}",
            // An address, a network, a host name and an email address.
            r"\d{1,3}(?:\.\d{1,3}){3}(?:[/:]\d{1,5})?|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?:/\d{1,3})?",
            r"(?:[a-z0-9_.+-]+@)?(?:\*\.)?(?:[a-z0-9-]+\.)+(?:[a-z]{2,3}|cloud|corp|example|info|internal|local|online|site|tech|test)\.?(?::\d{1,5})?",
            // The id of an object on AWS, and the size of a machine or a disk.
            r"[a-z]{1,10}(?:-[a-z]+)?-(?:[0-9a-f]{8}|[0-9a-f]{17})",
            r"(?:db\.|cache\.)?[a-z]\w{1,8}\.\d{0,2}(?:nano|micro|small|medium|x?large|metal)(?:\.search)?",
            r"(?:Standard|Basic|Premium|GP|MO|BC|B)_\w{1,24}|[a-z]\d[a-z]?-[a-z]+(?:-\d+){0,2}|\d+ ?[KMGT]i?B?",
            r"oidc\.eks\.[a-z0-9.-]+/id/[0-9A-F]{32}",
            // The ids of other services, which a prefix or a fixed start gives away.
            r"ocid1\.[a-z0-9.-]+|(?:acct|cus|org|plan|price|prj|prod|proj|team|user)_[A-Za-z0-9]{10,32}|0[0o][a-z][A-Za-z0-9]{17}",
            &format!(r"(?:{REGION})[_:][\w-]{{9,36}}|(?:ou-[a-z0-9]{{4,8}}|o|d|ws|lkc|env|sa)-[a-zA-Z0-9]{{5,16}}"),
            // A product with its version, an LDAP name, a colour, a chat channel and a telephone number.
            r"(?:centos|debian|dotnet|go|java|mariadb|memcached|mysql|node|nodejs|php|postgres|postgresql|python|redis|rhel|ruby|ubuntu|valkey)[\dx.]*",
            r"(?:(?i:cn|ou|dc|o)=[\w .-]+,? ?)+|#[0-9a-fA-F]{6}|[#@][a-z][a-z_-]*|[+-]\d{7,15}|\d{12}",
            // A small number, a date, a schedule, and the name of an environment.
            r"-?\d{1,5}(?:\.\d+)?%?|\d{4}-\d\d-\d\d|(?:cron|rate)\(.*\)|(?:[\d*/,?-]+ ){4,5}[\w*/,?-]+",
            r"(?i:prod|production|stage|staging|dev|development|sandbox|preprod|testing|latest|stable)",
        ])
    });
    is_never_secret(text) || SHAPES.is_match(text.as_bytes())
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// A pattern for a text that is one of `shapes` from start to end.
fn whole(shapes: &[&str]) -> Regex {
    Regex::new(&format!("^(?-u:{})$", shapes.join("|"))).expect("a valid pattern")
}
