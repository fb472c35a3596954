//! The engine's tests. They run on a simulated clock, with no I/O.

mod agreement;
mod cases;
mod causes;
mod corners;
mod fairness;
mod holds;
mod lanes;
mod moves;
mod neighbours;
mod outage;
mod ownership;
mod pacing;
mod parts;
mod record;
mod reference;
mod shares;
mod sim;
mod tenants;
mod waves;
mod writes;
