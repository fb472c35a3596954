//! Gives each entry of a layout its share of the replicas, and its values.

use std::sync::Arc;

use api::{LEAVING_KEY, REPLICAS_KEY};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::reason::{Fields, LONGEST_REASON, Reason};
use super::slices::{Entry, Layout};
use super::webster::{Claim, divide};
use crate::cache::{Bits, Cache, ClusterId, Name};
use crate::policy::{Outputs, Replicas, Role};
use crate::select::cel::{Group, Scalar};

/// What the clusters that stay keep of their entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    /// Their values, and their shares unless there is something to divide anew. A rate limit holds the rest.
    WhatCanWait,
    /// Their values and their shares, which can only grow. A freeze holds the rest.
    Everything,
}

/// What a placement's expressions gave for a cluster in a group, in their order.
pub trait Answers {
    fn get(&self, cluster: ClusterId, group: &Group) -> Option<&[Scalar]>;
}

#[derive(Clone, Copy)]
pub struct Shares<'a> {
    pub outputs: &'a Outputs,
    pub cache: &'a Cache,
    pub answers: &'a dyn Answers,
    pub previous: &'a Layout,
    pub leaving: &'a [ClusterId],
    /// Selected clusters that keep their values, and on which no expression is run.
    pub unfit: &'a Bits,
    pub keep: Keep,
}

/// How the entries came about.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// By name, if there are replicas.
    pub portions: Vec<Portion>,
    pub failures: Vec<Failure>,
    /// Until these have their answers, the layout is not fit to be published.
    pub unanswered: Vec<(ClusterId, Group)>,
}

#[derive(Clone, Debug)]
pub struct Portion {
    pub cluster: ClusterId,
    /// In thousandths, or None on an error.
    pub weight: Option<u64>,
    pub max: Option<u32>,
    pub replicas: u32,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// Its position among the placement's.
    pub expression: usize,
    pub cluster: ClusterId,
    pub message: Arc<str>,
}

/// A selected cluster.
struct Row<'a> {
    cluster: ClusterId,
    answers: &'a [Scalar],
    is_new: bool,
    old: Option<&'a Reason>,
}

