//! Judges a range of seeds, and prints the counts.

use std::io::{Write, stdout};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use cumigrate_generator::{Judge, Judgement, Outcome, generate};
use itertools::Itertools;
use rayon::prelude::*;

/// Migrates generated FindCUDA projects, and has CMake judge each result
#[derive(Parser)]
struct Arguments {
    /// One seed, or a range such as 0..100, which leaves out its end
    #[arg(value_parser = seeds)]
    seeds: Range<u64>,

    /// Only print the projects
    #[arg(long)]
    print: bool,

    /// Shrink one project for each kind of failure, and write it to this folder
    #[arg(long, value_name = "FOLDER")]
    shrink: Option<PathBuf>,

    /// The program to judge [default: the cumigrate beside this one]
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,

    /// The style to migrate in
    #[arg(long, default_value = "plain", value_parser = ["plain", "compatible"])]
    style: String,

    /// How many projects to judge at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let range = match text.split_once("..") {
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse()?..text.parse::<u64>()?.saturating_add(1),
    };
    anyhow::ensure!(!range.is_empty(), "the range holds no seed");
    Ok(range)
}

fn main() -> Result<ExitCode> {
    let Arguments { seeds, print, shrink, program, style, jobs } = Arguments::parse();
    if print {
        for seed in seeds {
            writeln!(stdout(), "# Seed {seed}\n{}", generate(seed).fixture())?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0)).build_global()?;
    let program = program.unwrap_or(env::current_exe()?.with_file_name("cumigrate"));
    let judge = Judge { program, style };
    let judged = seeds.par_bridge().map(|seed| Ok((seed, judge_seed(&judge, seed)?)));
    let mut judged: Vec<_> = judged.collect::<Result<_>>()?;
    judged.sort_by_key(|(seed, _)| *seed);
    print_counts(&judged)?;

    if let Some(folder) = shrink {
        fs::create_dir_all(&folder)?;
        let kind = |it: &Judgement| it.symptoms.first().map(|symptom| symptom.kind.clone());
        let failed = judged.iter().filter(|(_, it)| it.outcome != Outcome::Migrated);
        let distinct = failed.unique_by(|(_, it)| kind(it)).par_bridge();
        distinct.try_for_each(|(seed, it)| write_shrunk(&judge, *seed, it, &folder))?;
    }
    let passes = judged.iter().all(|(_, it)| it.outcome <= Outcome::Refused);
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn judge_seed(judge: &Judge, seed: u64) -> Result<Judgement> {
    let judgement = judge.judge(&generate(seed))?;
    let Judgement { outcome, symptoms, cpu_time, .. } = &judgement;
    let why = symptoms.first().and_then(|it| it.words.lines().next());
    let said = [outcome.name()].into_iter().chain(why).join(": ");
    writeln!(stdout(), "{seed:>6} {:>5.1} s  {said}", cpu_time.as_secs_f64())?;
    Ok(judgement)
}

fn print_counts(judged: &[(u64, Judgement)]) -> Result<()> {
    let count = |outcome| judged.iter().filter(|(_, it)| it.outcome == outcome).count();
    let counts = Outcome::ALL.map(|outcome| format!("{} {}", count(outcome), outcome.name()));
    let cpu_time: Duration = judged.iter().map(|(_, it)| it.cpu_time).sum();
    writeln!(stdout(), "{} projects: {}.", judged.len(), counts.join(", "))?;
    writeln!(stdout(), "They took {:.0} s of CPU time.", cpu_time.as_secs_f64())?;
    Ok(())
}

fn write_shrunk(judge: &Judge, seed: u64, judgement: &Judgement, folder: &Path) -> Result<()> {
    let small = judge.shrink(&generate(seed), judgement)?;
    let Judgement { outcome, symptoms, diff, .. } = judge.judge(&small)?;
    let words = symptoms.iter().map(|symptom| &symptom.words).join("\n");
    let text = format!(
        "Seed {seed}, shrunk: {}\n{words}\n\n{diff}\n-- CMakeLists.txt --\n{}",
        outcome.name(),
        small.fixture()
    );
    let path = folder.join(format!("{}-{seed}.txt", judgement.outcome.name().replace(' ', "-")));
    fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    writeln!(stdout(), "Wrote {}", path.display())?;
    Ok(())
}
