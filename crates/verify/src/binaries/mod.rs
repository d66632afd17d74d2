//! Compares what two builds made.

mod cubin;
mod host;
mod mask;
mod ptx;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::compare::{device_file_copies, is_companion};
use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::judgement::findings::Findings;
use crate::meaning::Format;
use crate::plan::Plan;
use crate::report::{Aspect, Counts, Intended, Place};
use crate::request::Sides;
use crate::scratch::Folders;
use crate::tools::Tools;

/// Everything that one side built, by a name that both sides share.
pub struct Inventory(BTreeMap<String, Artifact>);

#[derive(Default)]
struct Artifact {
    place: Place,
    device: DeviceCode,
    host: host::Interface,
    /// Whether it is an executable that was linked with `-rdynamic`.
    exports_everything: bool,
    /// For each source, the machine that its object is for and the compiler that made it.
    makers: BTreeMap<String, String>,
}

/// The device code of one file. Several modules may define one name, so each has a set of digests.
#[derive(Default)]
struct DeviceCode {
    /// Such as `sm_70 machine code` and `compute_70 PTX`.
    images: BTreeSet<String>,
    entries: BTreeMap<Entry, BTreeSet<u64>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    aspect: Aspect,
    image: String,
    name: String,
}

impl DeviceCode {
    fn add(&mut self, aspect: Aspect, image: &str, name: &str, contents: impl Hash) {
        let mut hasher = DefaultHasher::new();
        contents.hash(&mut hasher);
        let entry = Entry { aspect, image: image.to_owned(), name: mask::module_ids(name) };
        self.entries.entry(entry).or_default().insert(hasher.finish());
    }

    /// Reads the cubins and PTX that a library, executable, cubin or fatbin holds.
    fn extract(&mut self, file: &Path, folders: &Folders, tools: &Tools) -> Result<()> {
        let folder = tempfile::tempdir_in(&folders.site.root).at(&folders.site.root)?;
        for option in ["--extract-elf", "--extract-ptx"] {
            let mut command = tools.runner.command(&tools.cuobjdump);
            command.current_dir(folder.path()).args([option, "all"]).arg(file);
            let output = command.output().at(&tools.cuobjdump)?;
            let message = String::from_utf8_lossy(&output.stderr);
            if message.contains("does not contain device code") {
                break;
            } else if !output.status.success() {
                return Err(Error::Tool {
                    tool: format!("cuobjdump {}", folders.label(file)),
                    message: message.trim().to_owned(),
                });
            }
        }
        for image in files::under(folder.path()) {
            if files::has_extension(&image, &["ptx"]) {
                ptx::read(&files::read_text(&image)?, folders, self);
            } else {
                // The files are named as in `app.2.sm_70.cubin`.
                let architecture = files::name(&image).rsplit('.').nth(1).unwrap_or_default();
                let read = cubin::read(&fs::read(&image).at(&image)?, architecture, folders, self);
                read.map_err(|cause| unreadable(file, &cause))?;
            }
        }
        Ok(())
    }
}

fn unreadable(file: &Path, cause: &object::Error) -> Error {
    Error::Tool { tool: file.display().to_string(), message: format!("cannot be read: {cause}") }
}

impl Inventory {
    pub fn read(plan: &Plan, tools: &Tools) -> Result<Self> {
        let folders = &plan.folders;
        let mut artifacts = BTreeMap::new();
        for link in plan.links.iter().filter(|link| link.output.is_file()) {
            tools.runner.check_interrupt()?;
            let bytes = fs::read(&link.output).at(&link.output)?;
            let line = link.line.as_ref();
            let mut artifact = Artifact {
                host: host::Interface::read(&bytes).map_err(|it| unreadable(&link.output, &it))?,
                exports_everything: line.is_some_and(|it| {
                    (it.has("-rdynamic") || it.enables_exports()) && !it.has("-shared")
                }),
                ..Artifact::default()
            };
            artifact.place.target = Some(plan.target_name(link));
            artifact.device.extract(&link.output, folders, tools)?;
            artifacts.insert(folders.label(&link.output), artifact);
        }
        let consumers = plan.consumers();
        for compile in &plan.compiles {
            let maker = fs::read(&compile.output).ok().and_then(|bytes| host::maker(&bytes));
            for link in consumers.get(compile.output.as_path()).into_iter().flatten() {
                if let Some(artifact) = artifacts.get_mut(&folders.label(&link.output)) {
                    artifact
                        .makers
                        .extend(maker.clone().map(|it| (folders.label(&compile.source), it)));
                }
            }
        }
        for compile in plan.compiles.iter().filter(|it| it.format().is_device_only()) {
            let source = folders.label(&compile.source);
            let format = compile.format();
            let by_source = format!("{} of {source}", format.extension());
            let mut names = vec![(by_source, compile.output.clone())];
            let copies = device_file_copies(plan, compile).into_iter();
            names.extend(copies.map(|copy| (format!("{BY_PATH}{}", folders.label(&copy)), copy)));
            for (name, path) in names.into_iter().filter(|(_, path)| path.is_file()) {
                let artifact: &mut Artifact = artifacts.entry(name).or_default();
                artifact.place.source = Some(source.clone());
                read_loose_file(&path, format, folders, tools, &mut artifact.device)?;
            }
        }
        Ok(Self(artifacts))
    }

