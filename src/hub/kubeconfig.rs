//! Which API server to talk to, and as whom. kube parses the files, and this reads their fields as kubectl does.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use kube::config::{AuthInfo, Cluster, Config, Kubeconfig, NamedAuthInfo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};

use super::proxy;

/// What kubectl's flags lay over a kubeconfig.
#[derive(Default, PartialEq)]
pub struct Overrides<'a> {
    pub context: Option<&'a str>,
    pub user: Option<&'a str>,
    pub token: Option<&'a str>,
    /// A user and its groups.
    pub impersonate: Option<(&'a str, &'a [String])>,
    pub certificate_authority: Option<&'a Path>,
    pub insecure: bool,
}

impl Overrides<'_> {
    fn cluster(&self, mut cluster: Cluster) -> Cluster {
        if self.insecure || self.certificate_authority.is_some() {
            cluster.certificate_authority = self.certificate_authority.map(|path| path.to_string_lossy().into_owned());
            (cluster.certificate_authority_data, cluster.insecure_skip_tls_verify) = (None, Some(self.insecure));
        }
        cluster
    }

    fn user(&self, users: Vec<NamedAuthInfo>, of_context: Option<&str>) -> Result<AuthInfo> {
        let wanted = self.user.filter(|name| !name.is_empty());
        let found = users.into_iter().find(|named| Some(&*named.name) == wanted.or(of_context));
        ensure!(found.is_some() || wanted.is_none(), "it has no user {:?}", wanted.unwrap_or_default());
        let mut user = found.and_then(|named| named.auth_info).unwrap_or_default();
        // kubectl would still present a client certificate, and the server would go by that.
        if let Some(token) = self.token {
            let AuthInfo { impersonate, impersonate_uid, impersonate_groups, .. } = user;
            let token = Some(token.to_owned().into());
            user = AuthInfo { token, impersonate, impersonate_uid, impersonate_groups, ..AuthInfo::default() };
        }
        if let Some((name, groups)) = self.impersonate {
            // An empty name would leave the user's own rights in force.
            ensure!(!name.is_empty(), "--as needs a user's name");
            (user.impersonate, user.impersonate_uid) = (Some(name.into()), None);
            user.impersonate_groups = Some(groups.to_vec());
        }
        Ok(user)
    }
}

/// Reads the files afresh, and runs no plugin. Without a file, it is `$KUBECONFIG`, `~/.kube/config` or the pod's.
pub fn load(file: Option<&Path>, overrides: &Overrides) -> Result<Config> {
    match find(file)? {
        Some(kubeconfig) => select(kubeconfig, overrides).context("can't use the kubeconfig"),
        None if overrides.context.is_some() => {
            bail!("--context needs a kubeconfig: pass --kubeconfig or set KUBECONFIG")
        }
        None if *overrides != Overrides::default() => {
            bail!("there is no kubeconfig for these flags to override: pass --kubeconfig or set KUBECONFIG")
        }
        None if env::var_os("KUBERNETES_SERVICE_HOST").is_none() => {
            bail!("no kubeconfig was found, and this is not a pod: pass --kubeconfig or set KUBECONFIG")
        }
        None => Config::incluster().map_err(|error| anyhow!("can't use the pod's service account: {error}")),
    }
}

fn find(file: Option<&Path>) -> Result<Option<Kubeconfig>> {
    let read_named = |path: &Path| read(path).with_context(|| format!("can't use the kubeconfig {}", path.display()));
    if let Some(path) = file {
        return read_named(path).map(Some);
    }
    let mut paths: Vec<PathBuf> = env::split_paths(&env::var_os("KUBECONFIG").unwrap_or_default()).collect();
    paths.retain(|path| !path.as_os_str().is_empty());
    if paths.is_empty() {
        let in_home = env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
        return in_home.as_deref().map(read_named).transpose();
    }
    // If all are missing, that is the error.
    if paths.iter().any(|path| path.exists()) {
        paths.retain(|path| path.exists());
    }
    let merge = |merged: Kubeconfig, path: &PathBuf| anyhow::Ok(merged.merge(read(path)?)?);
    paths.iter().try_fold(Kubeconfig::default(), merge).context("can't use $KUBECONFIG").map(Some)
}

fn read(path: &Path) -> Result<Kubeconfig> {
    // A parse error goes on to quote the file, which holds secrets.
    let first_line = |error: String| anyhow!("{}", error.lines().next().unwrap_or_default());
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| first_line(error.to_string()))?;
    drop_empty([&mut kubeconfig.current_context, &mut kubeconfig.kind, &mut kubeconfig.api_version]);
    Ok(kubeconfig)
}

