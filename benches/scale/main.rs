//! What a run costs beside ripgrep and gersemi, and how that grows: `cargo bench --bench scale`.
//!
//! Arguments pick sections by name. `grep` needs `rg` on PATH. `gersemi` needs that program, and
//! a checkout of CMake's own repository in `CMAKE_SOURCE`.

mod trees;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use trees::{FIRST_PROJECT, Layout};

const ROUNDS: usize = 7;
const PROJECTS: usize = 20_000;

type Section = fn(&Path) -> Result<()>;
type Generator = fn(&Path, usize) -> Result<()>;

#[derive(Clone, Copy)]
struct Cost {
    cpu: Duration,
    peak_bytes: u64,
}

fn main() -> Result<()> {
    let sections: [(&str, Section); 6] = [
        ("grep", grep),
        ("projects", projects),
        ("hook", hook),
        ("size", size),
        ("growth", growth),
        ("gersemi", gersemi),
    ];
    let chosen: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let scratch = tempfile::tempdir()?;
    writeln!(io::stdout(), "| Run | CPU | Memory | Against | CPU ratio | Memory ratio |")?;
    writeln!(io::stdout(), "|---|---|---|---|---|---|")?;
    for (name, section) in sections {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            section(scratch.path()).with_context(|| format!("in the section `{name}`"))?;
        }
    }
    Ok(())
}

fn grep(scratch: &Path) -> Result<()> {
    for (name, layout) in [("three scripts", Layout::Nested), ("one script", Layout::Flat)] {
        let top = repository(scratch, PROJECTS, layout)?;
        let rg = command("rg", &top, &["-ic", "cuda", "--type", "cmake", "."]);
        compare(
            &format!("Lint {PROJECTS} projects of {name}"),
            cumigrate(&top, &[]),
            "`rg`",
            rg,
            ROUNDS,
        )?;
    }
    Ok(())
}

fn projects(scratch: &Path) -> Result<()> {
    for (name, arguments) in [("Lint", &[][..]), ("`--diff`", &["--diff"])] {
        tenfold_repository(scratch, &format!("{name} of {PROJECTS} projects"), arguments)?;
    }
    Ok(())
}

fn hook(scratch: &Path) -> Result<()> {
    let file = format!("{FIRST_PROJECT}/src/CMakeLists.txt");
    let clean = "team0/p1/src/CMakeLists.txt";
    tenfold_repository(scratch, "Lint one file", &[&file])?;
    tenfold_repository(
        scratch,
        "`--fix` of one file, nothing to do",
        &["--fix", "--verify=none", clean],
    )?;
    tenfold_repository(scratch, "`--diff` of one file, migration due", &["--diff", &file])
}

fn size(scratch: &Path) -> Result<()> {
    let shapes: [(&str, Generator, usize); 4] = [
        ("folders", trees::many_folders, 2_000),
        ("targets in one script", trees::many_targets, 2_000),
        ("independent `if`s", trees::many_options, 1_000),
        ("`if`s that add to one list", trees::many_flags, 500),
    ];
    tenfold_projects(&scratch.join("size"), &shapes)
}

fn growth(scratch: &Path) -> Result<()> {
    let shapes: [(&str, Generator, usize); 5] = [
        ("appends with `list`", trees::many_appends, 5_000),
        ("appends with `set`", trees::many_sets, 5_000),
        ("appends under options", trees::many_optional_appends, 5_000),
        ("targets with growing flags", trees::growing_flags, 1_000),
        ("libraries in a chain", trees::chain_of_libraries, 2_000),
    ];
    tenfold_projects(&scratch.join("growth"), &shapes)
}

fn tenfold_projects(scratch: &Path, shapes: &[(&str, Generator, usize)]) -> Result<()> {
    for (index, &(shape, generate, size)) in shapes.iter().enumerate() {
        let [large, small] = [size, size / 10].map(|size| scratch.join(format!("{index}-{size}")));
        generate(&large, size)?;
        generate(&small, size / 10)?;
        for (name, arguments) in [("Lint", &[][..]), ("`--diff`", &["--diff"])] {
            let name = format!("{name} of a project with {size} {shape}");
            compare(
                &name,
                cumigrate(&large, arguments),
                "a tenth",
                cumigrate(&small, arguments),
                3,
            )?;
        }
    }
    Ok(())
}

fn gersemi(_scratch: &Path) -> Result<()> {
    let tree = PathBuf::from(env::var_os("CMAKE_SOURCE").context("CMAKE_SOURCE is not set")?);
    let gersemi = command("gersemi", &tree, &["--check", "--no-cache", "."]);
    compare("Lint CMake's repository", cumigrate(&tree, &[]), "`gersemi`", gersemi, ROUNDS)
}

fn tenfold_repository(scratch: &Path, name: &str, arguments: &[&str]) -> Result<()> {
    let large = repository(scratch, PROJECTS, Layout::Nested)?;
    let small = repository(scratch, PROJECTS / 10, Layout::Nested)?;
    let against = "a tenth of the projects";
    compare(name, cumigrate(&large, arguments), against, cumigrate(&small, arguments), ROUNDS)
}

fn repository(scratch: &Path, projects: usize, layout: Layout) -> Result<PathBuf> {
    let top = scratch.join(format!("repository-{projects}-{}", layout as u8));
    if !fs::exists(&top)? {
        trees::repository(&top, projects, layout)?;
    }
    Ok(top)
}

fn cumigrate(folder: &Path, arguments: &[&str]) -> Command {
    command(env!("CARGO_BIN_EXE_cumigrate"), folder, arguments)
}

fn command(program: &str, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The two take turns, so that both meet the same machine, and the medians count.
fn compare(
    name: &str,
    mut ours: Command,
    against: &str,
    mut other: Command,
    rounds: usize,
) -> Result<()> {
    let (mut our_costs, mut other_costs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        our_costs.push(measure(&mut ours)?);
        other_costs.push(measure(&mut other)?);
    }
    let [ours, other] = [our_costs, other_costs].map(|mut costs| {
        costs.sort_by_key(|cost| cost.cpu);
        costs[rounds / 2]
    });
    let megabytes =
        |cost: Cost| f64::from(u32::try_from(cost.peak_bytes / 1000).unwrap_or(u32::MAX)) / 1e3;
    Ok(writeln!(
        io::stdout(),
        "| {name} | {:.3} s | {:.0} MB | {against}, {:.3} s | {:.2} | {:.2} |",
        ours.cpu.as_secs_f64(),
        megabytes(ours),
        other.cpu.as_secs_f64(),
        ours.cpu.div_duration_f64(other.cpu),
        megabytes(ours) / megabytes(other),
    )?)
}

fn measure(command: &mut Command) -> Result<Cost> {
    let used = command.spawn().with_context(|| format!("cannot run {command:?}"))?.wait4()?;
    // 1 means findings. gersemi says 123 if it cannot parse a file, and goes on with the others.
    ensure!(matches!(used.status.code(), Some(0 | 1 | 123)), "{command:?}: {}", used.status);
    Ok(Cost { cpu: used.rusage.utime + used.rusage.stime, peak_bytes: used.rusage.maxrss })
}
