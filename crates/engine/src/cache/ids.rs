//! Small, reused indexes. Each kind is a type of its own, so that one can't be taken for another.

use std::ops::{Index, IndexMut};

pub trait Id: Copy + Ord {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@index $name, [T]);
        ids!(@index $name, Vec<T>);
    )*};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> IndexMut<$name> for $list {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    };
}

ids! {
    /// A cluster's name. It is reused once nothing on the hub has that name.
    ClusterId,
    PlacementId,
    SetId,
    SelectorId,
    ExpressionId,
    /// An add-on score that some placement uses.
    ColumnId,
    /// A label or claim that some placement spreads over.
    DomainsId,
    /// One value of such a label or claim.
    DomainId,
}
