//! Each granted resource on every cluster, side by side, so that a filter can read the whole fleet in one pass.

use api::Amount;

use super::{Cache, ClusterId, Id, Name};

#[derive(Clone, Copy, Debug, Default)]
pub struct Stock {
    pub allocatable: Amount,
    /// What no placement holds.
    pub free: Amount,
}

impl Cache {
    pub fn stock(&self, cluster: ClusterId, resource: &str) -> Stock {
        let allocatable = self.allocatable(cluster, resource);
        Stock { allocatable, free: allocatable.saturating_sub(self.clusters[cluster].room.used(resource)) }
    }

    /// [`Self::stock`] for any cluster that exists, with the resource looked up once.
    pub fn stocks<'a>(&'a self, resource: &'a str) -> impl Fn(ClusterId) -> Stock + 'a {
        let column = self.stocks.get(resource).map_or(&[][..], Vec::as_slice);
        move |cluster| column.get(cluster.index()).copied().unwrap_or_else(|| self.stock(cluster, resource))
    }

    /// Only what some cluster has given gets a column, so that a tenant can't add columns by naming resources.
    pub(super) fn keep_stock_of(&mut self, resource: &Name, cluster: ClusterId) {
        if !self.stocks.contains_key(resource) && self.allocatable(cluster, resource) > Amount::ZERO {
            self.stocks.insert(resource.clone(), Vec::new());
        }
    }

    /// For when the cluster or its room has changed. A column goes once nothing of it is given.
    pub(super) fn take_stock(&mut self, cluster: ClusterId) {
        let mut stocks = std::mem::take(&mut self.stocks);
        stocks.retain(|resource, column| {
            column.extend((column.len()..self.by_name.len()).map(|index| self.stock(ClusterId::new(index), resource)));
            column[cluster] = self.stock(cluster, resource);
            [&column[cluster]].into_iter().chain(&*column).any(|stock| stock.free < stock.allocatable)
        });
        self.stocks = stocks;
    }
}
