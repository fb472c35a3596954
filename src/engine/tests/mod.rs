//! The engine's tests. They run on a simulated clock, with no I/O.

mod agreement;
mod cases;
mod fairness;
mod lanes;
mod neighbours;
mod outage;
mod ownership;
mod pacing;
mod reference;
mod sim;
mod waves;
mod writes;
