//! The placements that a drain has moved, and whose new copies are yet to be ready.

use std::collections::BTreeMap;
use std::time::Duration;

use engine::Key;
use engine::cache::Name;
use plan::drain::{Copies, Outlook, placements};

/// Each reported placement that was to move, with the copies that it had then.
#[derive(Default)]
pub struct Arrivals(BTreeMap<Key, Copies>);

impl Arrivals {
    pub fn expect(&mut self, outlook: &Outlook) {
        for key in placements(outlook.moving()) {
            if let Some(copies) = outlook.copies.get(key).filter(|copies| copies.is_reported) {
                self.0.entry(key.clone()).or_insert_with(|| copies.clone());
            }
        }
    }

    /// By placement, the clusters that it has gained and doesn't run on yet. A placement that is blocked is left out.
    pub fn unready<'a>(&'a self, outlook: &'a Outlook) -> BTreeMap<&'a Key, Vec<&'a Name>> {
        let blocked = placements(outlook.blocked());
        let unready = self.0.iter().filter(|(key, _)| !blocked.contains(key)).filter_map(|(key, had)| {
            let copies = outlook.copies.get(key)?.ready.iter();
            let new = copies.filter(|(name, is_ready)| !**is_ready && !had.ready.contains_key(*name));
            Some((key, new.map(|(name, _)| name).collect::<Vec<_>>())).filter(|(_, names)| !names.is_empty())
        });
        unready.collect()
    }

    /// How long the slowest of those may take.
    pub fn patience(&self, outlook: &Outlook) -> Duration {
        self.unready(outlook)
            .keys()
            .filter_map(|key| Some(outlook.copies.get(key)?.ready_within))
            .max()
            .unwrap_or_default()
    }
}
