//! What is measured.

use super::figures::Unit;

/// In the table's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    ColdStart,
    ColdStartCpu,
    CpuToRest,
    ColdStartWrites,
    ColdStartEvents,
    EvictionAtRest,
    EvictionUnderChurn,
    EvictionBeside,
    NewAtRest,
    NewUnderChurn,
    Restart,
    Lists,
    Handover,
    FromFirstChange,
    FromLastChange,
    Floor,
    TimesTheFloor,
    TimesTheLists,
    WorstAtRest,
    WorstBeside,
    TimesAtRest,
    LongestRenewal,
    ObjectsChanged,
    LeastWrites,
    DecisionWrites,
    StatusWrites,
    Events,
    HeartbeatCpu,
    HeartbeatCel,
    ClaimCpu,
    ClaimCel,
    ChurnCores,
    ChurnWrites,
    ChurnEvents,
    ChurnUpdates,
    WritesPerUpdate,
    WritesPerObject,
    WritesPerEviction,
    PeakMemory,
    RestartMemory,
    Reports,
    ReportsMemory,
    Holders,
    ChurnDelivered,
}

impl Row {
    fn about(self) -> (&'static str, Unit) {
        match self {
            Self::ColdStart => ("Cold start", Unit::Seconds),
            Self::ColdStartCpu => ("CPU for the cold start", Unit::Seconds),
            Self::CpuToRest => ("CPU from a cold start to rest", Unit::Seconds),
            Self::ColdStartWrites => ("Writes from a cold start to rest", Unit::Count),
            Self::ColdStartEvents => ("Events from a cold start to rest", Unit::Count),
            Self::EvictionAtRest => ("Eviction at rest", Unit::Seconds),
            Self::EvictionUnderChurn => ("Eviction under churn", Unit::Seconds),
            Self::EvictionBeside => ("Eviction beside the busy tenant", Unit::Seconds),
            Self::NewAtRest => ("New placement at rest", Unit::Seconds),
            Self::NewUnderChurn => ("New placement under churn", Unit::Seconds),
            Self::Restart => ("Restart to first eviction", Unit::Seconds),
            Self::Lists => ("Floor: plain lists of the six kinds", Unit::Seconds),
            Self::Handover => ("SIGTERM to the standby's first eviction", Unit::Seconds),
            Self::FromFirstChange => ("First change to last write", Unit::Seconds),
            Self::FromLastChange => ("Last change to last write", Unit::Seconds),
            Self::Floor => ("Floor: the least writes from a plain client", Unit::Seconds),
            Self::TimesTheFloor => ("From the last change, over the floor", Unit::Times),
            Self::TimesTheLists => ("Restart over the lists", Unit::Times),
            Self::WorstAtRest => ("Worst eviction at rest", Unit::Seconds),
            Self::WorstBeside => ("Worst eviction beside the busy tenant", Unit::Seconds),
            Self::TimesAtRest => ("Eviction beside the busy tenant, over that at rest", Unit::Times),
            Self::LongestRenewal => ("Longest time between renewals of the Lease", Unit::Seconds),
            Self::ObjectsChanged => ("Decision objects that changed", Unit::Count),
            Self::LeastWrites => ("Least writes that change them", Unit::Count),
            Self::DecisionWrites => ("Writes to decisions", Unit::Count),
            Self::StatusWrites => ("Writes to placements", Unit::Count),
            Self::Events => ("Events", Unit::Count),
            Self::HeartbeatCpu => ("CPU for the heartbeats", Unit::Seconds),
            Self::HeartbeatCel => ("Time in CEL for the heartbeats", Unit::Seconds),
            Self::ClaimCpu => ("CPU for as many changes of a claim", Unit::Seconds),
            Self::ClaimCel => ("Time in CEL for those", Unit::Seconds),
            Self::ChurnCores => ("CPU under churn", Unit::Cores),
            Self::ChurnWrites => ("Writes under churn", Unit::PerSecond),
            Self::ChurnEvents => ("Events under churn", Unit::PerSecond),
            Self::ChurnUpdates => ("Updates under churn", Unit::PerSecond),
            Self::WritesPerUpdate => ("Writes and Events for each update", Unit::Mean),
            Self::WritesPerObject => ("Writes to each object in an update", Unit::Mean),
            Self::WritesPerEviction => ("Writes for each eviction under churn", Unit::Mean),
            Self::PeakMemory => ("Peak memory", Unit::Mebibytes),
            Self::RestartMemory => ("Peak memory in a restart", Unit::Mebibytes),
            Self::Reports => ("Reports", Unit::Count),
            Self::ReportsMemory => ("Peak memory that the reports add to a start", Unit::Mebibytes),
            Self::Holders => ("Decisions that held an evicted cluster", Unit::Count),
            Self::ChurnDelivered => ("Churn that the hub accepted", Unit::PerSecond),
        }
    }

    pub fn label(self) -> &'static str {
        self.about().0
    }

    pub fn unit(self) -> Unit {
        self.about().1
    }

    /// False for ratios, and for the rows that only show that the test was the same for all.
    pub fn is_result(self) -> bool {
        let given = [
            Self::Lists,
            Self::Floor,
            Self::ObjectsChanged,
            Self::LeastWrites,
            Self::Reports,
            Self::Holders,
            Self::ChurnDelivered,
        ];
        !given.contains(&self) && !matches!(self.unit(), Unit::Times)
    }

    pub fn is_sampled(self) -> bool {
        (Self::EvictionAtRest..=Self::Floor).contains(&self)
    }
}
