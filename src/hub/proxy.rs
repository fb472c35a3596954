//! Which proxy leads to a server, by kubectl's rules. kube's own reading of `NO_PROXY` refuses a trailing comma, skips
//! subdomains, and overrides `proxy-url`.

use std::env;
use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

pub fn for_server(server: &Uri, proxy_url: Option<&str>) -> Result<Option<Uri>> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()].iter().filter_map(|name| env::var(name).ok()).find(|it| !it.is_empty())
    };
    match (proxy_url, variable("HTTPS_PROXY")) {
        (Some(url), _) => parse(url).context("proxy-url").map(Some),
        (None, Some(url)) if !is_direct(server, &variable("NO_PROXY").unwrap_or_default()) => {
            parse(&url).context("HTTPS_PROXY").map(Some)
        }
        (None, _) => Ok(None),
    }
}

/// No error quotes the URL, which may hold a password.
fn parse(text: &str) -> Result<Uri> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url: Uri = [scheme, text.trim()].concat().parse().context("it is not a URL")?;
    let socks = matches!(url.scheme_str(), Some("socks5" | "socks5h"));
    ensure!(socks || matches!(url.scheme_str(), Some("http" | "https")), "use http://, https:// or socks5://");
    ensure!(!(socks && text.contains('@')), "a SOCKS proxy that needs a password is not supported: use an HTTP one");
    Ok(url)
}

/// The matcher follows curl. kubectl also takes ports, `*.name` and a `*` for addresses, lets `.name` cover only
/// subdomains, and reaches a local server directly.
fn is_direct(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let (no_proxy, port) = (no_proxy.to_lowercase(), format!(":{}", server.port_u16().unwrap_or(443)));
    let mut entries = no_proxy.split(',').map(str::trim);
    let for_curl: Vec<_> = (entries.clone())
        .map(|entry| entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']).trim_start_matches('*'))
        .filter(|name| name.strip_prefix('.') != Some(&host))
        .collect();
    let matcher = Matcher::builder().https("any-proxy").no(for_curl.join(",")).build();
    is_local || entries.any(|entry| entry == "*") || matcher.intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, no_proxy, direct) in [
            ("api.hub.example", "", false),
            ("api.hub.example", "*", true),
            ("api.hub.example", "other, HUB.example ,", true),
            ("api.hub.example", "ub.example", false),
            ("api.hub.example", "*.hub.example", true),
            ("hub.example", ".hub.example", false),
            ("hub.example", "hub.example:443", true),
            ("hub.example:6443", "hub.example:443", false),
            ("192.0.2.7:6443", "<local>,,192.0.2.0/24", true),
            ("192.0.2.7:6443", "192.0.2.8/30,2.7", false),
            ("192.0.2.7:6443", "192.0.2.7:6443", true),
            ("192.0.2.7:6443", "*", true),
            ("[2001:db8::1]:6443", "2001:db8::/32", true),
            ("[2001:db8::1]:6443", "[2001:db8:0::1]:6443", true),
            ("127.0.0.1:6443", "", true),
            ("localhost:6443", "", true),
        ] {
            let url = format!("https://{server}").parse().unwrap();
            assert_eq!(is_direct(&url, no_proxy), direct, "{server} with {no_proxy:?}");
        }
    }
}
