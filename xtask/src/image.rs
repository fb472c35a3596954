//! Writes the container image as an archive, with no registry, base image or container engine.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use crate::workspace;

const ROOTS: &str = "etc/ssl/certs/ca-certificates.crt";
const MEDIA: &str = "application/vnd.oci.image";

#[derive(clap::Args)]
pub struct Args {
    /// Pack this static Linux binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// The image's name [default: placewright, at the chart's appVersion]
    #[arg(long, value_name = "REPOSITORY:TAG")]
    tag: Option<String>,

    /// Where to write it [default: target/placewright-image.tar]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(Args { binary, tag, output }: Args) -> Result<()> {
    let chart: Value = serde_saphyr::from_str(&fs::read_to_string(workspace::path("charts/placewright/Chart.yaml"))?)?;
    let name = tag.unwrap_or_else(|| format!("placewright:{}", chart["appVersion"].as_str().unwrap_or_default()));
    let Some((_, tag)) = name.rsplit_once(':').filter(|(_, tag)| !tag.is_empty() && !tag.contains('/')) else {
        bail!("--tag must be like registry.example.com/placewright:0.2.0");
    };
    let binary = binary.as_deref().map_or_else(|| workspace::static_binary("release"), workspace::existing)?;
    let output = output.unwrap_or_else(|| workspace::path("target/placewright-image.tar"));
    write(&binary, &name, tag, &output)?;
    println!("wrote {name} to {}", output.display());
    Ok(())
}

/// `name` ends in `tag`.
pub fn write(binary: &Path, name: &str, tag: &str, output: &Path) -> Result<()> {
    let archive = archive(&fs::read(binary)?, name, tag).with_context(|| format!("can't pack {}", binary.display()))?;
    output.parent().map(fs::create_dir_all).transpose()?;
    fs::write(output, archive).with_context(|| format!("writing {}", output.display()))
}

/// An OCI layout, and beside it the `manifest.json` that Docker before 25 needs. The same input gives the same bytes.
fn archive(binary: &[u8], name: &str, tag: &str) -> Result<Vec<u8>> {
    let (architecture, layer) = (architecture(binary)?, layer(binary)?);
    let rootfs = json!({"type": "layers", "diff_ids": [format!("sha256:{}", sha256(&layer))]});
    let config =
        json!({"architecture": architecture, "os": "linux", "config": settings(), "rootfs": rootfs}).to_string();
    let describe = |kind: &str, blob: &[u8]| json!({"mediaType": format!("{MEDIA}.{kind}"), "digest": format!("sha256:{}", sha256(blob)), "size": blob.len()});
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": format!("{MEDIA}.manifest.v1+json"),
        "config": describe("config.v1+json", config.as_bytes()),
        "layers": [describe("layer.v1.tar", &layer)],
    })
    .to_string();
    let mut entry = describe("manifest.v1+json", manifest.as_bytes());
    entry["platform"] = json!({"architecture": architecture, "os": "linux"});
    entry["annotations"] = json!({"io.containerd.image.name": in_full(name), "org.opencontainers.image.ref.name": tag});

    let path = |blob: &[u8]| format!("blobs/sha256/{}", sha256(blob));
    let mut tar = Builder::new(Vec::new());
    for (file, content) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
        (
            "index.json",
            json!({"schemaVersion": 2, "mediaType": format!("{MEDIA}.index.v1+json"), "manifests": [entry]}),
        ),
        ("manifest.json", json!([{"Config": path(config.as_bytes()), "RepoTags": [name], "Layers": [path(&layer)]}])),
    ] {
        add(&mut tar, file, 0o644, content.to_string().as_bytes())?;
    }
    for blob in [config.as_bytes(), manifest.as_bytes(), &layer] {
        add(&mut tar, &path(blob), 0o644, blob)?;
    }
    Ok(tar.into_inner()?)
}

/// As the kubelet asks containerd for it.
fn in_full(name: &str) -> String {
    match name.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => name.into(),
        Some(_) => format!("docker.io/{name}"),
        None => format!("docker.io/library/{name}"),
    }
}

/// The Dockerfile says why.
fn settings() -> Value {
    json!({
        "User": "65532:65532",
        "Cmd": ["/placewright", "--help"],
        "Labels": {
            "org.opencontainers.image.title": "Placewright",
            "org.opencontainers.image.description": "A multi-cluster placement controller for the Open Cluster Management API",
            "org.opencontainers.image.licenses": "Apache-2.0",
        },
    })
}

