//! Results that placements with equal needs share.

use std::hash::Hash;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashMap;

use super::{PlacementId, Slab};

/// One value for each distinct key, which goes when its last user does.
#[derive(Clone, Debug)]
pub struct Shared<K, V> {
    ids: HashMap<Arc<K>, usize>,
    keys: Slab<Option<Arc<K>>>,
    values: Slab<V>,
    users: Slab<Vec<PlacementId>>,
}

impl<K, V: Default> Default for Shared<K, V> {
    fn default() -> Self {
        Self { ids: HashMap::default(), keys: Slab::default(), values: Slab::default(), users: Slab::default() }
    }
}

impl<K: Eq + Hash, V: Default> Shared<K, V> {
    /// Each call is to be matched by one of [`Self::release`].
    pub fn acquire(&mut self, key: K, user: PlacementId, make: impl FnOnce(&K) -> V) -> usize {
        let id = self.ids.get(&key).copied().unwrap_or_else(|| {
            let key = Arc::new(key);
            let id = self.values.insert(make(&key));
            self.keys.insert(Some(key.clone()));
            self.users.insert(Vec::new());
            self.ids.insert(key, id);
            id
        });
        self.users[id].push(user);
        id
    }

    pub fn release(&mut self, id: usize, user: PlacementId) {
        let users = &mut self.users[id];
        let Some(position) = users.iter().rposition(|&other| other == user) else { return };
        users.swap_remove(position);
        if users.is_empty() {
            self.users.remove(id);
            self.values.remove(id);
            if let Some(key) = self.keys.remove(id) {
                self.ids.remove(&key);
            }
        }
    }

    pub fn key(&self, id: usize) -> Option<&K> {
        self.keys[id].as_deref()
    }

    /// A placement appears once for each time that it acquired the value.
    pub fn users(&self, id: usize) -> &[PlacementId] {
        &self.users[id]
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &K, &V)> {
        (0..self.keys.span()).filter_map(|id| Some((id, self.key(id)?, &self.values[id])))
    }

    pub fn update_each(&mut self, mut update: impl FnMut(usize, &K, &mut V)) {
        for id in 0..self.keys.span() {
            if let Some(key) = &self.keys[id] {
                update(id, key, &mut self.values[id]);
            }
        }
    }
}

impl<K, V> Index<usize> for Shared<K, V> {
    type Output = V;

    fn index(&self, id: usize) -> &V {
        &self.values[id]
    }
}

impl<K, V> IndexMut<usize> for Shared<K, V> {
    fn index_mut(&mut self, id: usize) -> &mut V {
        &mut self.values[id]
    }
}
