//! Results that placements with equal needs share.

use std::hash::Hash;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashMap;

use super::ids::{Id, PlacementId};
use super::slab::Slab;

/// One value for each distinct key, which goes when its last user does.
#[derive(Clone, Debug)]
pub struct Shared<I, K, V, User = PlacementId> {
    ids: HashMap<Arc<K>, I>,
    keys: Slab<I, Option<Arc<K>>>,
    values: Slab<I, V>,
    users: Slab<I, Vec<User>>,
}

impl<I, K, V, User> Default for Shared<I, K, V, User> {
    fn default() -> Self {
        Self { ids: HashMap::default(), keys: Slab::default(), values: Slab::default(), users: Slab::default() }
    }
}

impl<I: Id, K: Eq + Hash, V: Default, User: Id> Shared<I, K, V, User> {
    /// Each call is to be matched by one of [`Self::release`].
    pub fn acquire(&mut self, key: K, user: User, make: impl FnOnce(&K) -> V) -> I {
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

    pub fn release(&mut self, id: I, user: User) {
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

    pub fn key(&self, id: I) -> Option<&K> {
        self.keys[id].as_deref()
    }

    /// A user appears once for each time that it acquired the value.
    pub fn users(&self, id: I) -> &[User] {
        &self.users[id]
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &K, &V)> {
        self.keys.ids().filter_map(|id| Some((id, self.key(id)?, &self.values[id])))
    }

    pub fn update_each(&mut self, mut update: impl FnMut(I, &K, &mut V)) {
        for id in self.keys.ids() {
            if let Some(key) = &self.keys[id] {
                update(id, key, &mut self.values[id]);
            }
        }
    }
}

impl<I: Id, K, V, User> Index<I> for Shared<I, K, V, User> {
    type Output = V;

    fn index(&self, id: I) -> &V {
        &self.values[id]
    }
}

impl<I: Id, K, V, User> IndexMut<I> for Shared<I, K, V, User> {
    fn index_mut(&mut self, id: I) -> &mut V {
        &mut self.values[id]
    }
}