fn layer(binary: &[u8]) -> Result<Vec<u8>> {
    // Mozilla's roots, and not this machine's, which may trust more.
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| {
        let lines: String = root.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    });
    let mut tar = Builder::new(Vec::new());
    for folder in ["etc/", "etc/ssl/", "etc/ssl/certs/"] {
        tar.append_data(&mut header(EntryType::Directory, 0o755, 0), folder, &[][..])?;
    }
    add(&mut tar, ROOTS, 0o644, roots.collect::<String>().as_bytes())?;
    add(&mut tar, "placewright", 0o755, binary)?;
    tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), "placement", "placewright")?;
    Ok(tar.into_inner()?)
}

fn add(tar: &mut Builder<Vec<u8>>, path: &str, mode: u32, content: &[u8]) -> Result<()> {
    Ok(tar.append_data(&mut header(EntryType::Regular, mode, content.len()), path, content)?)
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header
}

fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// From the ELF header. A binary that asks for a loader could not start, since the image has none.
fn architecture(elf: &[u8]) -> Result<&'static str> {
    const LOADER: usize = 3;
    let number = |at: usize, bytes: usize| {
        let bytes = elf.get(at..at.saturating_add(bytes)).context("it is cut short")?;
        anyhow::Ok(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    };
    ensure!(elf.starts_with(b"\x7fELF\x02\x01"), "it is not a 64-bit Linux program");
    let (table, size, segments) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    for segment in 0..segments {
        ensure!(number(table.saturating_add(segment * size), 4)? != LOADER, "it is not static");
    }
    match number(18, 2)? {
        62 => Ok("amd64"),
        183 => Ok("arm64"),
        _ => bail!("it is neither for amd64 nor for arm64"),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Read;

    use super::*;

    /// An ELF header for arm64, and one segment of this type.
    fn program(segment: u8) -> Vec<u8> {
        let mut elf = [&b"\x7fELF\x02\x01"[..], &[0; 114]].concat();
        (elf[18], elf[32], elf[54], elf[56], elf[64]) = (183, 64, 56, 1, segment);
        elf
    }

    fn unpack(tar: &[u8]) -> BTreeMap<String, Vec<u8>> {
        let read = |entry: std::io::Result<tar::Entry<&[u8]>>| {
            let (mut entry, mut content) = (entry.unwrap(), Vec::new());
            entry.read_to_end(&mut content).unwrap();
            (entry.path().unwrap().display().to_string(), content)
        };
        tar::Archive::new(tar).entries().unwrap().map(read).collect()
    }

    #[test]
    fn the_index_leads_to_the_layout_that_the_dockerfile_has() {
        let files = unpack(&archive(&program(1), "placewright:1", "1").unwrap());
        let blob = |it: &Value| &files[&format!("blobs/{}", it["digest"].as_str().unwrap().replace(':', "/"))];
        let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
        let manifest = parse(blob(&parse(&files["index.json"])["manifests"][0]));
        let (config, layer) = (parse(blob(&manifest["config"])), unpack(blob(&manifest["layers"][0])));
        assert_eq!((config["architecture"].as_str(), &layer["placewright"]), (Some("arm64"), &program(1)));
        assert!(String::from_utf8_lossy(&layer[ROOTS]).matches("BEGIN CERTIFICATE").count() > 50);

        let dockerfile = fs::read_to_string(workspace::path("Dockerfile")).unwrap();
        let mut copied: Vec<_> =
            dockerfile.split_whitespace().filter_map(|word| word.strip_prefix("/image/")).collect();
        copied.retain(|path| !path.is_empty());
        copied.sort_unstable();
        assert!(layer.keys().filter(|path| !path.ends_with('/')).eq(&copied), "{copied:?}");
        let settings = &config["config"];
        let labels = settings["Labels"].as_object().unwrap().iter().map(|(key, value)| format!("{key}={value}"));
        let user = format!("USER {}", settings["User"].as_str().unwrap());
        for line in labels.chain([user, format!("CMD {}", settings["Cmd"]).replace(',', ", ")]) {
            assert!(dockerfile.contains(&line), "{line}");
        }
    }

    #[test]
    fn a_binary_that_could_not_start_is_refused() {
        for (binary, why) in
            [(&program(3)[..], "not static"), (b"#!/bin/sh", "not a 64-bit"), (&program(1)[..60], "cut short")]
        {
            assert!(architecture(binary).unwrap_err().to_string().contains(why), "{why}");
        }
    }
}