impl Shares<'_> {
    pub fn apply(&self, layout: Layout) -> (Layout, Account) {
        let mut account = Account::default();
        if self.outputs.is_empty() && self.previous.entries().all(|entry| entry.reason.is_none()) {
            return (layout, account);
        }
        let previous: HashMap<&Name, &Entry> = self.previous.entries().map(|entry| (&entry.cluster, entry)).collect();
        let leaving: HashSet<ClusterId> = self.leaving.iter().copied().collect();
        let (mut rows, mut reasons) = (Vec::new(), HashMap::default());
        for slice in layout.slices() {
            let group = Group { index: slice.group_index, name: slice.group_name.clone() };
            for name in slice.entries.iter().map(|entry| &entry.cluster) {
                let Some(cluster) = self.cache.id(name) else { continue };
                let old = previous.get(name).and_then(|entry| entry.reason.as_deref());
                if leaving.contains(&cluster) {
                    let fields = (old.is_some() || !self.outputs.is_empty()).then(|| old.map(kept).unwrap_or_default());
                    reasons.extend(fields.map(|fields| (cluster, with(fields, LEAVING_KEY, Some(true)))));
                    continue;
                }
                let answers =
                    if self.unfit.contains(cluster) { Some(&[][..]) } else { self.answers.get(cluster, &group) };
                account.unanswered.extend(answers.is_none().then(|| (cluster, group.clone())));
                rows.push(Row {
                    cluster,
                    answers: answers.unwrap_or_default(),
                    is_new: !previous.contains_key(name),
                    old,
                });
            }
        }
        rows.sort_unstable_by_key(|row| self.cache.name_ranks()[row.cluster]);
        self.divide(&rows, &mut account);
        for (index, row) in rows.iter().enumerate() {
            let share = account.portions.get(index).map(|portion| portion.replicas);
            let fields = match (self.keep != Keep::Nothing || self.unfit.contains(row.cluster)) && !row.is_new {
                true => row.old.map(kept).or(share.map(|_| Fields::new())).map(|old| with(old, REPLICAS_KEY, share)),
                false => (share.is_some() || !self.outputs.is_empty()).then(|| self.fields(row, share, &mut account)),
            };
            reasons.extend(fields.map(|fields| (row.cluster, fields)));
        }
        let reason = |name: &Name| Some(Arc::new(Reason::new(reasons.get(&self.cache.id(name)?)?)));
        (layout.with_reasons(reason), account)
    }

    /// The replicas to divide, and whether each cluster has at least its published share of them.
    fn terms(&self, rows: &[Row]) -> Option<(Replicas, bool)> {
        // After a crash, the entry of a leaving cluster may not say so yet.
        let leaving: HashSet<&Name> = self.leaving.iter().map(|&cluster| self.cache.name(cluster)).collect();
        let counted = self.previous.entries().filter(|entry| !entry.is_leaving() && !leaving.contains(&entry.cluster));
        let had = counted.filter_map(Entry::replicas).reduce(u32::saturating_add);
        let staying = || rows.iter().filter(|row| !row.is_new);
        let all_have_shares = staying().all(|row| row.published().is_some());
        match self.keep {
            Keep::Nothing => self.outputs.replicas.map(|replicas| (replicas, false)),
            Keep::WhatCanWait => {
                let selected = self.previous.entries().filter(|entry| !entry.is_leaving()).count();
                let is_same = rows.len() == selected && rows.iter().all(|row| row.old.is_some_and(|old| !old.leaving));
                self.outputs.replicas.map(|replicas| (replicas, is_same && had == Some(replicas.total)))
            }
            // An edit that adds `replicas`, lowers them or takes them out is held too.
            Keep::Everything if !all_have_shares => None,
            Keep::Everything => {
                let replicas = self.outputs.replicas.or(had.map(|total| Replicas { total, min: 1 }))?;
                Some((Replicas { total: replicas.total.max(had.unwrap_or(0)), ..replicas }, true))
            }
        }
    }

    fn divide(&self, rows: &[Row], account: &mut Account) {
        let Some((Replicas { total, min }, keeps_shares)) = self.terms(rows) else { return };
        let mut claims = Vec::with_capacity(rows.len());
        for row in rows {
            let mut number = |role, default, convert: fn(&serde_json::Number) -> u64| {
                let Some(expression) = self.outputs.position(role) else { return Some(default) };
                let message = match row.answers.get(expression)? {
                    Ok(serde_json::Value::Number(number)) => return Some(convert(number)),
                    Ok(_) => "the result is not a number".into(),
                    Err(error) => error.message.clone(),
                };
                account.failures.push(Failure { expression, cluster: row.cluster, message });
                None
            };
            let (weight, max) = (number(&Role::Weight, 1000, thousandths), number(&Role::Max, u64::MAX, truncated));
            let (cap, published) = (max.and_then(|max| u32::try_from(max).ok()), row.published());
            let mut claim =
                Claim { weight: 0, keeps: 0, max: cap.unwrap_or(u32::MAX), published: published.unwrap_or(0) };
            match weight.filter(|_| max.is_some()) {
                Some(weight) => claim.weight = weight,
                None => (claim.keeps, claim.max) = (u32::MAX, claim.max.min(published.unwrap_or(min))),
            }
            if let Some(published) = published.filter(|_| keeps_shares && row.old.is_some_and(|old| !old.leaving)) {
                (claim.keeps, claim.max) = (published, claim.max.max(published));
            } else if keeps_shares {
                // The shares that are kept come first.
                claim.keeps = 0;
            }
            claims.push(claim);
            account.portions.push(Portion { cluster: row.cluster, weight, max: cap, replicas: 0 });
        }
        let shares = divide(total, min, &claims);
        account.portions.iter_mut().zip(shares).for_each(|(portion, share)| portion.replicas = share);
    }

    /// A value that fails, or that there is no room for, is what it was.
    fn fields(&self, row: &Row, share: Option<u32>, account: &mut Account) -> Fields {
        let mut fields = with(Fields::new(), REPLICAS_KEY, share);
        let mut bytes = 1 + fields.iter().map(|(name, value)| size(name, value)).sum::<usize>();
        for (expression, (used, answer)) in self.outputs.expressions.iter().zip(row.answers).enumerate() {
            let Role::Value(name) = &used.role else { continue };
            let fits = |value: &RawValue| bytes + size(name, value) <= LONGEST_REASON;
            let new = answer.as_ref().map_err(|error| error.message.clone()).and_then(|value| {
                to_raw_value(value).ok().filter(|it| fits(it)).ok_or_else(|| "the entry would be over 1 KiB".into())
            });
            let value = new.map(Some).unwrap_or_else(|message| {
                account.failures.push(Failure { expression, cluster: row.cluster, message });
                row.old?.values().remove(&**name).filter(|it| fits(it))
            });
            bytes += value.as_ref().map_or(0, |value| size(name, value));
            fields.extend(value.map(|value| (name.to_string(), value)));
        }
        fields
    }
}

impl Row<'_> {
    fn published(&self) -> Option<u32> {
        self.old?.replicas
    }
}

/// The most replicas that a cluster can be counted on to take.
pub fn capacity(outputs: &Outputs, answers: Option<&[Scalar]>) -> u64 {
    let number = |role| outputs.position(role).map(|position| answers?.get(position)?.as_ref().ok()?.as_number());
    match (number(&Role::Weight), number(&Role::Max)) {
        (Some(None), _) | (_, Some(None)) => 0,
        (_, max) => max.flatten().map_or(u64::MAX, truncated).min(u32::MAX.into()),
    }
}

/// Casts saturate, and make 0 of what is negative.
fn thousandths(number: &serde_json::Number) -> u64 {
    let rounded = || (number.as_f64().unwrap_or(0.0) * 1000.0).round() as u64;
    number.as_u64().map_or_else(rounded, |whole| whole.saturating_mul(1000))
}

fn truncated(number: &serde_json::Number) -> u64 {
    number.as_f64().unwrap_or(0.0) as u64
}

fn kept(old: &Reason) -> Fields {
    with(old.values(), REPLICAS_KEY, old.replicas)
}

fn with(mut fields: Fields, name: &str, value: Option<impl Serialize>) -> Fields {
    fields.extend(value.and_then(|value| Some((name.to_owned(), to_raw_value(&value).ok()?))));
    fields
}

/// With its colon, and the comma or brace after it.
fn size(name: &str, value: &RawValue) -> usize {
    serde_json::to_string(name).map_or(0, |name| name.len()) + value.get().len() + 2
}
