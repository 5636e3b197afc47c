//! Finds secrets by their shape, wherever they are in a text: private keys, tokens with a well-known prefix, and
//! passwords in URLs and command lines.

use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::bytes::Regex;

use super::appearance;
use super::names::Suspicion;

/// The minimum length of the shapes that are a single word, such as an API token.
pub const MIN_TOKEN_LENGTH: usize = 19;

/// The pattern of each shape. If a pattern has a group, the group is the secret. Otherwise the whole match is the
/// secret, which is much quicker to find.
const SHAPES: [&str; 28] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z)",
    // Credentials in a URL. The user can be an email address, and the password may hold a slash unless it starts like a
    // port.
    r#"://[^\s:/"']*:([^\s/"']+|[^\s/"'0-9][^\s"'@]*)@"#,
    r#"\w:([^\s"':]+)@(?:tcp|unix)\("#,
    r#"(?:oracle:\w+:|sqlplus +(?:-\w +)*)\w+/([^\s"'@]+)@"#,
    r#"(?: -u| --user| --proxy-user)[ =]["']?[^\s:"']+:([^\s"'$]*[^\s"'$0-9][^\s"'$]*)"#,
    r#"\b(?:mysql|mariadb)\w*\b[^\n|;&]{0,200}? -p["']?([^\s"'$][^\s"']*)"#,
    r#"\b(?:sshpass|login|mongo\w*|cqlsh|az)\b[^\n|;&]{0,200}? -p +["']?([^\s"'$-][^\s"']*)"#,
    r#"\b(?:redis-cli\b[^\n|;&]{0,200}? -a|sqlcmd\b[^\n|;&]{0,200}? -P|ldap\w+\b[^\n|;&]{0,200}? -w) +["']?([^\s"'$-][^\s"']*)"#,
    r#"\b(?:htpasswd +-\w*b\w* +\S+|rabbitmqctl +(?:add_user|change_password)|net user) +\S+ +["']?([^\s"'$/][^\s"']*)"#,
    r#"echo +(?:-n +)?["']?[\w.-]+:([^\n"'$|][^\n"'|]*?)["']? *\| *(?:sudo +)?chpasswd"#,
    r#"echo +(?:-n +)?["']?([^\s"'$|][^\n"'|]*?)["']? *\|[^\n|]{0,200}(?:passwd --stdin|realm join|kinit|cryptsetup|--password-stdin|--with-token)"#,
    r#"(?i:password|identified by|identified with \w+ by|ConvertTo-SecureString(?: -String)?) +N?'([^'\n]+)'"#,
    r#"ConvertTo-SecureString(?: -String)? +"([^"\n$]+)""#,
    r#"(?m)(?:^[ \t]*(?:requirepass|masterauth|auth_pass|bindpw|rootpw|password)|\blogin +\S+ +password) +["']?([^\s"'=:$][^\s"']*)["']?[ \t\r]*$"#,
    r#"\b(?:Bearer|Basic|(?i:authorization)["']?[:=, ]+["']?(?i:token|bearer|basic|apikey|splunk|ssws|geniekey|key)) ([A-Za-z0-9._~+/-]{8,}=*)"#,
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch|events\.pagerduty\.com/integration|hc-ping\.com|sumologic\.com/receiver/v1/http)/([\w/@=-]+)",
    r#"\bauth +[\w.-]+:([^\s"']+)"#,
    r"\b(?:login|auth|unseal|authtoken) +([A-Za-z0-9+/_=-]{30,})",
    r#"\b(?:r[ow]community +|NEO4J_AUTH[=: "]+neo4j/|(?i:sessionid|session|sid)=)([^\s"';&]{8,})"#,
    // A line of PgBouncer's user list, of Postfix's password file, and of `.pgpass`.
    r#"(?m)^"[\w.-]+" +"([^"\n]+)"[ \t\r]*$"#,
    r"(?m)^\[[\w.-]+\](?::[0-9]+)? +[^\s:]+:(\S+)$",
    r"(?m)^[\w.*-]+:(?:[0-9]{4,5}|\*):[\w*-]+:[\w*-]+:(\S+)$",
    r"(?i:x-honeycomb-team|x-origin-verify|x-sf-token)[=:] ?([\w-]{8,})",
    r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature|Signature|code)=([\w%+/=-]{16,})",
    r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)",
    r"(\$(?:2[aby]|[156y]|apr1|argon2id?)\$[\w$./=,+-]{16,})",
    r"\b(?:bot)?([0-9]{8,10}:AA[\w-]{30,})",
    r"\b((?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|gl(?:sa|c)_|xox[abeprs]-|xapp-|[rs]k_live_|[rs]k_test_|whsec_|sk-ant-|sk-proj-|AIza|GOCSPX-|ya29\.|hv[sb]\.|pypi-AgE|do[opr]_v1_|SG\.|AGE-SECRET-KEY-|tskey-|dckr_pat_|shp(?:at|ss)_|sntrys_|NRAK-|dp\.st\.|pul-[0-9a-f]{8}|dapi[0-9a-f]{8}|ATATT|CFPAT-|1//0|lin_api_|sq[pau]_[0-9a-f]{8})[\w.-]{16,}|(?:npm_|hf_|sk-)[A-Za-z0-9]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}|\w{14}\.atlasv1\.[\w-]{20,})",
];

/// Compiles a built-in pattern so that it matches bytes rather than Unicode characters.
pub fn compile(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a valid pattern")
}

/// The shapes compiled separately, because the matches of two shapes can overlap, as on one command line.
static EACH_SHAPE: LazyLock<Vec<Regex>> = LazyLock::new(|| SHAPES.map(compile).into());
/// All shapes in one pattern, to rule out most texts with a single search.
static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| compile(&SHAPES.map(|shape| format!("(?:{shape})")).join("|")));
/// The user in a URL that has no password. Such a user is either a name or a token.
static USER_WITHOUT_PASSWORD: LazyLock<Regex> = LazyLock::new(|| compile(r#"https?://([^\s:/"'@]+)@"#));

/// The minimum number of searches of `text` to give to one thread. Only a long text is worth searching in parallel.
pub fn searches_per_thread(text: &str) -> usize {
    if text.len() > 1 << 16 { 1 } else { usize::MAX }
}

/// Adds to `found` the range of each secret in `text` that has a known shape.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if ANY_SHAPE.is_match(text.as_bytes()) {
        let shapes = EACH_SHAPE.par_iter().with_min_len(searches_per_thread(text));
        found.par_extend(shapes.flat_map_iter(|shape| secrets_matching(shape, text, Suspicion::Sure)));
    }
    if text.contains('@') {
        found.extend(secrets_matching(&USER_WITHOUT_PASSWORD, text, Suspicion::Likely));
    }
}

fn secrets_matching(shape: &Regex, text: &str, suspicion: Suspicion) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = match shape.captures_len() {
        1 => shape.find_iter(text.as_bytes()).map(|secret| secret.range()).collect(),
        _ => shape.captures_iter(text.as_bytes()).filter_map(|groups| Some(groups.get(1)?.range())).collect(),
    };
    secrets.retain(|range| text.get(range.clone()).is_some_and(|secret| appearance::is_secret(secret, suspicion)));
    secrets
}

/// Whether `text` is base64 of gzip, as cloud-init takes it. No reviewer can read such a text, but anyone can unpack
/// it.
pub fn is_gzip_base64(text: &str) -> bool {
    text.starts_with("H4sI") && text.len() > 32
}
