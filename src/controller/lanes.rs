//! The threads that run CEL, so that no expression can stall the engine.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc as jobs;
use std::thread;
use std::time::Instant;

use anyhow::{Context, anyhow};
use engine::select::cel::STACK_BYTES;
use engine::{Engine, Event, Job, Lane};
use tokio::sync::mpsc;

use super::message::Message;

pub struct Lanes {
    inbox: mpsc::Sender<Message>,
    /// A lane's thread starts with its first job.
    threads: [(Lane, Option<jobs::Sender<Job>>); 2],
}

impl Lanes {
    pub fn new(inbox: mpsc::Sender<Message>) -> Self {
        Self { inbox, threads: [(Lane::Quick, None), (Lane::Slow, None)] }
    }

    /// Gives each idle lane the engine's next job for it.
    pub fn feed(&mut self, engine: &mut Engine) -> anyhow::Result<()> {
        for (lane, thread) in &mut self.threads {
            let Some(job) = engine.next_job(*lane) else { continue };
            let thread = match thread {
                Some(thread) => thread,
                None => thread.insert(start(self.inbox.clone())?),
            };
            thread.send(job).map_err(|_| anyhow!("a CEL thread has ended"))?;
        }
        Ok(())
    }
}

fn start(inbox: mpsc::Sender<Message>) -> anyhow::Result<jobs::Sender<Job>> {
    let (sender, jobs) = jobs::channel::<Job>();
    let work = move || {
        for job in jobs {
            let start = Instant::now();
            let computed = catch_unwind(AssertUnwindSafe(|| job.run())).ok();
            let result = computed.map(|computed| (Event::Computed(computed), start.elapsed()));
            if inbox.blocking_send(Message::Computed(result)).is_err() {
                return;
            }
        }
    };
    thread::Builder::new()
        .name("cel".into())
        .stack_size(STACK_BYTES)
        .spawn(work)
        .context("can't start a CEL thread")?;
    Ok(sender)
}
