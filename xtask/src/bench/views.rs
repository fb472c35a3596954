//! How long each view of `placewright ui` takes on a large hub, and `plan --without-each` beside `plan`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use serde_json::json;
use testhub::load::Load;
use testhub::wait_for;

use super::session::Session;
use super::{Args, accounts};

pub const NAME: &str = "views";
pub const ABOUT: &str =
    "The page's views and `plan --without-each`, on 2,000 clusters in ten regions and 5,000 placements";
const REGIONS: usize = 10;
const SAMPLES: usize = 5;

pub fn run(args: &Args, binary: &Path) -> Result<String> {
    let session = hub_after_a_loss(args, binary)?;
    let (hub, load) = (&session.hub, &session.load);
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(["", "Median", "Size"]);
    for words in ["plan --live", "plan --live --without-each region"] {
        let (time, size) = median(|| {
            let output = hub.run(binary, words.split(' '), "");
            ensure!(matches!(output.code, Some(0 | 1)), "{words} failed: {}", output.stderr);
            Ok(output.stdout.len())
        })?;
        table.add_row([format!("`{words}`"), time, size]);
    }

    let page = hub.launch("ui", binary).arg("ui").page()?;
    wait_for("the hub is read", session.timeout, || page.get("")?.success())?;
    eprintln!("  measuring now, pid {}, at {}", page.process.pid(), page.address);
    let (placement, cluster) = (&load.placements[0].key, &load.clusters[1].name);
    let views = [
        ("Fleet", String::new()),
        ("Placements", "placements".into()),
        ("Placements, searched", format!("placements?search={cluster}")),
        ("One placement", format!("placement?name={placement}")),
        ("Timeline", "timeline".into()),
        ("What if, the choices", "what-if".into()),
        ("What if a cluster is lost", format!("what-if?cluster={cluster}")),
        ("What if a region is lost", "what-if?group=region-1".into()),
        ("What if a region is drained", "what-if?group=region-1&action=drain".into()),
    ];
    for (name, view) in views {
        let (time, size) = median(|| Ok(page.get(&view)?.success()?.text.len()))?;
        table.add_row([name.into(), time, size]);
    }
    table.add_row(["The page's peak memory".into(), String::new(), format!("{:.0} MiB", page.process.peak_mib()?)]);
    Ok(table.to_string())
}

/// The standard load with requests, decided, and with one cluster in fifty lost so that there is a history.
fn hub_after_a_loss(args: &Args, binary: &Path) -> Result<Session> {
    let (mut session, mut load) = (args.new_session()?, Load::new(args.seed, args.scaled(2000), args.scaled(5000)));
    load.clusters.iter_mut().enumerate().for_each(|(number, cluster)| cluster.region = number % REGIONS);
    load.placements.iter_mut().for_each(|placement| placement.spec["resourceRequests"] = json!({"cpu": "250m"}));
    session.put(load)?;
    let account = session.hub.kubeconfig_for_service_account(accounts::OURS);
    let controller = session.hub.controller(binary).kubeconfig(account).elect().try_start()?;
    controller.wait_for_log("leading");
    ensure!(session.rests_within(&controller, session.timeout)?, "the cold start did not end");
    session.load.clusters.iter().step_by(50).for_each(|cluster| session.taint(&cluster.name));
    ensure!(super::features::rests(&session, &controller)?, "the evictions did not end");
    Ok(session)
}

fn median(mut work: impl FnMut() -> Result<usize>) -> Result<(String, String)> {
    let sample = |_| {
        let start = Instant::now();
        work().map(|bytes| (start.elapsed(), bytes))
    };
    let mut samples: Vec<_> = (0..SAMPLES).map(sample).collect::<Result<_>>()?;
    samples.sort();
    let (time, bytes) = samples[SAMPLES / 2];
    Ok((format!("{} ms", time.as_millis()), format!("{} kB", bytes.div_ceil(1000))))
}
