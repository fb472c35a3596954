//! An explanation for people: the funnel, the ranking, the rejections, what is published, and hints.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use api::text::{counted, some_of};
use plan::explain::{Cluster, Explanation, Reason, State, Verdict};

use super::ranking::{Ranking, mark};
use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Overflow, Table};

/// Without `--all`: how many kinds of rejection, lines for each, names on a line, and hints.
const MOST_CAUSES: usize = 8;
const LINES_PER_CAUSE: usize = 4;
const NAMES_PER_LINE: usize = 2;
const MOST_HINTS: usize = 10;
/// Names that are longer together than this don't push all the other lines' reasons aside.
const WIDEST_NAMES: usize = 40;

pub struct Page<'a> {
    pub explanation: &'a Explanation,
    /// The one cluster to explain.
    pub cluster: Option<&'a str>,
    pub all: bool,
    /// Whether to say what is published.
    pub compares: bool,
    pub palette: Palette,
}

/// Clusters outside the ranking, and what they have in common.
struct Line {
    mark: (Tone, &'static str),
    names: String,
    text: String,
}

impl Page<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let explanation = self.explanation;
        self.write_head(out)?;
        let ranking = Ranking::new(explanation, self.palette);
        match self.cluster.and_then(|name| explanation.clusters.iter().find(|cluster| cluster.name == name)) {
            Some(cluster) => {
                self.write_cluster(out, cluster)?;
                ranking.write(out, &ranking.rows_about(cluster))?;
            }
            None => {
                ranking.write(out, &ranking.rows(self.all))?;
                self.write_lines(out, &self.lines())?;
            }
        }
        super::shares::write(out, explanation, (self.cluster, self.all), self.palette)?;
        self.write_copies(out)?;
        self.write_foot(out)
    }

    fn write_copies(&self, out: &mut dyn Write) -> io::Result<()> {
        let wanted = self.explanation.copies.iter().filter(|it| self.cluster.is_none_or(|name| it.cluster == name));
        let (ready, unready): (Vec<_>, Vec<_>) = wanted.partition(|copy| copy.ready);
        if !ready.is_empty() || !unready.is_empty() {
            writeln!(out)?;
        }
        if !ready.is_empty() {
            let clusters = some_of(ready.iter().map(|copy| &copy.cluster), self.limit(LINES_PER_CAUSE));
            writeln!(out, "{} {clusters}", self.palette.paint(Tone::Good, "Ready:"))?;
        }
        let (label, mut unready) = (self.palette.paint(Tone::Warning, "Not ready:"), unready.into_iter());
        for copy in unready.by_ref().take(self.limit(MOST_CAUSES)) {
            writeln!(out, "{label} {}: {}", copy.cluster, copy.reasons.join("; "))?;
        }
        match unready.len() {
            0 => Ok(()),
            rest => writeln!(out, "{label} --all shows {rest} more."),
        }
    }

    fn limit(&self, most: usize) -> usize {
        if self.all { usize::MAX } else { most }
    }

    fn write_head(&self, out: &mut dyn Write) -> io::Result<()> {
        let Explanation { namespace, name, cluster_sets, funnel, number_of_clusters, .. } = self.explanation;
        let sets = match cluster_sets.len() {
            0 => "no set".into(),
            1 | 2 => format!("set{} {}", if cluster_sets.len() == 1 { "" } else { "s" }, cluster_sets.join(", ")),
            count => counted(count, "set"),
        };
        let (mut steps, mut before, mut selected) = (vec![sets], 0, 0);
        for step in funnel {
            let words = match &*step.name {
                "Selected" => {
                    selected = step.clusters;
                    None
                }
                name if name != "Candidates" && step.clusters == before => None,
                _ => Some(format!("{} {}", step.clusters, step.words())),
            };
            steps.extend(words);
            before = step.clusters;
        }
        // Overflow comes on top of the number.
        let wanted = number_of_clusters
            .filter(|&number| selected <= number)
            .map(|number| format!(" of {number}"))
            .unwrap_or_default();
        let tone = if selected < number_of_clusters.unwrap_or(1) { Tone::Warning } else { Tone::Good };
        let (title, result) = (format!("{namespace}/{name}"), format!("{selected}{wanted} selected"));
        let (title, result) = (self.palette.paint(Tone::Strong, &title), self.palette.paint(tone, &result));
        writeln!(out, "{title}\n{} → {result}", steps.join(" → "))?;
        match &self.explanation.misconfiguration {
            Some(problem) => writeln!(out, "\n{} {problem}", self.palette.paint(Tone::Bad, "Misconfigured:")),
            None => Ok(()),
        }
    }

    fn write_cluster(&self, out: &mut dyn Write, cluster: &Cluster) -> io::Result<()> {
        let verdict = match cluster.verdict {
            Verdict::Selected => "is selected".into(),
            Verdict::PassedOver => "is eligible, but passed over".into(),
            Verdict::Preempting => format!("is selected once {}", eviction(cluster, usize::MAX)),
            Verdict::Rejected => "is rejected".into(),
            Verdict::NotEvaluated => "is not selected".into(),
            Verdict::NotCandidate => "is no candidate".into(),
        };
        let ((tone, mark), name) = (mark(cluster.verdict), self.palette.paint(Tone::Strong, &cluster.name));
        let colon = if cluster.reasons.is_empty() { "" } else { ":" };
        writeln!(out, "\n{} {name} {verdict}{colon}", self.palette.paint(tone, mark))?;
        cluster.reasons.iter().try_for_each(|reason| writeln!(out, "    {}", reason.sentence()))
    }

    fn lines(&self) -> Vec<Line> {
        let explanation = self.explanation;
        let mut lines = Vec::new();
        let mut preempting = explanation.with_verdict(Verdict::Preempting);
        for cluster in preempting.by_ref().take(self.limit(MOST_CAUSES)) {
            let text = format!("selected once {}", eviction(cluster, self.limit(LINES_PER_CAUSE)));
            lines.push(Line { mark: mark(cluster.verdict), names: cluster.name.clone(), text });
        }
        lines.extend(self.line(&preempting.collect::<Vec<_>>(), "selected once others are preempted".into()));

        for verdict in [Verdict::Selected, Verdict::NotCandidate, Verdict::Rejected] {
            let unranked = explanation.with_verdict(verdict).filter(|cluster| cluster.rank.is_none());
            let mut causes = grouped(unranked, |reason| &reason.message).into_iter();
            for (_, clusters) in causes.by_ref().take(self.limit(MOST_CAUSES)) {
                self.add_cause(&mut lines, &clusters);
            }
            let rest: Vec<_> = causes.flat_map(|(_, clusters)| clusters).collect();
            lines.extend(self.line(&rest, "other reasons, which --all lists".into()));
        }
        lines
    }

    /// The clusters share the message of their first reason.
    fn add_cause(&self, lines: &mut Vec<Line>, clusters: &[&Cluster]) {
        if self.all {
            let reasons =
                |cluster: &Cluster| cluster.reasons.iter().map(Reason::sentence).collect::<Vec<_>>().join("; also ");
            return lines.extend(clusters.iter().filter_map(|cluster| self.line(&[cluster], reasons(cluster))));
        }
        let findings = grouped(clusters.iter().copied(), |reason| &reason.found);
        let shown = if findings.len() > LINES_PER_CAUSE { LINES_PER_CAUSE - 1 } else { LINES_PER_CAUSE };
        let mut findings = findings.into_iter();
        for (reason, clusters) in findings.by_ref().take(shown) {
            lines.extend(self.line(&clusters, reason.sentence()));
        }
        let rest: Vec<_> = findings.flat_map(|(_, clusters)| clusters).collect();
        let reason = rest.first().and_then(|cluster| cluster.reasons.first());
        lines.extend(
            reason.and_then(|reason| self.line(&rest, format!("{}; --all shows what each has", reason.message))),
        );
    }

    fn line(&self, clusters: &[&Cluster], text: String) -> Option<Line> {
        let most = if clusters.len() > NAMES_PER_LINE { 1 } else { NAMES_PER_LINE };
        let names = some_of(clusters.iter().map(|cluster| &cluster.name), most);
        Some(Line { mark: mark(clusters.first()?.verdict), names, text })
    }

    fn write_lines(&self, out: &mut dyn Write, lines: &[Line]) -> io::Result<()> {
        let mut table = Table::new(Overflow::Keep);
        for Line { mark: (tone, _), names, text } in lines {
            match names.chars().count() <= WIDEST_NAMES {
                true => table.push(*tone, [names, text]),
                false => table.push_across(*tone, &format!("{names}  {text}")),
            }
        }
        for (index, (Line { mark: (_, mark), .. }, (tone, text))) in lines.iter().zip(table.lines()).enumerate() {
            let gap = if index == 0 { "\n" } else { "" };
            writeln!(out, "{gap}{} {}", self.palette.paint(tone, mark), text.trim_end())?;
        }
        Ok(())
    }

    fn write_foot(&self, out: &mut dyn Write) -> io::Result<()> {
        let Explanation { published, holds, hints, .. } = self.explanation;
        if self.compares || !holds.is_empty() || !hints.is_empty() {
            writeln!(out)?;
        }
        if self.compares {
            let tone = if published.state == State::Current { Tone::Faint } else { Tone::Warning };
            writeln!(out, "{}", self.palette.paint(tone, &published.message))?;
        }
        for hold in holds {
            writeln!(
                out,
                "{} {}",
                self.palette.paint(Tone::Warning, &format!("Held ({}):", hold.reason)),
                hold.message
            )?;
        }
        let (label, mut hints) = (self.palette.paint(Tone::Warning, "Hint:"), hints.iter());
        hints.by_ref().take(self.limit(MOST_HINTS)).try_for_each(|hint| writeln!(out, "{label} {hint}"))?;
        match hints.len() {
            0 => Ok(()),
            rest => writeln!(out, "{label} --all shows {rest} more."),
        }
    }
}

/// By a part of their first reason, the largest group first.
fn grouped<'a>(
    clusters: impl Iterator<Item = &'a Cluster>,
    part: fn(&Reason) -> &String,
) -> Vec<(&'a Reason, Vec<&'a Cluster>)> {
    let mut groups = BTreeMap::new();
    for (reason, cluster) in clusters.filter_map(|cluster| Some((cluster.reasons.first()?, cluster))) {
        groups.entry(part(reason)).or_insert((reason, Vec::new())).1.push(cluster);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(_, clusters)| Reverse(clusters.len()));
    groups
}

fn eviction(cluster: &Cluster, most: usize) -> String {
    match cluster.victims.len() {
        0 => "the placements that it preempted have left".into(),
        _ => format!("it has preempted {}", some_of(&cluster.victims, most)),
    }
}
