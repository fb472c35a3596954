//! From paths to text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::api::text::printable;
use crate::api::yaml::SyntaxError;

const MIB: u64 = 1024 * 1024;
const STDIN: &str = "-";

/// Calls `each` with the name of every file, once however often it is given, and its bytes or what went wrong.
pub(super) fn read_each(paths: &[PathBuf], max_mib: u64, mut each: impl FnMut(&str, Result<&[u8], String>)) {
    let mut seen = HashSet::new();
    let mut left = max_mib * MIB;
    for path in paths {
        let files = files_at(path).unwrap_or_else(|problem| {
            each(&name(path), Err(problem));
            Vec::new()
        });
        for file in files.iter().filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.into()))) {
            match read_within(file, left) {
                Ok(Some(bytes)) => {
                    left -= bytes.len() as u64;
                    each(&name(file), Ok(&bytes));
                }
                Ok(None) => return each(&name(file), Err(format!("takes the input over its limit of {max_mib} MiB"))),
                Err(_) if file.to_string_lossy().contains("://") => {
                    each(&name(file), Err("URLs are not fetched; download it, or pipe it to `-f -`".into()));
                }
                Err(error) => each(&name(file), Err(format!("cannot be read: {error}"))),
            }
        }
    }
}

fn name(path: &Path) -> String {
    if path.as_os_str() == STDIN { "<stdin>".into() } else { printable(&path.to_string_lossy()).into_owned() }
}

/// As with kubectl, a directory stands for the manifests directly within it, by name.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, String> {
    if path.as_os_str() == STDIN || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files: Vec<PathBuf> = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| format!("cannot be read: {error}"))?;
    files.retain(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json"));
    files.retain(|file| !file.is_dir());
    files.sort();
    if files.is_empty() {
        return Err("has no .yaml, .yml or .json file; give each subdirectory its own -f".into());
    }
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

/// UTF-8, unless a byte order mark says UTF-16.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, SyntaxError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let at = |bad: char, problem: String| {
        let line = text.split('\n').position(|line| line.contains(bad)).map_or(0, |index| index + 1);
        Err(SyntaxError { line, problem })
    };
    if text.contains('\0') {
        at('\0', "has NUL bytes, as binary files and UTF-16 without a byte order mark do; save it as UTF-8".into())
    } else if malformed {
        at(char::REPLACEMENT_CHARACTER, format!("is not valid {}; save it as UTF-8", encoding.name()))
    } else {
        Ok(text)
    }
}
