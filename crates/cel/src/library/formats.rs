//! Kubernetes' named formats.

use chrono::NaiveDate;

use super::{Fault, Function, Meter, Outcome, Value, global, method, text, url};
use crate::opaque::{NamedFormat, Problems};

/// Each format is both a function and a name for `format.named`.
macro_rules! formats {
    ($($name:literal => $check:expr,)*) => {
        const FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, check: $check }),*];

        pub const FUNCTIONS: &[Function] = &[
            method("validate", 1..=1, validate),
            global("format.named", 1..=1, |_, args| Ok(Value::optional(named(text(args)?)))),
            $(global(concat!("format.", $name), 0..=0, |_, _| named($name).ok_or(Fault::Mismatch))),*
        ];
    };
}

formats! {
    "dns1123Label" => dns1123_label,
    "dns1123Subdomain" => subdomain,
    "dns1035Label" => dns1035_label,
    "dns1123LabelPrefix" => |text| dns1123_label(&completed(text)),
    "dns1123SubdomainPrefix" => |text| subdomain(&completed(text)),
    "dns1035LabelPrefix" => |text| dns1035_label(&completed(text)),
    "qualifiedName" => qualified_name,
    "labelValue" => label_value,
    "uri" => |text| unless([(url::is_url(text), "must be an absolute URL or path")]),
    "uuid" => |text| unless([(is_uuid(text), "must be a UUID")]),
    "byte" => |text| unless([(is_base64(text), "must be base64")]),
    "date" => |text| unless([(is_date(text), "must be a date such as 2030-12-31")]),
    "datetime" => |text| unless([(is_datetime(text), "must be a time such as 2030-12-31T23:59:59Z")]),
}

fn named(name: &str) -> Option<Value> {
    FORMATS.iter().find(|format| format.name == name).map(Value::Format)
}

fn validate(meter: &mut Meter, args: &[Value]) -> Outcome {
    let [Value::Format(format), Value::String(text)] = args else { return Err(Fault::Mismatch) };
    meter.spend(text.len())?;
    let problems = (format.check)(text);
    meter.spend_strings(problems.len() * 3)?;
    Ok(Value::optional((!problems.is_empty()).then(|| problems.into_iter().map(Value::from).collect())))
}

fn unless<const N: usize>(rules: [(bool, &'static str); N]) -> Problems {
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem).collect()
}

/// Letters and digits, with `punctuation` between them.
fn is_word(text: &str, punctuation: &[char]) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(plain) && text.ends_with(plain) && text.chars().all(|c| plain(c) || punctuation.contains(&c))
}

fn is_dns_label(text: &str) -> bool {
    is_word(text, &['-']) && !text.contains(|c: char| c.is_ascii_uppercase())
}

const OVER_63: &str = "must have at most 63 characters";
const NOT_A_WORD: &str = "must be letters and digits, with '-', '_' or '.' only between them";

fn dns1123_label(text: &str) -> Problems {
    let shape = "must be lower-case letters and digits, with '-' only between them";
    unless([(text.len() <= 63, OVER_63), (is_dns_label(text), shape)])
}

fn dns1035_label(text: &str) -> Problems {
    let shape = "must be a lower-case letter, then lower-case letters and digits, with '-' only between them";
    unless([(text.len() <= 63, OVER_63), (is_dns_label(text) && text.starts_with(char::is_alphabetic), shape)])
}

fn subdomain(text: &str) -> Problems {
    let shape = "must be lower-case DNS labels joined by '.'";
    unless([(text.len() <= 253, "must have at most 253 characters"), (text.split('.').all(is_dns_label), shape)])
}

/// A prefix may end in a dash. Kubernetes checks it with a letter in place of that dash and the byte before it.
fn completed(prefix: &str) -> String {
    match prefix.as_bytes() {
        [rest @ .., _, b'-'] => format!("{}a", String::from_utf8_lossy(rest)),
        _ => prefix.to_owned(),
    }
}

fn label_value(text: &str) -> Problems {
    unless([(text.len() <= 63, OVER_63), (text.is_empty() || is_word(text, &['-', '_', '.']), NOT_A_WORD)])
}

fn qualified_name(text: &str) -> Problems {
    let (mut problems, name) = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => return vec!["must have at most one '/'"],
        Some((prefix, name)) => (subdomain(prefix), name),
        None => (Vec::new(), text),
    };
    problems.extend(unless([
        (!name.is_empty(), "must have a name"),
        (name.len() <= 63, OVER_63),
        (is_word(name, &['-', '_', '.']), NOT_A_WORD),
    ]));
    problems
}

/// Each of its dashes may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let rest = if length == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        let (group, rest) = rest.split_at_checked(length)?;
        group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    let padded = text.len().is_multiple_of(4) && text.len() - data.len() <= 2;
    padded && !data.is_empty() && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// Whether `text` is `shape` with any digit for each 0.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

fn is_date(text: &str) -> bool {
    has_shape(text, "0000-00-00") && text.parse::<NaiveDate>().is_ok()
}

fn is_datetime(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    let (Some(date), Some((clock, rest))) = (parts.next(), parts.next().and_then(|time| time.split_at_checked(8)))
    else {
        return false;
    };
    let fraction = rest.strip_suffix(['z', 'Z']).or_else(|| {
        let (fraction, zone) = rest.split_at_checked(rest.len().checked_sub(6)?)?;
        (has_shape(zone, "+00:00") || has_shape(zone, "-00:00")).then_some(fraction)
    });
    // Kubernetes takes any character for the decimal point.
    let is_fraction = |text: &str| text.chars().count() != 1 && text.chars().skip(1).all(|c| c.is_ascii_digit());
    let in_range = clock.split(':').zip(["23", "59", "59"]).all(|(part, most)| part <= most);
    is_date(date) && has_shape(clock, "00:00:00") && in_range && fraction.is_some_and(is_fraction)
}
