//! The hub's keys and tokens, and kubeconfigs that use them.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rcgen::{CertifiedKey, KeyPair};
use serde_json::json;

use crate::kind::{SERVICE_ACCOUNT, split_key};
use crate::objects::object;
use crate::{Hub, must};

pub struct Credentials {
    pub serving: CertifiedKey<KeyPair>,
    pub admin_token: String,
}

impl Credentials {
    /// Makes new ones, and writes the files that the API server reads.
    pub fn create(dir: &Path, address: Ipv4Addr) -> Result<Self> {
        let serving = rcgen::generate_simple_self_signed([address.to_string(), "localhost".to_owned()])?;
        let signer = KeyPair::generate()?;
        let admin_token = format!("{:032x}", rand::random::<u128>());
        fs::write(dir.join("tls.crt"), serving.cert.pem())?;
        fs::write(dir.join("tls.key"), serving.signing_key.serialize_pem())?;
        fs::write(dir.join("sa.key"), signer.serialize_pem())?;
        fs::write(dir.join("sa.pub"), signer.public_key_pem())?;
        fs::write(dir.join("tokens.csv"), format!("{admin_token},admin,admin,system:masters\n"))?;
        Ok(Self { serving, admin_token })
    }
}

impl Hub {
    /// The token of a user who may do anything.
    pub fn admin_token(&self) -> &str {
        &self.credentials.admin_token
    }

    /// The PEM certificate that the API server presents, for clients to trust.
    pub fn certificate_file(&self) -> PathBuf {
        self.dir().join("tls.crt")
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("kubeconfig")
    }

    /// A new token of the ServiceAccount `"namespace/name"`, which is created, without rights, if it is missing.
    #[track_caller]
    pub fn service_account_token(&self, key: &str) -> String {
        if self.find(SERVICE_ACCOUNT, key).is_none() {
            self.create(object(SERVICE_ACCOUNT, key));
        }
        let request = json!({"metadata": {"name": split_key(key).1}, "spec": {"expirationSeconds": 86_400}});
        let reply = must(self.call("POST", &format!("{}/token", SERVICE_ACCOUNT.path(key)), Some(&request)));
        reply["status"]["token"].as_str().unwrap_or_default().to_owned()
    }

    /// A kubeconfig for the ServiceAccount `"namespace/name"`.
    #[track_caller]
    pub fn kubeconfig_for_service_account(&self, key: &str) -> PathBuf {
        self.kubeconfig_for(self.port(), json!({"token": self.service_account_token(key)}))
    }

    /// A kubeconfig for any loopback port and user, such as `{"token": …}` or `{"tokenFile": …}`.
    #[track_caller]
    pub fn kubeconfig_for(&self, port: u16, user: serde_json::Value) -> PathBuf {
        let path = self.unique_path("kubeconfig");
        must(self.write_kubeconfig(&path, port, user));
        path
    }

    pub(crate) fn write_kubeconfig(&self, path: &Path, port: u16, user: serde_json::Value) -> Result<()> {
        let cluster = json!({"server": format!("https://{}:{port}", self.address()), "certificate-authority": self.certificate_file()});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "hub",
            "clusters": [{"name": "hub", "cluster": cluster}],
            "users": [{"name": "hub", "user": user}],
            "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "hub"}}],
        });
        fs::write(path, config.to_string())?;
        // Helm warns about a kubeconfig that others can read.
        Ok(fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?)
    }
}
