//! Each kubeconfig goes to kubectl and to us. We take what it takes, or name the cause.
//!
//! The `.pem` files are self-signed throwaways of kinds that rcgen can't make. Only this test's hub trusts them.

mod tunnel;

use std::fs;
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedKey, DnType, IsCa, KeyPair};

use self::tunnel::Tunnel;
use crate::support::*;
use crate::trial::*;

const VERSION_1: &str = include_str!("version-1.pem");
const P_521: &str = include_str!("p521.pem");

/// `$PROXY` in any text stands for the address of the case's own proxy, and `$DIR` for its folder. `$TOKEN` in a flag
/// is the administrator's.
#[derive(Clone, Default)]
struct Case {
    name: &'static str,
    /// Fields to set in a kubeconfig that works, by JSON pointer.
    fields: Vec<(String, Value)>,
    /// Of the files in its folder, beside `config`.
    files: Vec<(&'static str, String)>,
    env: Vec<(&'static str, &'static str)>,
    args: Vec<&'static str>,
    /// What the proxy must be greeted with. Without it, the proxy must not be used.
    greeting: Option<&'static str>,
    delay: Duration,
    /// What our error must say. Without it, we must succeed.
    cause: Option<&'static str>,
    kubectl_fails: bool,
}

fn case(name: &'static str) -> Case {
    Case { name, ..Case::default() }
}

impl Case {
    fn set(mut self, section: &str, fields: Value) -> Self {
        self.fields.push((section.to_owned(), fields));
        self
    }

    fn cluster(self, fields: Value) -> Self {
        self.set("/clusters/0/cluster", fields)
    }

    /// Without the administrator's token, unless the fields have one.
    fn user(self, fields: Value) -> Self {
        self.set("/users/0/user", json!({"token": null})).set("/users/0/user", fields)
    }

    fn identity(self, pem: &str) -> Self {
        self.file("me.pem", pem).user(json!({"client-certificate": "me.pem", "client-key": "me.pem"}))
    }

    /// A plugin that prints these credentials, and counts its runs.
    fn plugin(self, status: Value) -> Self {
        let version = "client.authentication.k8s.io/v1";
        let printed = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        let script = r#"echo "$KUBERNETES_EXEC_INFO" | grep '"server"' >> $DIR/runs; cat "$FILE""#;
        self.file("printed", &printed.to_string()).user(json!({"exec": {
            "apiVersion": version, "interactiveMode": "IfAvailable", "provideClusterInfo": true,
            "command": "sh", "args": ["-c", script], "env": [{"name": "FILE", "value": "$DIR/printed"}],
        }}))
    }

    fn file(mut self, name: &'static str, text: &str) -> Self {
        self.files.push((name, text.to_owned()));
        self
    }

    fn env(mut self, name: &'static str, value: &'static str) -> Self {
        self.env.push((name, value));
        self
    }

