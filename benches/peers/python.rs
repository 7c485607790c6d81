//! A peer in a Python process, which takes its turns with the other contenders.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::common::Contender;

struct Process(Child);

impl Drop for Process {
    /// It ends when its input does.
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

/// `arguments` are those of `peers.py`, which `CENJU_PYTHON` runs.
pub fn contender(name: &'static str, arguments: &[usize]) -> Result<Contender<'static>> {
    let mut command =
        Command::new(std::env::var_os("CENJU_PYTHON").context("`benches/run` sets CENJU_PYTHON")?);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/peers.py")).arg(name);
    command
        .args(arguments.iter().map(usize::to_string))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    // Idle threads stop spinning before the next contender's turn.
    command.envs([("DEVITO_LANGUAGE", "openmp"), ("GOMP_SPINCOUNT", "30000")]);
    let mut process = Process(command.spawn().context("cannot run CENJU_PYTHON")?);
    let mut answers = BufReader::new(process.0.stdout.take().context("it is piped")?).lines();
    answers.next().with_context(|| format!("{name} did not start"))??;
    Ok(Contender::new(name, move |repeats| {
        writeln!(process.0.stdin.as_mut().expect("it is piped"), "{repeats}")
            .expect("the peer listens");
        let seconds = answers.next().and_then(|line| line.ok()?.parse().ok());
        Duration::from_secs_f64(seconds.expect("the peer answers with its time"))
    }))
}
