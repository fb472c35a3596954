//! The engine's tests. They run on a simulated clock, with no I/O.

mod agreement;
mod cases;
mod fairness;
mod holds;
mod lanes;
mod moves;
mod neighbours;
mod outage;
mod ownership;
mod pacing;
mod parts;
mod reference;
mod sim;
mod waves;
mod writes;
