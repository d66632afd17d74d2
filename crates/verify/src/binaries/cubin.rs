//! Reads functions and variables out of a cubin, which is an ELF file.

use object::{Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolKind};

use super::{DeviceCode, mask};
use crate::report::Aspect;
use crate::scratch::Folders;

/// Sections that belong to one function: its code, its literals and its shared memory.
const OF_A_FUNCTION: [&str; 4] = [".text.", ".nv.constant2.", ".nv.shared.", ".nv.local."];

/// Sections that hold `__constant__` and `__device__` variables.
const OF_VARIABLES: [&str; 3] = [".nv.constant3", ".nv.global", ".nv.global.init"];

pub(super) fn read(
    bytes: &[u8],
    architecture: &str,
    folders: &Folders,
    device: &mut DeviceCode,
) -> object::Result<()> {
    let file = object::File::parse(bytes)?;
    let image = format!("{architecture} machine code");
    device.images.insert(image.clone());

    for section in file.sections() {
        let name = section.name()?;
        let owner = OF_A_FUNCTION.iter().find_map(|kind| Some((kind, name.strip_prefix(kind)?)));
        if let Some((kind, function)) = owner {
            let contents = (kind, section.size(), contents(&file, section.index())?);
            device.add(Aspect::DeviceCode, &image, function, contents);
        }
    }
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        let Some(index) = symbol.section_index() else {
            continue;
        };
        if symbol.size() == 0 || !OF_VARIABLES.contains(&file.section_by_index(index)?.name()?) {
            continue;
        }
        let range = usize::try_from(symbol.address()).ok().zip(usize::try_from(symbol.size()).ok());
        let initial = contents(&file, index)?;
        let initial = range.and_then(|(start, size)| initial.get(start..)?.get(..size));
        let contents = initial.map(|bytes| mask::data(bytes, folders)).ok_or(symbol.size());
        device.add(Aspect::DeviceData, &image, symbol.name()?, contents);
    }
    Ok(())
}

/// Empty for memory that starts out with no value. NVIDIA gives that a section type of its own.
fn contents<'a>(file: &object::File<'a>, index: SectionIndex) -> object::Result<&'a [u8]> {
    let section = file.section_by_index(index)?;
    let name = section.name()?;
    if name == ".nv.global" || name.starts_with(".nv.shared.") || name.starts_with(".nv.local.") {
        return Ok(&[]);
    }
    section.data()
}
