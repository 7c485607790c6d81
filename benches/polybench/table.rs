//! Prints Markdown, in columns of fixed width so that rows can appear as they are measured.

use crate::row::Row;

const FIRST_WIDTH: usize = 14;
const WIDTH: usize = 9;

pub fn print_header(peers: &[&str]) {
    println!("A ratio is a time over cenju's, so above 1 cenju is the faster.");
    println!("Memory is cenju's peak of extra heap, over the bytes of the `&mut` arrays.\n");
    print_titles("Kernel", &[&["Size", "Plain", "cenju", "Speed-up"], peers, &["Memory"]].concat());
}

pub fn print_row(row: &Row, peers: &[&str]) {
    let mut cells = vec![
        row.size.to_string(),
        format!("{:.2?}", row.plain),
        format!("{:.2?}", row.cenju),
        ratio(Some(row.speed_up())),
    ];
    cells.extend((0..peers.len()).map(|peer| ratio(row.speed_up_over(peer))));
    cells.push(format!("{:.3}", row.extra_memory));
    print_line(row.kernel, &cells);
}

/// Rows of one size must be neighbours.
pub fn print_summary(rows: &[Row], peers: &[&str]) {
    println!("\nGeometric means:\n");
    print_titles(
        "Size",
        &[&["Plain"], peers, &["Best peer", "Worst kernel against the best peer"]].concat(),
    );
    for rows in rows.chunk_by(|a, b| a.size == b.size) {
        let mut cells = vec![ratio(geometric_mean(rows.iter().map(Row::speed_up)))];
        for peer in 0..peers.len() {
            let speed_ups = rows.iter().filter_map(|row| row.speed_up_over(peer));
            cells.push(ratio(geometric_mean(speed_ups)));
        }
        cells.push(ratio(geometric_mean(rows.iter().map(Row::lead))));

        let worst = rows.iter().min_by(|a, b| a.lead().total_cmp(&b.lead()));
        cells.extend(worst.map(|row| format!("{:>27} {:>6}", row.kernel, ratio(Some(row.lead())))));
        print_line(&rows[0].size.to_string(), &cells);
    }
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<_> = values.map(f64::ln).collect();
    (!logarithms.is_empty())
        .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

fn ratio(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.2}×")).unwrap_or_default()
}

fn print_titles(first: &str, others: &[&str]) {
    print_line(first, others);
    let rule = |title: &&str| "-".repeat(title.len().max(WIDTH) - 1) + ":";
    print_line(&"-".repeat(FIRST_WIDTH), &others.iter().map(rule).collect::<Vec<_>>());
}

fn print_line(first: &str, others: &[impl AsRef<str>]) {
    let others: String =
        others.iter().map(|cell| format!(" {:>WIDTH$} |", cell.as_ref())).collect();
    println!("| {first:<FIRST_WIDTH$} |{others}");
}
