//! A comment for a pull request. Users' text is always inside code, where it makes no link, mention or markup.

use std::io::{self, Write};

use api::text::{counted, cut, printable};
use plan::diff::{Action, Review, Verdict};

use super::diff::size;

/// A longer list is folded.
const UNFOLDED: usize = 10;
const MOST_LINES: usize = 50;
const LINE_BYTES: usize = 400;
/// GitHub takes 65,536 characters. The rest is for the verdict and the notes.
const PLACEMENTS_BYTES: usize = 40_000;

pub fn write(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    let title = match verdict.passed {
        Some(true) => "Placement plan: passed",
        Some(false) => "Placement plan: failed",
        None => "Placement plan",
    };
    writeln!(out, "### {title}\n")?;
    for failure in &verdict.failures {
        writeln!(out, "- **{}**: {}", failure.check, code(&failure.message))?;
    }
    writeln!(out, "{}{}", if verdict.failures.is_empty() { "" } else { "\n" }, verdict.summary)?;
    if !verdict.notes.is_empty() {
        write!(out, "\n{}", block(verdict.notes.iter().map(|note| format!("! {note}")).collect()))?;
    }

    let (shown, mut old): (Vec<_>, Vec<_>) =
        verdict.placements.iter().partition(|review| review.caused_by_edit || review.action != Action::None);
    let mut bytes = 0;
    let fits = |section: &String| {
        bytes += section.len();
        bytes <= PLACEMENTS_BYTES
    };
    let sections: Vec<_> = shown.iter().copied().map(section).take_while(fits).collect();
    let (first, rest) = sections.split_at(sections.len().min(UNFOLDED));
    write!(out, "{}", first.concat())?;
    if !rest.is_empty() {
        write!(out, "\n{}", fold(&counted(rest.len(), "more placement"), rest.concat().trim_start()))?;
    }
    if shown.len() > sections.len() {
        writeln!(
            out,
            "\nNo room for {}: see `-o diff-json`.",
            counted(shown.len() - sections.len(), "more placement")
        )?;
    }
    old.retain(|review| !review.problems.is_empty());
    if !old.is_empty() {
        writeln!(
            out,
            "\nLeft out: {} with only problems that this edit doesn't cause.",
            counted(old.len(), "placement")
        )?;
    }
    Ok(())
}

fn section(review: &Review) -> String {
    let size = size(review.action, review.clusters_before, review.clusters_after);
    const ANYWAY: &str = ", even without this edit";
    let aside = |caused: bool| if caused || !review.caused_by_edit { "" } else { ANYWAY };
    let problems =
        review.problems.iter().map(|it| format!("! {}{}: {}", it.kind, aside(it.caused_by_edit), it.message));
    let moves = review.removed.iter().map(|it| ('-', it)).chain(review.added.iter().map(|it| ('+', it)));
    let moves = moves.map(|(sign, it)| format!("{sign} {}: {}{}", it.cluster, it.message, aside(it.caused_by_edit)));
    let others = review.other_changes.iter().map(|line| format!("~ {line}"));
    let lines = block(problems.chain(moves).chain(others).collect());
    let aside = if review.caused_by_edit { "" } else { ANYWAY };
    format!("\n**{}**: {size}{aside}\n\n{lines}", code(&review.placement.to_string()))
}

/// Each line must start with a sign and a space, so that none can close the fence.
fn block(lines: Vec<String>) -> String {
    let fenced = |lines: &[String]| {
        let text: String = lines.iter().map(|line| one_line(line) + "\n").collect();
        if text.is_empty() { text } else { format!("~~~diff\n{text}~~~\n") }
    };
    let (first, rest) = lines.split_at(lines.len().min(UNFOLDED));
    let (folded, left_out) = rest.split_at(rest.len().min(MOST_LINES - UNFOLDED));
    if rest.is_empty() {
        return fenced(first);
    }
    let more = if left_out.is_empty() { String::new() } else { format!("\nAnd {} more.\n", left_out.len()) };
    format!("{}\n{}", fenced(first), fold(&counted(rest.len(), "more line"), &(fenced(folded) + &more)))
}

fn fold(title: &str, text: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{text}\n</details>\n")
}

fn code(text: &str) -> String {
    let text = one_line(text);
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

fn one_line(text: &str) -> String {
    cut(printable(text).into_owned(), LINE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_code() {
        assert_eq!(code("@team <b>"), "`@team <b>`");
        assert_eq!(code("`a`` [b](c)"), "``` `a`` [b](c) ```");
        let block = block(vec!["! a\n~~~\r</details>".into()]);
        assert_eq!(block.split(['\n', '\r']).count(), 4, "{block}");
    }
}
