use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Fault, Proxy, Rule};
use crate::kind::{Kind, key_of};
use crate::objects::object;
use crate::{Change, Https, Hub, Watch, consistently, eventually, eventually_eq, lock};

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const A_WHILE: Duration = Duration::from_millis(300);

/// One test, because a hub takes longer to start than all of these to run.
#[test]
fn each_fault_does_what_it_says() {
    let hub = Hub::options().start().unwrap();
    refused_writes_never_reach_the_server(&hub);
    held_writes_go_on_when_released(&hub);
    watches_are_held_cut_expired_and_silenced(&hub);
}

fn client(hub: &Hub, proxy: &Proxy) -> Https {
    Https::new(proxy.port(), Some(hub.credentials.serving.cert.der())).unwrap().with_token(hub.admin_token())
}

fn create(client: &Https, name: &str) -> Option<u16> {
    let body = json!({"metadata": {"name": name}}).to_string();
    client.post(&CONFIG_MAP.collection("default"), body).ok().map(|reply| reply.status)
}

fn exists(hub: &Hub, name: &str) -> bool {
    hub.find(CONFIG_MAP, &format!("default/{name}")).is_some()
}

fn refused_writes_never_reach_the_server(hub: &Hub) {
    let proxy = hub.proxy();
    let client = client(hub, &proxy);
    let failing = proxy.inject(Rule::writes().after(1).times(2), Fault::Status(500));
    let names = ["a", "b", "c", "d"];
    assert_eq!(names.map(|name| create(&client, name)), [201, 500, 500, 201].map(Some));
    assert_eq!((names.map(|name| exists(hub, name)), failing.hits()), ([true, false, false, true], 2));

    proxy.inject(Rule::writes().mentions("cut"), Fault::Cut);
    proxy.inject(Rule::writes().mentions("lost"), Fault::LoseReply);
    assert_eq!((create(&client, "cut"), exists(hub, "cut")), (None, false));
    assert_eq!((create(&client, "lost"), exists(hub, "lost")), (None, true));
    let statuses: Vec<_> = proxy.requests(Rule::writes()).iter().map(|request| request.status).collect();
    assert_eq!(statuses, [Some(201), None, None, Some(201), None, Some(201)]);

    proxy.inject(Rule::reads(), Fault::TooManyRequests { retry_after: 3 });
    let reply = client.get("/version").unwrap();
    assert_eq!((reply.status, reply.headers["retry-after"].to_str().unwrap()), (429, "3"));
    proxy.heal();
    assert_eq!(client.get("/version").unwrap().status, 200);
    assert_eq!(client.with_token("wrong").get("/version").unwrap().status, 401);
}

fn held_writes_go_on_when_released(hub: &Hub) {
    let proxy = hub.proxy();
    let client = client(hub, &proxy);
    let early = proxy.inject(Rule::writes().mentions("early"), Fault::Hang);
    proxy.inject(Rule::writes().mentions("late"), Fault::HangReply);
    let writers = ["early", "late"].map(|name| {
        let client = client.clone();
        std::thread::spawn(move || create(&client, name))
    });
    early.wait_for_hits(1);
    eventually("the write whose reply is held is applied", || exists(hub, "late"));
    assert_eq!(create(&client, "other"), Some(201));
    consistently("both wait", A_WHILE, || !exists(hub, "early") && !writers.iter().any(|w| w.is_finished()));
    proxy.heal();
    assert_eq!(writers.map(|writer| writer.join().unwrap()), [Some(201); 2]);
}

fn watches_are_held_cut_expired_and_silenced(hub: &Hub) {
    let proxy = hub.proxy();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&seen);
    let _watch = Watch::start(client(hub, &proxy), &CONFIG_MAP.collection("w"), move |change: Change<Value>, _| {
        lock(&record).push(match change {
            Change::Listed(_) => "list".to_owned(),
            Change::Applied(object) | Change::Deleted(object) => key_of(&object),
        });
    })
    .unwrap();
    let expect = |events: &[&str]| eventually_eq("the events", || lock(&seen).clone(), events.to_vec());
    hub.create(object(CONFIG_MAP, "w/1"));
    expect(&["list", "w/1"]);

    let held = proxy.inject(Rule::watches(), Fault::Hang);
    hub.create(object(CONFIG_MAP, "w/2"));
    consistently("nothing arrives", A_WHILE, || lock(&seen).len() == 2);
    held.lift();
    expect(&["list", "w/1", "w/2"]);

    proxy.inject(Rule::watches().times(1), Fault::Cut);
    hub.create(object(CONFIG_MAP, "w/3"));
    expect(&["list", "w/1", "w/2", "w/3"]);
    assert_eq!(proxy.requests(Rule::watches()).len(), 2);

    proxy.inject(Rule::watches().times(2), Fault::Gone);
    expect(&["list", "w/1", "w/2", "w/3", "list", "list"]);

    let silence = proxy.inject(Rule::watches(), Fault::Silence);
    silence.wait_for_hits(1);
    silence.lift();
    hub.create(object(CONFIG_MAP, "w/4"));
    consistently("the watch stays dead", A_WHILE, || lock(&seen).len() == 6);
}
