//! The main figures as an SVG: one small bar chart each, on its own linear scale from zero.

use super::figures::Report;
use super::rows::Row;

const PANELS: [Row; 6] =
    [Row::EvictionUnderChurn, Row::NewUnderChurn, Row::ColdStart, Row::Restart, Row::ChurnCores, Row::PeakMemory];
const COLOURS: [&str; 3] = ["#0b6bcb", "#b4bac2", "#6b7480"];

const MARGIN: usize = 24;
const HEADER: usize = 84;
const PANEL_WIDTH: usize = 400;
const LONGEST_BAR: f64 = 290.0;
const LINE: usize = 22;

pub fn render(report: &Report) -> String {
    let panel_height = LINE * (report.columns.len() + 2);
    let (width, height) = (2 * (MARGIN + PANEL_WIDTH), HEADER + panel_height * PANELS.len().div_ceil(2));
    let title = escape(&format!("{}. Shorter is better.", report.title));
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img" font-family="sans-serif" font-size="13" fill="#1c2128">"##
        ),
        format!("<title>{title}</title>"),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        format!(r#"<text x="{MARGIN}" y="30" font-size="16" font-weight="bold">{title}</text>"#),
    ];
    let columns = || report.columns.iter().zip(COLOURS).enumerate();
    for (number, (column, colour)) in columns() {
        parts.push(bar(MARGIN + number * 220, 44, 14.0, colour, &column.name));
    }
    for (panel, row) in PANELS.into_iter().enumerate() {
        let (x, y) = (MARGIN + panel % 2 * PANEL_WIDTH, HEADER + panel / 2 * panel_height);
        parts.push(format!(r#"<text x="{x}" y="{}" font-weight="bold">{}</text>"#, y + 13, row.label()));
        let figures = report.columns.iter().filter_map(|column| column.figure(row));
        let largest = figures.map(|figure| figure.value()).fold(f64::MIN_POSITIVE, f64::max);
        for (number, (column, colour)) in columns() {
            let (length, label) = match column.figure(row) {
                Some(figure) => ((figure.value() / largest * LONGEST_BAR).max(1.0), figure.show(row.unit())),
                None => (0.0, "not measured".to_owned()),
            };
            parts.push(bar(x, y + LINE * (number + 1), length, colour, &label));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

fn bar(x: usize, y: usize, length: f64, colour: &str, label: &str) -> String {
    let (label_x, label_y) = (x as f64 + length + 6.0, y + 12);
    format!(
        r#"<rect x="{x}" y="{y}" width="{length:.1}" height="15" fill="{colour}"/><text x="{label_x:.1}" y="{label_y}">{}</text>"#,
        escape(label)
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, " ")
}
