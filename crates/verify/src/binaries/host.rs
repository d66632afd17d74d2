//! What a library or executable offers to others, and asks of them.

use std::collections::BTreeSet;

use object::elf::DT_NEEDED;
use object::read::archive::ArchiveFile;
use object::read::elf::Dyn;
use object::{File, Object, ObjectSection, ObjectSymbol};

use super::mask;

#[derive(Default)]
pub struct Interface {
    pub exports: BTreeSet<Export>,
    /// Such as `libcudart.so.12`.
    pub needed: BTreeSet<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Export {
    pub name: String,
    pub is_weak: bool,
}

impl Interface {
    pub fn read(bytes: &[u8]) -> object::Result<Self> {
        let mut interface = Self::default();
        if let Ok(archive) = ArchiveFile::parse(bytes) {
            for member in archive.members() {
                // Objects for link-time optimisation may be in a compiler's own format.
                if let Ok(object) = File::parse(member?.data(bytes)?) {
                    interface.add_exports(object.symbols())?;
                }
            }
        } else {
            let file = File::parse(bytes)?;
            interface.add_exports(file.dynamic_symbols())?;
            interface.needed = needed(&file, bytes)?;
        }
        Ok(interface)
    }

    fn add_exports<'a>(
        &mut self,
        symbols: impl Iterator<Item = impl ObjectSymbol<'a>>,
    ) -> object::Result<()> {
        for symbol in symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            self.exports.insert(Export {
                name: mask::module_ids(&String::from_utf8_lossy(symbol.name_bytes()?)),
                is_weak: symbol.is_weak(),
            });
        }
        Ok(())
    }
}

/// Such as `for Aarch64 by GCC: (Debian 12.2.0-14) 12.2.0`. `None` for a compiler's own format.
pub fn maker(object: &[u8]) -> Option<String> {
    let file = File::parse(object).ok()?;
    let comment = file.section_by_name(".comment").and_then(|section| section.data().ok());
    let comment = String::from_utf8_lossy(comment.unwrap_or_default());
    let compiler = comment.split('\0').find(|text| !text.is_empty());
    Some(format!("for {:?} by {}", file.architecture(), compiler.unwrap_or("an unnamed compiler")))
}

fn needed(file: &File, bytes: &[u8]) -> object::Result<BTreeSet<String>> {
    let File::Elf64(elf) = file else {
        return Ok(BTreeSet::new());
    };
    let (endian, sections) = (elf.endian(), elf.elf_section_table());
    let Some((entries, strings)) = sections.dynamic(endian, bytes)? else {
        return Ok(BTreeSet::new());
    };
    let strings = sections.strings(endian, bytes, strings)?;
    let entries = entries.iter().filter(|entry| entry.tag32(endian) == Some(DT_NEEDED));
    entries
        .map(|entry| Ok(String::from_utf8_lossy(entry.string(endian, strings)?).into_owned()))
        .collect()
}
