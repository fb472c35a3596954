//! Follows a page from top to bottom, in one shell.

use super::page::{Block, Page};
use super::shell::{Session, Shell};
use crate::support::*;

pub struct Reader<'a> {
    page: Page,
    session: Session<'a>,
    /// Its controller gets to catch up before each block, and each command whose output is shown, as it would with a person.
    practice_hub: Option<&'a Hub>,
    done: usize,
    printed: String,
    transcripts: Vec<(Block, String)>,
}

/// Proof that no block of a page was left out.
pub struct Followed(());

impl<'a> Reader<'a> {
    pub fn new(page: Page, shell: Shell<'a>) -> Self {
        let session = Session::new(shell);
        Self { page, session, practice_hub: None, done: 0, printed: String::new(), transcripts: Vec::new() }
    }

    pub fn on_practice_hub(page: Page, hub: &'a Hub) -> Self {
        Self { practice_hub: Some(hub), ..Self::new(page, Shell::new(&[("hub", hub)])) }
    }

    /// Stops before these words, so that the test can play another party.
    pub fn follow_until(&mut self, words: &str) {
        self.follow(self.page.text.find(words).unwrap_or_else(|| panic!("{} lacks {words:?}", self.page.path)));
    }

    pub fn follow_to_the_end(mut self) -> Followed {
        self.follow(self.page.text.len());
        self.page.expect(&self.transcripts);
        Followed(())
    }

    fn follow(&mut self, end: usize) {
        while let Some(block) = self.page.blocks.get(self.done).filter(|block| block.place.start < end).cloned() {
            self.done += 1;
            let (hub, needs_record) = (self.practice_hub, self.page.text.contains("$ placewright history"));
            let wait = || hub.into_iter().for_each(|hub| catch_up(hub, needs_record));
            match block.language.as_str() {
                "sh" => {
                    wait();
                    self.printed = self.session.run(&block.body);
                }
                "text" if block.mark.as_deref() == Some("not output") => {}
                "text" => assert!(self.printed.contains(&block.body), "{} is not in:\n{}", block.body, self.printed),
                "console" => self.transcripts.push((block.clone(), self.session.replay(&block, wait))),
                other => assert!(block.is_data(), "{}: write sh or console, not {other:?}", self.page.path),
            }
        }
    }
}

fn catch_up(hub: &Hub, needs_record: bool) {
    if let Some(settings) = hub.find(CONFIG_MAP, "placewright/placewright-settings") {
        let in_force = || {
            let lease = hub.get(LEASE, "placewright/placement-lock");
            let announced = lease["metadata"]["annotations"]["placewright/settings"].as_str().unwrap();
            serde_json::from_str::<Value>(announced).unwrap()["configMapVersion"].take()
        };
        eventually_eq("the settings are in force", in_force, settings["metadata"]["resourceVersion"].clone());
        if settings["data"]["paused"] == "true" {
            return;
        }
    }
    let is_moving = |text: &str| text.contains("Overlapping") || text.contains("NotReady");
    let is_at_rest = |placement: &Value| {
        let conditions = &placement["status"]["conditions"];
        conditions[0]["observedGeneration"] == placement["metadata"]["generation"]
            && !is_moving(&conditions.to_string())
    };
    eventually("the controller has nothing left to do", || {
        let plan = hub.run(BINARY, ["plan", "--live"], "");
        let is_done = plan.code == Some(0) && !is_moving(&plan.stdout) && is_all_deployed(hub);
        if is_done && hub.list(PLACEMENT, "").iter().all(is_at_rest) { Ok(()) } else { Err(plan) }
    });
    if needs_record {
        eventually("the record is written", || hub.list(DECISION, "").iter().all(is_recorded));
    }
}

fn is_all_deployed(hub: &Hub) -> bool {
    let is_original = |decision: &&Value| decision["metadata"]["labels"][format!("{GROUP}/placement")].is_string();
    let size = |decision: &Value| decision["status"]["decisions"].as_array().map_or(0, Vec::len);
    let applications = hub.list(APPLICATION, "");
    let has_copies = |it: &Value| {
        let prefix = format!("argocd/{}", key_of(it).replace('/', "."));
        let copies = hub.list(DECISION, "argocd").into_iter().filter(|copy| key_of(copy).starts_with(&prefix));
        let finished = copies.filter(|copy| copy["metadata"]["labels"]["placewright/placement"].is_string());
        finished.map(|copy| size(&copy)).sum::<usize>() == hub.selected(&key_of(it)).len()
    };
    let placements = hub.list(PLACEMENT, "");
    placements.iter().filter(|it| it["metadata"]["labels"]["placewright/argocd"] == "true").all(has_copies)
        && applications.len() == hub.list(DECISION, "").iter().filter(is_original).map(size).sum::<usize>()
        && applications.iter().all(|it| it["status"]["health"]["status"] == "Healthy")
}

pub fn is_recorded(decision: &Value) -> bool {
    let recorded = decision["metadata"]["annotations"]["placewright/clusters"].as_str().unwrap_or("null");
    let mut recorded: Option<Vec<String>> = serde_json::from_str(recorded).unwrap();
    let entries = decision["status"]["decisions"].as_array().into_iter().flatten();
    let mut published: Vec<_> = entries.map(|entry| entry["clusterName"].as_str().unwrap().to_owned()).collect();
    recorded.iter_mut().chain([&mut published]).for_each(|names| names.sort());
    recorded == Some(published)
}
