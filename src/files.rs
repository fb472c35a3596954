//! Finds and reads the files that a command is given, as kubectl does.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use api::input::{KUSTOMIZATION_FILES, Loaded, Loader, Problems};
use api::text::printable;
use clap::ValueHint;

/// The limit on all the input together, in MiB. That is about 100 KiB for each of 10,000 clusters.
const MAX_INPUT_MIB: u64 = 1024;
const MIB: u64 = 1024 * 1024;
const STDIN: &str = "-";

/// Where the manifests are, by kubectl's flags.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Files {
    /// A file of manifests, a directory of .yaml, .yml and .json files, or - for standard input; repeat it for more
    #[arg(short = 'f', long = "filename", value_name = "FILE", value_hint = ValueHint::AnyPath, help_heading = "Input")]
    pub paths: Vec<PathBuf>,

    /// Also read the subdirectories of each directory given with -f, but follow no link to one
    #[arg(short = 'R', long, help_heading = "Input")]
    pub recursive: bool,

    /// A kustomization's directory, which `kubectl kustomize` builds; repeat it for more
    #[arg(short = 'k', long = "kustomize", value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Input")]
    pub kustomizations: Vec<PathBuf>,
}

impl Files {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.kustomizations.is_empty()
    }

    /// Another version of these files, to be read in the same way. With `-k`, a kustomization among them is built.
    pub fn counterpart(&self, paths: &[PathBuf]) -> Self {
        let is_built = |path: &PathBuf| {
            !self.kustomizations.is_empty() && KUSTOMIZATION_FILES.iter().any(|name| path.join(name).is_file())
        };
        let (kustomizations, paths) = paths.iter().cloned().partition(is_built);
        Self { paths, recursive: self.recursive, kustomizations }
    }
}

impl From<Vec<PathBuf>> for Files {
    fn from(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }
}

/// An object that needs a namespace and names none gets `default_namespace`.
pub fn read(files: &Files, default_namespace: &str) -> Result<Loaded, Problems> {
    let mut loader = Loader::new(default_namespace);
    read_each(files, MAX_INPUT_MIB, |file, bytes| loader.load(file, bytes));
    loader.finish()
}

/// Calls `each` with the name of every file, once however often it is given, and its bytes or what went wrong.
fn read_each(given: &Files, max_mib: u64, mut each: impl FnMut(&str, Result<&[u8], String>)) {
    let mut seen = HashSet::new();
    let mut left = max_mib * MIB;
    let too_much = || Err(format!("takes the input over its limit of {max_mib} MiB"));
    for path in &given.paths {
        let files = files_at(path, given.recursive).unwrap_or_else(|problem| {
            each(&name(path), Err(problem));
            Vec::new()
        });
        for file in files.iter().filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.into()))) {
            match read_within(file, left) {
                Ok(Some(bytes)) => {
                    left -= bytes.len() as u64;
                    each(&name(file), Ok(&bytes));
                }
                Ok(None) => return each(&name(file), too_much()),
                Err(_) if file.to_string_lossy().contains("://") => {
                    each(&name(file), Err("URLs are not fetched; download it, or pipe it to `-f -`".into()));
                }
                Err(error) => each(&name(file), Err(format!("cannot be read: {error}"))),
            }
        }
    }
    for directory in &given.kustomizations {
        let output = format!("<kubectl kustomize {}>", printable(&directory.to_string_lossy()));
        match kustomize(directory) {
            Ok(bytes) if bytes.len() as u64 > left => return each(&output, too_much()),
            Ok(bytes) => {
                left -= bytes.len() as u64;
                each(&output, Ok(&bytes));
            }
            Err(problem) => each(&output, Err(problem)),
        }
    }
}

