//! The chart's alerts, as a table.

use regex::Regex;
use serde_json::Value;

const RULES: &str = include_str!("../../../charts/placewright/files/alerts.yaml");

pub fn table() -> String {
    let file: Value = serde_saphyr::from_str(RULES).unwrap();
    let placeholder = Regex::new(r"\{\{ \$(?:labels\.)?(\w+)[^}]*\}\}").unwrap();
    let row = |rule: &Value| {
        let text =
            |pointer| rule.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("{rule} lacks {pointer}"));
        let (name, severity, advice) = (text("/alert"), text("/labels/severity"), text("/annotations/description"));
        let (wait, summary) =
            (rule["for"].as_str().unwrap_or("0s"), placeholder.replace_all(text("/annotations/summary"), "*$1*"));
        format!("| `{name}` | {severity} | {wait} | {} | {advice} |\n", summary.replace("*value*", "*N*"))
    };
    let rows: String = file["groups"][0]["rules"].as_array().unwrap().iter().map(row).collect();
    format!("| Alert | Severity | After | Summary | What to do |\n|---|---|---|---|---|\n{rows}")
}
