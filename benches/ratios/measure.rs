//! Times shell commands against each other, and prints their ratios.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Cost {
    /// In seconds, as is `cpu`.
    pub wall: f64,
    pub cpu: f64,
    /// Of the largest process.
    pub megabytes: f64,
}

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

/// `PLANGATE` names another build, to compare with.
pub fn plangate() -> String {
    std::env::var("PLANGATE").unwrap_or(env!("CARGO_BIN_EXE_plangate").into())
}

pub fn write(file: PathBuf, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

pub fn shell(dir: &Path, script: &str) -> Cost {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "\n%U %S %M", "sh", "-ec", script]).current_dir(dir).stdout(Stdio::null());
    let start = Instant::now();
    let output = command.output().unwrap();
    let wall = start.elapsed().as_secs_f64();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}: {said}");
    let figures: Vec<f64> = said.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    Cost { wall, cpu: figures[0] + figures[1], megabytes: figures[2] * 1024.0 / 1e6 }
}

/// The medians of each. They take turns, so that a busy moment costs them alike.
pub fn race<const N: usize>(dir: &Path, rounds: usize, before_each: &str, scripts: [&str; N]) -> [Cost; N] {
    let mut costs = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (script, costs) in scripts.iter().zip(&mut costs) {
            shell(dir, before_each);
            costs.push(shell(dir, script));
        }
    }
    costs.map(|costs| {
        let median = |figure: fn(&Cost) -> f64| {
            let mut figures: Vec<f64> = costs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        Cost { wall: median(|cost| cost.wall), cpu: median(|cost| cost.cpu), megabytes: median(|cost| cost.megabytes) }
    })
}

pub fn tell(what: &str, (over, under): (f64, f64), target: Target) {
    let ratio = over / under;
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(least) => format!("(at least {least:.2}: {})", verdict(ratio >= least)),
        Target::AtMost(most) => format!("(at most {most:.2}: {})", verdict(ratio <= most)),
        Target::None => String::new(),
    };
    println!("{what:<64} {over:>8.3} / {under:>8.3} = {ratio:>6.2}  {target}");
}
