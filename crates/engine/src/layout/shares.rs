//! Writes into each entry of a layout its share of the replicas, and its values.

use std::sync::Arc;

use api::{LEAVING_KEY, REPLICAS_KEY};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::reason::{Fields, LONGEST_REASON, Reason};
use super::slices::{Entry, Layout};
use crate::cache::{Bits, Cache, ClusterId, Name};
use crate::policy::{Outputs, Role};
use crate::schedule::shares::Portion;
use crate::select::cel::{Group, Scalar};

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
    /// The share of each selected cluster, by name, if there are replicas.
    pub portions: &'a [Portion],
    /// The clusters that stay keep their values.
    pub keeps_values: bool,
}

/// How the entries came about.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub failures: Vec<Failure>,
    /// Until these have their answers, the layout is not fit to be published.
    pub unanswered: Vec<(ClusterId, Group)>,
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
        for (index, row) in rows.iter().enumerate() {
            self.note_share_failures(row, &mut account);
            let share = self.portions.get(index).map(|portion| portion.replicas);
            let fields = match (self.keeps_values || self.unfit.contains(row.cluster)) && !row.is_new {
                true => row.old.map(kept).or(share.map(|_| Fields::new())).map(|old| with(old, REPLICAS_KEY, share)),
                false => (share.is_some() || !self.outputs.is_empty()).then(|| self.fields(row, share, &mut account)),
            };
            reasons.extend(fields.map(|fields| (row.cluster, fields)));
        }
        let reason = |name: &Name| Some(Arc::new(Reason::new(reasons.get(&self.cache.id(name)?)?)));
        (layout.with_reasons(reason), account)
    }

    fn note_share_failures(&self, row: &Row, account: &mut Account) {
        for expression in [Role::Weight, Role::Max].iter().filter_map(|role| self.outputs.position(role)) {
            let message = match row.answers.get(expression) {
                None | Some(Ok(serde_json::Value::Number(_))) => continue,
                Some(Ok(_)) => "the result is not a number".into(),
                Some(Err(error)) => error.message.clone(),
            };
            account.failures.push(Failure { expression, cluster: row.cluster, message });
        }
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
