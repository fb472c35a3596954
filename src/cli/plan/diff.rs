//! What would change on a hub, for people.

use std::io::{self, Write};

use api::text::counted;
use plan::diff::{Action, Change, Diff, LineKind};

use crate::cli::output::{Palette, Tone};

pub fn write(out: &mut dyn Write, diff: &Diff, palette: Palette) -> io::Result<()> {
    for (key, Change { action, comes_anyway, before, after, lines, .. }) in &diff.changes {
        let aside = if *comes_anyway { ", even without these edits" } else { "" };
        writeln!(out, "{}: {}{aside}", palette.paint(Tone::Strong, &key.to_string()), size(*action, *before, *after))?;
        for (kind, line) in lines {
            let (tone, sign) = style(*kind);
            writeln!(out, "  {}", palette.paint(tone, &format!("{sign} {line}")))?;
        }
        writeln!(out)?;
    }
    diff.notes.iter().try_for_each(|(kind, note)| writeln!(out, "{}\n", palette.paint(style(*kind).0, note)))?;
    if !diff.ignored_by_ocm.is_empty() {
        writeln!(out, "These use something that OCM's controller ignores:")?;
        for (key, uses) in &diff.ignored_by_ocm {
            writeln!(out, "  {}: {}", palette.paint(Tone::Strong, &key.to_string()), uses.join(", "))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", diff.summary())
}

/// How many clusters a placement has, and would have.
pub fn size(action: Action, before: usize, after: usize) -> String {
    match action {
        Action::Create => format!("a first decision, of {}", counted(after, "cluster")),
        Action::Delete => format!("deleted, with {}", counted(before, "cluster")),
        _ if before == after => counted(after, "cluster"),
        _ => format!("from {before} to {}", counted(after, "cluster")),
    }
}

fn style(kind: LineKind) -> (Tone, char) {
    match kind {
        LineKind::Lost => (Tone::Bad, '-'),
        LineKind::Gained => (Tone::Good, '+'),
        LineKind::Changed => (Tone::Warning, '~'),
        LineKind::Resolved => (Tone::Good, '~'),
        LineKind::Warning => (Tone::Warning, '!'),
        LineKind::Error => (Tone::Bad, '!'),
    }
}