    fn flags(self, args: &[&'static str]) -> Self {
        Self { args: args.to_vec(), ..self }
    }

    fn through(self, greeting: &'static str) -> Self {
        Self { greeting: Some(greeting), ..self }
    }

    fn refused(self, cause: &'static str) -> Self {
        Self { cause: Some(cause), ..self }
    }

    fn broken(self) -> Self {
        Self { kubectl_fails: true, ..self }
    }

    /// Gives how the program ended, how it greeted the proxy, and how often it ran the plugin.
    fn run(&self, hub: &Hub, program: &Path, args: &[&str]) -> (Output, Vec<String>, usize) {
        let (dir, tunnel) = (hub.unique_path("case"), Tunnel::start(hub.port(), self.delay));
        let expand = |text: &str| text.replace("$PROXY", &tunnel.address).replace("$DIR", dir.to_str().unwrap());
        let mut config: Value = serde_json::from_slice(&fs::read(hub.kubeconfig()).unwrap()).unwrap();
        for (section, fields) in &self.fields {
            let section = config.pointer_mut(section).unwrap().as_object_mut().unwrap();
            section.extend(fields.as_object().unwrap().clone());
            section.retain(|_, value| !value.is_null());
        }
        fs::create_dir_all(dir.join("no-roots")).unwrap();
        let always = [("config", expand(&config.to_string())), ("empty", String::new()), ("runs", String::new())];
        always.iter().chain(&self.files).for_each(|(name, text)| fs::write(dir.join(name), text).unwrap());

        let mut command = hub.command(program);
        command
            .args(args)
            .args(self.args.iter().map(|arg| expand(arg).replace("$TOKEN", hub.admin_token())))
            .env_remove("NO_PROXY")
            .env_remove("no_proxy");
        let env = [("KUBECONFIG", "$DIR/config"), ("SSL_CERT_FILE", "$DIR/empty"), ("SSL_CERT_DIR", "$DIR/no-roots")];
        command.envs(env.iter().chain(&self.env).map(|(name, value)| (name, expand(value))));
        let output = Output::of(&mut command, "").unwrap();
        (output, tunnel.greetings(), fs::read_to_string(dir.join("runs")).unwrap().lines().count())
    }

    /// What went otherwise than expected.
    fn check(&self, hub: &Hub) -> Vec<String> {
        let (kubectl, path) = (tools::Tool::Kubectl.require().unwrap(), PLACEMENT.path("default/web"));
        let (theirs, ours) = std::thread::scope(|scope| {
            let theirs = scope.spawn(|| self.run(hub, &kubectl, &["get", "--raw", &path]));
            let ours = self.run(hub, Path::new(BINARY), &["explain", "web"]);
            (theirs.join().unwrap(), ours)
        });
        let is_routed = |greetings: &[String]| match self.greeting {
            Some(expected) => !greetings.is_empty() && greetings.iter().all(|greeting| greeting.contains(expected)),
            None => greetings.is_empty(),
        };
        let kubectl_is_right = (theirs.0.code != Some(0)) == self.kubectl_fails && is_routed(&theirs.1);
        let runs = usize::from(self.files.iter().any(|(name, _)| *name == "printed"));
        let we_are_right = match self.cause {
            Some(cause) => ours.0.code == Some(2) && ours.0.stderr.contains(cause),
            None => ours.0.code == Some(0) && is_routed(&ours.1) && ours.2 == runs,
        };
        let wrong = [(kubectl_is_right, theirs), (we_are_right, ours)].into_iter().filter(|(is_right, _)| !is_right);
        wrong.map(|(_, outcome)| format!("{}: {outcome:?}", self.name)).collect()
    }
}

fn self_signed(edit: impl FnOnce(&mut CertificateParams)) -> CertifiedKey<KeyPair> {
    let (mut params, signing_key) =
        (CertificateParams::new(["127.0.0.1".into()]).unwrap(), KeyPair::generate().unwrap());
    edit(&mut params);
    CertifiedKey { cert: params.self_signed(&signing_key).unwrap(), signing_key }
}

fn wrapped_base64(text: &str) -> String {
    text.as_bytes().chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

fn proxy_cases(hub: &Hub) -> Vec<Case> {
    // No proxy is used for a loopback address. This one is the local host too, but doesn't count as one.
    let remote = json!({"server": format!("https://0.0.0.0:{}", hub.port()), "tls-server-name": "localhost"});
    let proxied = |name| case(name).cluster(remote.clone()).env("HTTPS_PROXY", "http://$PROXY");
    let by_url = |name, url: &str| case(name).cluster(json!({"proxy-url": url}));
    vec![
        proxied("HTTPS_PROXY").through("CONNECT 0.0.0.0:"),
        case("https_proxy, with no scheme").cluster(remote.clone()).env("https_proxy", "$PROXY").through("CONNECT"),
        proxied("NO_PROXY with a CIDR").env("NO_PROXY", ".svc, 0.0.0.0/8"),
        proxied("NO_PROXY for all").env("no_proxy", "*"),
        proxied("NO_PROXY for others, untidy").env("NO_PROXY", "10.0.0.0/8,,<local>,").through("CONNECT"),
        case("HTTPS_PROXY and a loopback server").env("HTTPS_PROXY", "http://$PROXY"),
        by_url("proxy-url beats NO_PROXY", "http://$PROXY").env("NO_PROXY", "*").through("CONNECT"),
        by_url("a proxy's password", "http://me:a%40b@$PROXY").through("Basic bWU6YUBi"),
        by_url("SOCKS", "socks5://$PROXY").through("SOCKS"),
        by_url("an unknown proxy", "ftp://$PROXY").broken().refused("proxy-url: use http://"),
        Case { delay: Duration::from_secs(6), ..by_url("slow to connect", "http://$PROXY").through("CONNECT") },
    ]
}

fn file_cases(hub: &Hub, certificate: &str, key: &str) -> Vec<Case> {
    let (token, authority) = (hub.admin_token(), fs::read_to_string(hub.certificate_file()).unwrap());
    let no_context = || case("no current context").set("", json!({"current-context": ""}));
    let bare_server = json!({"server": format!("127.0.0.1:{}", hub.port())});
    let empty = |names: &str| Value::from_iter(names.split(' ').map(|name| (name, "")));
    vec![
        case("a missing file").env("KUBECONFIG", "$DIR/missing:$DIR/empty::$DIR/config"),
        case("an empty context in an earlier file")
            .file("first", "current-context: \"\"\nclusters: null\n")
            .env("KUBECONFIG", "$DIR/first:$DIR/config"),
        no_context().flags(&["--context=hub"]),
        case("empty fields")
            .cluster(empty("certificate-authority-data proxy-url tls-server-name"))
            .user(empty("client-certificate client-certificate-data client-key client-key-data tokenFile"))
            .set("/users/0/user", empty("username password as as-uid"))
            .set("/users/0/user", json!({"token": token}))
            .set("/contexts/0/context", empty("namespace")),
        case("wrapped base64")
            .cluster(json!({"certificate-authority": "", "certificate-authority-data": wrapped_base64(&authority)}))
            .user(json!({
                "token": "", "client-certificate-data": wrapped_base64(certificate), "client-key-data": wrapped_base64(key),
            })),
        case("a token file with a newline").file("token", &format!("{token}\n")).user(json!({"tokenFile": "token"})),
        case("a token file beats a token").file("token", token).user(json!({"token": "old", "tokenFile": "token"})),
        case("a token with a newline").user(json!({"token": format!("{token}\n")})).broken(),
        case("a token of two lines").user(json!({"token": "a\nb"})).broken().refused("the token has a line break"),
        // kubectl speaks plain HTTP to it.
        case("a server with no scheme").cluster(bare_server).broken(),
        case("a server that is no URL").cluster(json!({"server": "https://"})).broken().refused("not an HTTP or HTTPS"),
        case("a plugin's token").plugin(json!({"token": token, "expirationTimestamp": seconds_from_now(3600)})),
        case("a plugin's certificate").plugin(json!({"clientCertificateData": certificate, "clientKeyData": key})),
        case("a plugin's nonsense").plugin(json!(7)).broken().refused("it printed no ExecCredential"),
        case("no roots").cluster(json!({"certificate-authority": null, "insecure-skip-tls-verify": true})),
        case("an X.509 v1 certificate").identity(VERSION_1).refused("must be X.509 version 3"),
        case("a P-521 key").identity(P_521).refused("and not P-521"),
    ]
}

fn flag_cases(hub: &Hub) -> Vec<Case> {
    let authority = fs::read_to_string(hub.certificate_file()).unwrap();
    let stale = |name| case(name).user(json!({"token": "stale"}));
    let untrusting = |name| case(name).cluster(json!({"certificate-authority": "absent.pem"}));
    let users = json!({"users": [{"name": "nobody", "user": {"token": "stale"}}, {"name": "me", "user": {"token": hub.admin_token()}}]});
    vec![
        stale("--token").flags(&["--token=$TOKEN"]),
        case("a --token of two lines").flags(&["--token=a\nb"]).broken().refused("the token has a line break"),
        case("--user").set("", users).set("/contexts/0/context", json!({"user": "nobody"})).flags(&["--user=me"]),
        case("an unknown --user").flags(&["--user=who"]).broken().refused("it has no user \"who\""),
        case("--as").flags(&["--as=jo"]).broken().refused("User \"jo\" cannot list"),
        case("--as-group").flags(&["--as=jo", "--as-group=staff", "--as-group=system:masters"]),
        case("--as-group alone").flags(&["--as-group=system:masters"]).broken().refused("--as <USER>"),
        untrusting("--certificate-authority")
            .file("ca.pem", &authority)
            .flags(&["--certificate-authority=$DIR/ca.pem"]),
        untrusting("--insecure-skip-tls-verify").flags(&["--insecure-skip-tls-verify"]),
        case("no --request-timeout").flags(&["--request-timeout=0"]),
    ]
}

#[test]
fn we_take_each_kubeconfig_that_kubectl_takes_or_name_the_cause() {
    let client = self_signed(|params| params.distinguished_name.push(DnType::OrganizationName, "system:masters"));
    let (certificate, key) = (client.cert.pem(), client.signing_key.serialize_pem());
    let options = Hub::options().crds(repository("crds")).client_ca([&certificate, VERSION_1, P_521].concat());
    let hub = options.start().unwrap();
    hub.create(placement("default/web", json!({})));

    let authority = self_signed(|params| params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained));
    let front = hub.proxy_presenting(&authority);
    let own_leaf = case("an authority that is its own leaf")
        .file("ca.pem", &authority.cert.pem())
        .cluster(json!({"server": format!("https://127.0.0.1:{}", front.port()), "certificate-authority": "ca.pem"}))
        .refused("presents a certificate authority as its own certificate");

    let hanging = hub.proxy();
    let _hang = hanging.inject(Rule::any(), Fault::Hang);
    let impatient = case("--request-timeout")
        .cluster(json!({"server": format!("https://127.0.0.1:{}", hanging.port())}))
        .flags(&["--request-timeout=100ms"])
        .broken()
        .refused("no answer in 1 s");
    let files = file_cases(&hub, &certificate, &key);
    let cases = [proxy_cases(&hub), files, flag_cases(&hub), vec![own_leaf, impatient]].concat();
    let wrong: Vec<_> = cases.iter().flat_map(|case| case.check(&hub)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn the_controller_works_through_a_proxy_and_runs_a_plugin_again_before_its_token_expires() {
    let hub = hub();
    let (mut trial, front) = (Trial::new(&hub), hub.proxy());
    let (tunnel, printed) = (Tunnel::start(front.port(), Duration::ZERO), hub.unique_path("printed"));
    grant(&hub, "plugged", controller_rules());
    let print = |token: &str| {
        let status = json!({"token": token, "expirationTimestamp": seconds_from_now(3)});
        replace_file(&printed, json!({"status": status}).to_string());
    };
    print(hub.admin_token());
    let kubeconfig = hub.kubeconfig_for(front.port(), json!({"exec": {"command": "cat", "args": [printed]}}));
    let mut config: Value = serde_json::from_slice(&fs::read(&kubeconfig).unwrap()).unwrap();
    config["clusters"][0]["cluster"]["proxy-url"] = json!(format!("http://{}", tunnel.address));
    replace_file(&kubeconfig, config.to_string());
    let _controller = hub.controller(BINARY).kubeconfig(kubeconfig).elect().start();
    trial.begin();

    let next = hub.service_account_token("default/plugged");
    print(&next);
    eventually("the next token is used", || front.requests(Rule::any()).iter().any(|request| request.token == next));
    trial.round_trip();
    assert!(!tunnel.greetings().is_empty());
}
