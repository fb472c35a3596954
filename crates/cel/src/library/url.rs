//! Kubernetes' URL library. It reads URLs as Go does, which unlike a browser keeps default ports, case and `..`.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;
use std::sync::Arc;

use super::{Fault, Function, Meter, Outcome, Value, global, method, text};
use crate::opaque::Url;
use crate::value::Map;

pub const FUNCTIONS: &[Function] = &[
    global("url", 1..=1, to_url),
    global("isURL", 1..=1, |meter, args| {
        meter.spend(text(args)?.len())?;
        Ok(is_url(text(args)?).into())
    }),
    method("getScheme", 0..=0, |_, args| Ok(url(args)?.scheme.as_str().into())),
    method("getHost", 0..=0, |_, args| Ok(url(args)?.host.as_str().into())),
    method("getHostname", 0..=0, |_, args| Ok(url(args)?.hostname_and_port().0.into())),
    method("getPort", 0..=0, |_, args| Ok(url(args)?.hostname_and_port().1.into())),
    method("getEscapedPath", 0..=0, |_, args| Ok(url(args)?.escaped_path.as_str().into())),
    method("getQuery", 0..=0, query),
];

fn url(args: &[Value]) -> Outcome<&Url> {
    let [Value::Url(url)] = args else { return Err(Fault::Mismatch) };
    Ok(url)
}

/// An absolute URL or an absolute path.
pub fn is_url(text: &str) -> bool {
    Url::parse(text, true).is_some()
}

fn to_url(meter: &mut Meter, args: &[Value]) -> Outcome {
    let text = text(args)?;
    meter.spend(text.len())?;
    let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
    match Url::parse(before, false) {
        Some(url) if is_url(text) && unescape(fragment).is_some() => {
            Ok(Value::Url(Arc::new(Url { fragment: fragment.to_owned(), ..url })))
        }
        _ => Err(Fault::invalid(text, "a URL")),
    }
}

impl Url {
    /// In the target of a request, a `//` without a scheme starts a path and not a host.
    fn parse(text: &str, as_request: bool) -> Option<Url> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let is_scheme = |scheme: &str| scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && only(scheme, "+-.");
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let mut url = Url { scheme: scheme.to_ascii_lowercase(), query: query.map(str::to_owned), ..Url::default() };
        if !rest.starts_with('/') && text != "*" {
            return (!scheme.is_empty()).then(|| Url { opaque: rest.to_owned(), ..url });
        }
        if let Some(after) = rest.strip_prefix("//")
            && (!scheme.is_empty() || !as_request && !after.starts_with('/'))
        {
            let (mut authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            if let Some((user, host)) = authority.rsplit_once('@') {
                url.user = Some(unescape(user).filter(|_| only(user, "-._:~!$&'()*+,;=%@"))?);
                authority = host;
            }
            url.host = parse_host(&url.scheme, authority)?;
            rest = path;
        }
        url.escaped_path = escape_path(rest)?;
        Some(url)
    }

    fn hostname_and_port(&self) -> (&str, &str) {
        let (name, port) = self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    pub fn text_len(&self) -> usize {
        let parts = [&self.scheme, &self.opaque, &self.host, &self.escaped_path, &self.fragment];
        parts.into_iter().chain(&self.query).map(String::len).chain(self.user.as_ref().map(Vec::len)).sum()
    }
}

fn is_plain(byte: u8, punctuation: &str) -> bool {
    byte.is_ascii_alphanumeric() || punctuation.as_bytes().contains(&byte)
}

fn only(text: &str, punctuation: &str) -> bool {
    text.bytes().all(|byte| is_plain(byte, punctuation))
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parse_host(scheme: &str, host: &str) -> Option<String> {
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => {
            let (inside, after) = rest.rsplit_once(']')?;
            let (address, zone) = inside.split_once("%25").unwrap_or((inside, "none"));
            address.parse::<Ipv6Addr>().ok().filter(|_| !zone.is_empty())?;
            ("", if after.is_empty() { after } else { after.strip_prefix(':')? })
        }
        // Other schemes may list several hosts, each with its port.
        None if matches!(scheme, "http" | "https") => host.split_once(':').unwrap_or((host, "")),
        None => host.rsplit_once(':').unwrap_or((host, "")),
    };
    // A name may escape only what is not ASCII, and the percent sign.
    let escapes = name.split('%').skip(1).all(|escape| escape.starts_with("25") || escape >= "8");
    let plain = host.bytes().all(|byte| !byte.is_ascii() || is_plain(byte, "-_.~!$&'()*+,;=:[]<>\"%"));
    let valid = escapes && plain && is_port(port) && !name.contains('[');
    Some(String::from_utf8_lossy(&unescape(host).filter(|_| valid)?).into_owned())
}

/// A path that is validly escaped stays as it is written.
fn escape_path(path: &str) -> Option<String> {
    let bytes = unescape(path)?;
    if only(path, "-_.~$&+,/:;=@!'()*[]%") {
        return Some(path.to_owned());
    }
    let escape = |byte| if is_plain(byte, "-_.~$&+,/:;=@") { char::from(byte).into() } else { format!("%{byte:02X}") };
    Some(bytes.into_iter().map(escape).collect())
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = text.bytes();
    let mut plain = Vec::with_capacity(text.len());
    while let Some(byte) = bytes.next() {
        let mut digit = || char::from(bytes.next()?).to_digit(16);
        plain.push(if byte == b'%' { u8::try_from(digit()? * 16 + digit()?).ok()? } else { byte });
    }
    Some(plain)
}

/// Pairs that can't be read are left out.
fn query(meter: &mut Meter, args: &[Value]) -> Outcome {
    let query = url(args)?.query.as_deref().unwrap_or_default();
    meter.spend_strings(query.split('&').count() * 3)?;
    let decode = |text: &str| Some(String::from_utf8_lossy(&unescape(&text.replace('+', " "))?).into_owned());
    let mut values = BTreeMap::<String, Vec<Value>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let (Some(key), Some(value)) = (decode(key), decode(value)) {
            values.entry(key).or_default().push(value.into());
        }
    }
    Map::new(values.into_iter().map(|(key, values)| (key.into(), Value::List(values.into()))).collect()).map(Value::Map)
}
