//! The views, as HTML. The templates escape every value.

mod fleet;
mod frame;
mod parts;
mod placement;
mod placements;
mod site;
mod snapshot;
mod timeline;
mod what_if;

pub use fleet::fleet;
pub use frame::{served, trouble};
pub use placement::placement;
pub use placements::placements;
pub use site::{Links, Site, Tab};
pub use snapshot::snapshot;
pub use timeline::timeline;
pub use what_if::{what_if, what_if_choices};
