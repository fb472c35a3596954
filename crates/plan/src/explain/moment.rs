//! The moment of a dry run at which a placement is explained.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use api::text::{printable, some_of};
use engine::{Engine, Inspection, Inspector, Key, Settings};
use jiff::Timestamp;

use super::explanation::{Explanation, Verdict};
use crate::world::World;

/// On a hub, the other placements hold what they have published.
pub fn as_it_stands(
    world: &World,
    settings: Settings,
    key: &Key,
    cluster: Option<&str>,
    now: Timestamp,
) -> Result<Explanation> {
    of_standby(world.dry_run(settings, now)?.engine, key, cluster, now)
}

/// The same from an engine that has listed the hub, and stands by.
pub fn of_standby(engine: Engine, key: &Key, cluster: Option<&str>, now: Timestamp) -> Result<Explanation> {
    explain(engine.hints(key), &mut Inspector::new(engine, now), key, cluster)
}

/// Files may change other placements too. Once all is decided, a cluster would seem selected merely for being
/// published, so this stops where the placement's turn comes.
pub fn in_its_turn(
    world: &World,
    settings: Settings,
    key: &Key,
    cluster: Option<&str>,
    now: Timestamp,
) -> Result<Explanation> {
    let mut dry_run = world.dry_run(settings, now)?;
    let mut inspector = Inspector::new(dry_run.engine.clone(), now);
    inspector.decide_up_to(key);
    let mut explanation = explain(dry_run.engine.hints(key), &mut inspector, key, cluster)?;

    dry_run.decide();
    let mut inspector = Inspector::new(dry_run.engine, now);
    let Inspection { written, left_alone, .. } = inspect(&mut inspector, key)?;
    let last: BTreeSet<_> = written.iter().flat_map(|layout| layout.clusters()).map(|name| printable(name)).collect();
    let first = explanation.with_verdict(Verdict::Selected).chain(explanation.with_verdict(Verdict::Preempting));
    let stands = first.map(|cluster| cluster.name.as_str().into()).collect::<BTreeSet<_>>() == last;
    if !stands && !left_alone && explanation.holds.is_empty() {
        let clusters = if last.is_empty() { "no cluster".into() } else { some_of(last, 5) };
        explanation.hints.push(format!("This is its first evaluation. Once all is decided, it has {clusters}."));
    }
    Ok(explanation)
}

/// `hints` are about the present spec. If that is not applied, they may say what is wrong with it.
fn explain(hints: Vec<String>, inspector: &mut Inspector, key: &Key, cluster: Option<&str>) -> Result<Explanation> {
    let inspection = inspect(inspector, key)?;
    let mut explanation = Explanation::new(&inspection, cluster);
    let is_news = |hint: &String| inspection.has_unapplied_edit && !explanation.hints.contains(hint);
    let news: Vec<_> = hints.into_iter().filter(is_news).map(|hint| format!("In the edit: {hint}")).collect();
    explanation.hints.extend(news);
    Ok(explanation)
}

fn inspect<'a>(inspector: &'a mut Inspector, key: &Key) -> Result<Inspection<'a>> {
    inspector.inspect(key, &|| true).map_err(|_| anyhow!("can't evaluate the placement {key}"))
}
