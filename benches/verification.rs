//! Times `cumigrate verify` against doing the same by hand: `cargo bench --bench verification`.
//!
//! It needs nvcc, CMake and Ninja on PATH, and ccache if host objects are to be reused.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const BEFORE: &str = "\
cmake_minimum_required(VERSION 3.18)
project(bench CXX)
find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80 -arch=sm_90)
file(GLOB sources *.cpp *.cu)
cuda_add_library(bench SHARED ${sources})
";

const AFTER: &str = "\
cmake_minimum_required(VERSION 3.18)
project(bench CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
file(GLOB sources *.cpp *.cu)
add_library(bench SHARED ${sources})
";

const HOST_SOURCE: &str = "\
#include <regex>
#include <string>
bool matches_NUMBER(const std::string &text) { return std::regex_match(text, std::regex(\"NUMBER+\")); }
";

const DEVICE_SOURCE: &str = "\
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
float sum_NUMBER(const thrust::device_vector<float> &x) { return thrust::reduce(x.begin(), x.end(), NUMBER.f); }
";

/// Names, and how many host and device sources each has.
const PROJECTS: [(&str, usize, usize); 2] =
    [("mostly host code", 20, 1), ("mostly device code", 1, 6)];

struct Cost {
    wall: Duration,
    cpu: Duration,
}

fn main() -> Result<()> {
    let mut out = io::stdout();
    writeln!(out, "| Project | Level | By hand, wall / CPU | Wall ratio | CPU ratio |")?;
    writeln!(out, "|---|---|---|---|---|")?;
    let mut configurations = Vec::new();
    for (name, host_sources, device_sources) in PROJECTS {
        let folder = tempfile::tempdir()?;
        write_project(folder.path(), host_sources, device_sources)?;
        // So that nobody pays for reading the tools from disk.
        verify(folder.path(), "configure")?;
        configurations.push((name, time_configurations(folder.path())?));
        for level in ["configure", "build"] {
            let by_hand = measure(|| by_hand(folder.path(), level))?;
            let verified = measure(|| verify(folder.path(), level))?;
            writeln!(
                out,
                "| {name} | `{level}` | {:.1} s / {:.1} s | {:.2} | {:.2} |",
                by_hand.wall.as_secs_f64(),
                by_hand.cpu.as_secs_f64(),
                verified.wall.div_duration_f64(by_hand.wall),
                verified.cpu.div_duration_f64(by_hand.cpu),
            )?;
        }
    }
    writeln!(out, "\n| Project | Configuration | Time with one job | Share of the first |")?;
    writeln!(out, "|---|---|---|---|")?;
    for (project, times) in configurations {
        for (name, time) in &times {
            let (seconds, share) = (time.as_secs_f64(), time.div_duration_f64(times[0].1));
            writeln!(out, "| {project} | {name} | {seconds:.1} s | {share:.2} |")?;
        }
    }
    Ok(())
}

/// Each configuration lasts from the line that announces it to that of the next.
fn time_configurations(folder: &Path) -> Result<Vec<(String, Duration)>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cumigrate"));
    command.args(["verify", "before", "after", "--verify=configure", "--jobs=1"]);
    let mut child =
        command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut starts = Vec::new();
    for line in BufReader::new(child.stderr.take().context("no output")?).lines() {
        let name = line?.strip_prefix("configure before (").map(|rest| rest.replace(')', ""));
        starts.extend(name.map(|name| (name, Instant::now())));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([Instant::now()]);
    Ok(starts.iter().zip(ends).map(|((name, start), end)| (name.clone(), end - *start)).collect())
}

fn write_project(folder: &Path, host_sources: usize, device_sources: usize) -> Result<()> {
    for (side, script) in [("before", BEFORE), ("after", AFTER)] {
        let side = folder.join(side);
        fs::create_dir(&side)?;
        fs::write(side.join("CMakeLists.txt"), script)?;
        for (count, extension, text) in
            [(host_sources, "cpp", HOST_SOURCE), (device_sources, "cu", DEVICE_SOURCE)]
        {
            for number in 0..count {
                let source = text.replace("NUMBER", &number.to_string());
                fs::write(side.join(format!("part{number}.{extension}")), source)?;
            }
        }
    }
    Ok(())
}

/// Configures each side for Release, and then either builds it or switches it to Debug.
fn by_hand(folder: &Path, level: &str) -> Result<()> {
    let jobs = std::thread::available_parallelism()?.to_string();
    let cmake = |arguments: &[&str]| run(Command::new("cmake").args(arguments).current_dir(folder));
    for side in ["before", "after"] {
        let build = format!("{side}-{level}");
        cmake(&["-S", side, "-B", &build, "-GNinja", "-DCMAKE_BUILD_TYPE=Release"])?;
        match level {
            "build" => cmake(&["--build", &build, "--parallel", &jobs])?,
            _ => cmake(&[&build, "-DCMAKE_BUILD_TYPE=Debug"])?,
        }
    }
    Ok(())
}

fn verify(folder: &Path, level: &str) -> Result<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cumigrate"));
    command.args(["verify", "before", "after", "--verify", level]);
    // Without a cache of the user's, each run starts with an empty one.
    run(command.current_dir(folder).env_remove("CCACHE_DIR"))
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&said));
    Ok(())
}

fn measure(work: impl FnOnce() -> Result<()>) -> Result<Cost> {
    let (start, cpu_before) = (Instant::now(), cpu_time_of_children()?);
    work()?;
    Ok(Cost { wall: start.elapsed(), cpu: cpu_time_of_children()?.saturating_sub(cpu_before) })
}

#[cfg(unix)]
fn cpu_time_of_children() -> Result<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let total = usage.user_time() + usage.system_time();
    Ok(Duration::from_micros(total.num_microseconds().try_into()?))
}

#[cfg(not(unix))]
fn cpu_time_of_children() -> Result<Duration> {
    anyhow::bail!("this benchmark measures CPU time only on Unix")
}