fn kustomize(directory: &Path) -> Result<Vec<u8>, String> {
    let run = Command::new("kubectl").args(["kustomize", "--"]).arg(directory).output();
    let output = run.map_err(|error| format!("-k needs kubectl on the PATH, and it cannot be run: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    Err(format!("failed ({}): {}", output.status, printable(&said)))
}

fn name(path: &Path) -> String {
    if path.as_os_str() == STDIN { "<stdin>".into() } else { printable(&path.to_string_lossy()).into_owned() }
}

fn files_at(path: &Path, recursive: bool) -> Result<Vec<PathBuf>, String> {
    if path.as_os_str() == STDIN || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let files = manifests_in(path, recursive)?;
    if files.is_empty() {
        let fix = if recursive { "" } else { "; add -R to read its subdirectories" };
        return Err(format!("has no .yaml, .yml or .json file{fix}"));
    }
    Ok(files)
}

/// By name. As with kubectl, a link to a directory is not followed, so there can be no loop.
fn manifests_in(root: &Path, recursive: bool) -> Result<Vec<PathBuf>, String> {
    let (mut files, mut directories) = (Vec::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        let entries: Vec<PathBuf> = fs::read_dir(&directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(|error| format!("cannot read {}: {error}", name(&directory)))?;
        for path in entries {
            if path.is_dir() {
                directories.extend(Some(path).filter(|path| recursive && !path.is_symlink()));
            } else if path.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json") {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// `None` if there are more than `limit` bytes.
fn read_within(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if path.as_os_str() == STDIN {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        if file.metadata()?.len() > limit {
            return Ok(None);
        }
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placement(name: &str) -> String {
        format!("apiVersion: {}/v1beta1\nkind: Placement\nmetadata:\n  name: web-{name}\nspec: {{}}", api::GROUP)
    }

    #[test]
    fn a_directory_is_its_manifests_by_name_each_once() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("below.yaml")).unwrap();
        for (file, name) in
            [("2.yml", "b"), ("1.yaml", "a"), ("3.json", "c"), ("4.txt", "d"), ("below.yaml/5.yaml", "e")]
        {
            fs::write(dir.path().join(file), placement(name)).unwrap();
        }
        let loaded =
            read(&vec![dir.path().into(), dir.path().join("./1.yaml"), dir.path().join("4.txt")].into(), "team")
                .unwrap();
        let names: Vec<_> = loaded.documents.iter().map(|document| document.object.metadata().name.as_str()).collect();
        assert_eq!(names, ["web-a", "web-b", "web-c", "web-d"]);
        assert_eq!(loaded.documents[0].object.metadata().namespace, "team");
        assert!(read(&Files::default(), "team").unwrap().documents.is_empty());
    }

    #[test]
    fn paths_that_give_nothing_say_why() {
        let dir = tempfile::tempdir().unwrap();
        let huge = tempfile::NamedTempFile::with_prefix_in("huge", dir.path()).unwrap();
        huge.as_file().set_len(MAX_INPUT_MIB * 1024 * 1024 + 1).unwrap();
        let paths =
            [dir.path().into(), dir.path().join("gone"), "https://example.com/a.yaml".into(), huge.path().into()];
        let texts: Vec<_> =
            read(&paths.to_vec().into(), "default").unwrap_err().0.into_iter().map(|message| message.text).collect();
        insta::assert_snapshot!(texts.join("\n"), @r"
    has no .yaml, .yml or .json file; add -R to read its subdirectories
    cannot be read: No such file or directory (os error 2)
    URLs are not fetched; download it, or pipe it to `-f -`
    takes the input over its limit of 1024 MiB
    ");
    }

    #[test]
    fn the_limit_is_on_all_files_together() {
        let dir = tempfile::tempdir().unwrap();
        for (name, size) in [("a.yaml", 1024 * 1024 - 1), ("b.yaml", 1), ("c.yaml", 1)] {
            fs::write(dir.path().join(name), vec![b' '; size]).unwrap();
        }
        let mut read = Vec::new();
        read_each(&vec![dir.path().into()].into(), 1, |_, bytes| read.push(bytes.is_ok()));
        assert_eq!(read, [true, true, false]);
    }
}