    pub fn has_device_code(&self) -> bool {
        self.0.values().any(|artifact| !artifact.device.images.is_empty())
    }
}

/// Marks a loose file under its path. Whether it may move is for the commands to say.
const BY_PATH: &str = "file ";

fn read_loose_file(
    path: &Path,
    format: Format,
    folders: &Folders,
    tools: &Tools,
    device: &mut DeviceCode,
) -> Result<()> {
    match format {
        Format::Ptx => ptx::read(&files::read_text(path)?, folders, device),
        Format::Cubin | Format::Fatbin => device.extract(path, folders, tools)?,
        // There is no public reader for OptiX IR.
        Format::OptixIr | Format::Object | Format::HostCode => {}
    }
    Ok(())
}

pub fn compare(inventories: &Sides<Inventory>, counts: &mut Counts, findings: &mut Findings) {
    let (old, new) = (&inventories.before.0, &inventories.after.0);
    for (name, before) in old {
        match new.get(name) {
            Some(after) => {
                compare_device_code(&before.device, &after.device, &before.place, findings);
                compare_interfaces(before, after, findings);
                compare_makers(before, after, findings);
                if !name.starts_with(BY_PATH) {
                    let entries = before.device.entries.keys();
                    counts.device_functions +=
                        entries.filter(|it| it.aspect == Aspect::DeviceCode).count();
                    counts.artifacts += 1;
                }
            }
            None if name.starts_with(BY_PATH) => {}
            None => findings.lost(Aspect::BuiltFile, &before.place, name),
        }
    }
    for (name, after) in new {
        if !old.contains_key(name) && !name.starts_with(BY_PATH) {
            findings.gained(Aspect::BuiltFile, &after.place, name);
        }
    }
}

fn compare_device_code(old: &DeviceCode, new: &DeviceCode, place: &Place, findings: &mut Findings) {
    for entry in old.entries.keys().chain(new.entries.keys()) {
        let place = Place { symbol: Some(entry.name.clone()), ..place.clone() };
        let (aspect, image) = (entry.aspect, &entry.image);
        match (old.entries.get(entry), new.entries.get(entry)) {
            (Some(_), None) => findings.lost(aspect, &place, image),
            (None, Some(_)) => findings.gained(aspect, &place, image),
            (before, after) if before != after => {
                findings.changed(aspect, &place, Some(image), Some(&format!("other {image}")));
            }
            _ => {}
        }
    }
}

fn compare_makers(old: &Artifact, new: &Artifact, findings: &mut Findings) {
    for (source, before) in &old.makers {
        if let Some(after) = new.makers.get(source) {
            let place = Place { source: Some(source.clone()), ..old.place.clone() };
            findings.changed(Aspect::Object, &place, Some(before), Some(after));
        }
    }
}

fn compare_interfaces(old: &Artifact, new: &Artifact, findings: &mut Findings) {
    let stem = |file: &String| {
        let name = file.strip_prefix("lib").unwrap_or(file);
        name.split('.').next().unwrap_or(name).to_owned()
    };
    // Without `--as-needed` the linker records even a library that nothing calls.
    let needed = |own: &Artifact, other: &Artifact| -> BTreeSet<String> {
        let stems: Vec<String> = own.host.needed.iter().map(stem).collect();
        let needed = own.host.needed.iter().filter(|library| {
            other.host.needed.contains(*library) || !is_companion(&stem(library), &stems)
        });
        needed.cloned().collect()
    };
    findings.compare_sets(Aspect::NeededLibrary, &old.place, &needed(old, new), &needed(new, old));

    // The commands have shown already whether `-rdynamic` may go.
    if old.exports_everything != new.exports_everything {
        return;
    }
    // Which inline functions get a symbol depends on the level of optimisation.
    let inline_may_differ = findings.intended.contains(&Intended::SizeOptimization);
    let (before, after) = (&old.host.exports, &new.host.exports);
    for export in before.symmetric_difference(after).filter(|it| !(it.is_weak && inline_may_differ))
    {
        let place = Place { symbol: Some(export.name.clone()), ..old.place.clone() };
        let what = if export.is_weak { "weak definition" } else { "definition" };
        if before.contains(export) {
            findings.lost(Aspect::ExportedSymbol, &place, what);
        } else {
            findings.gained(Aspect::ExportedSymbol, &place, what);
        }
    }
}
