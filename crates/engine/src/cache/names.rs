//! Names in messages.

use api::text::{counted, printable};

use super::Name;

/// As many of the names as fit in `bytes`, and the number of the rest.
pub fn list_names(names: &[&Name], bytes: usize) -> String {
    let room = bytes.saturating_sub(" and 1000000 more".len());
    let mut list = String::new();
    for (index, name) in names.iter().enumerate() {
        let (separator, name) = (if index == 0 { "" } else { ", " }, printable(name));
        if list.len() + separator.len() + name.len() > room {
            return if index == 0 {
                counted(names.len(), "cluster")
            } else {
                format!("{list} and {} more", names.len() - index)
            };
        }
        list.extend([separator, &name]);
    }
    list
}