fn select(kubeconfig: Kubeconfig, overrides: &Overrides) -> Result<Config> {
    let Kubeconfig { contexts, clusters, auth_infos, current_context, .. } = kubeconfig;
    let names: Vec<_> = contexts.iter().map(|context| &context.name).collect();
    let Some(wanted) = overrides.context.filter(|name| !name.is_empty()).or(current_context.as_deref()) else {
        bail!("it has no current context, so pass --context; it has {names:?}");
    };
    let context = contexts.iter().find(|context| context.name == wanted).and_then(|named| named.context.as_ref());
    let context = context.with_context(|| format!("it has no context {wanted:?}; it has {names:?}"))?;
    let cluster = clusters.into_iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster);
    let cluster = cluster.with_context(|| format!("it has no cluster {:?}", context.cluster))?;
    let cluster = overrides.cluster(tidy_cluster(cluster));
    let user = tidy_user(overrides.user(auth_infos, context.user.as_deref())?, &cluster)?;

    let (roots, insecure) = (authorities(&cluster)?, cluster.insecure_skip_tls_verify == Some(true));
    let server = cluster.server.as_deref().context("the cluster has no server")?.trim();
    let (scheme, user) = match (server.contains("://"), roots.is_some() || insecure) {
        (true, _) => ("", user),
        (false, true) => ("https://", user),
        // Nobody asked for credentials to be sent in the clear.
        (false, false) => ("http://", AuthInfo::default()),
    };
    let url = [scheme, server].concat().parse::<Uri>().ok();
    let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let mut config = Config::new(url.with_context(|| format!("the server {server:?} is not an HTTP or HTTPS URL"))?);
    // Without any list of roots kube loads the system's, and an image may have none.
    let needs_no_roots = insecure || config.cluster_url.scheme_str() == Some("http");
    config.proxy_url = proxy::for_server(&config.cluster_url, cluster.proxy_url.as_deref())?;
    config.root_cert = roots.or(needs_no_roots.then(Vec::new));
    (config.accept_invalid_certs, config.tls_server_name, config.auth_info) = (insecure, cluster.tls_server_name, user);
    config.default_namespace = context.namespace.clone().filter(|name| !name.is_empty()).unwrap_or("default".into());
    Ok(config)
}

fn tidy_cluster(mut cluster: Cluster) -> Cluster {
    cluster.certificate_authority_data = cluster.certificate_authority_data.as_deref().and_then(unwrapped);
    drop_empty([&mut cluster.server, &mut cluster.proxy_url, &mut cluster.tls_server_name]);
    drop_empty_paths([&mut cluster.certificate_authority]);
    cluster
}

fn tidy_user(mut user: AuthInfo, cluster: &Cluster) -> Result<AuthInfo> {
    let text = |secret: Option<SecretString>| secret.map(|it| it.expose_secret().to_owned()).unwrap_or_default();
    user.client_certificate_data = user.client_certificate_data.as_deref().and_then(unwrapped);
    user.client_key_data = unwrapped(&text(user.client_key_data.take())).map(Into::into);
    drop_empty([&mut user.username, &mut user.impersonate, &mut user.impersonate_uid]);
    drop_empty_paths([&mut user.client_certificate, &mut user.client_key, &mut user.token_file]);

    let mut token = text(user.token.take());
    if let Some(mut provider) = user.auth_provider.take() {
        ensure!(provider.name == "oidc", "the auth-provider {:?} is not supported: use an exec plugin", provider.name);
        token = provider.config.remove("id-token").context("the auth-provider has no id-token: run kubectl first")?;
    }
    // kube reads a token file again every minute, but can't trim one. Such a file is read again after a 401.
    if let Some(in_file) = user.token_file.as_ref().and_then(|path| fs::read_to_string(path).ok()) {
        token = if in_file.trim() == in_file { String::new() } else { in_file };
    }
    user.token = bearer_token(&token)?.map(Into::into);

    let fixed = [&user.token_file, &user.username, &user.client_certificate, &user.client_certificate_data];
    if user.token.is_some() || fixed.iter().any(|field| field.is_some()) {
        user.exec = None;
    }
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into()?);
    }
    Ok(user)
}

/// kube panics on a token that can't go into a header.
pub fn bearer_token(text: &str) -> Result<Option<String>> {
    let token = text.trim();
    ensure!(!token.contains(char::is_control), "the token has a line break or another control character in it");
    Ok((!token.is_empty()).then(|| token.to_owned()))
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => BASE64_STANDARD.decode(data).context("certificate-authority-data is not base64")?,
        (None, Some(path)) => fs::read(path).with_context(|| format!("can't read the certificate-authority {path}"))?,
        (None, None) => return Ok(None),
    };
    let roots: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().map(|root| root.to_vec()).collect();
    ensure!(!roots.is_empty(), "the certificate authority holds no PEM certificate");
    Ok(Some(roots))
}

/// Base64 may be wrapped over lines.
fn unwrapped(base64: &str) -> Option<String> {
    Some(base64.split_whitespace().collect::<String>()).filter(|joined| !joined.is_empty())
}

fn drop_empty<const N: usize>(fields: [&mut Option<String>; N]) {
    fields.into_iter().for_each(|field| drop(field.take_if(|text| text.is_empty())));
}

/// kube has put the kubeconfig's folder in front of each.
fn drop_empty_paths<const N: usize>(fields: [&mut Option<String>; N]) {
    fields.into_iter().for_each(|field| drop(field.take_if(|path| path.is_empty() || path.ends_with('/'))));
}
