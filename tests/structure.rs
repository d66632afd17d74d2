//! No circle of imports joins the top-level modules of a crate, and no folder is too wide.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

use crate::support::{checkout_file, files_below};

/// A folder of source files may not have more of them than this.
const WIDTH_LIMIT: usize = 25;

/// For each top-level module, the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The names right below the crate's root that a file refers to.
#[derive(Default)]
struct References {
    /// How many modules deep the code stands.
    depth: usize,
    names: BTreeSet<String>,
}

impl References {
    fn note(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|it| *it == "super").count();
        if path[0] == "crate" {
            self.names.extend(path.get(1).cloned());
        } else if ups == self.depth {
            self.names.extend(path.get(ups).cloned());
        }
    }
}

impl Visit<'_> for References {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for (path, _) in paths_in(&item.tree) {
            self.note(&path);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&path.segments.iter().map(|it| it.ident.to_string()).collect_vec());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, item);
        self.depth -= 1;
    }
}

/// Each path of a `use`, with the name that it gets.
fn paths_in(tree: &UseTree) -> Vec<(Vec<String>, String)> {
    match tree {
        UseTree::Path(start) => (paths_in(&start.tree).into_iter())
            .map(|(rest, name)| ([vec![start.ident.to_string()], rest].concat(), name))
            .collect(),
        UseTree::Name(it) => vec![(vec![it.ident.to_string()], it.ident.to_string())],
        UseTree::Rename(it) => vec![(vec![it.ident.to_string()], it.rename.to_string())],
        UseTree::Glob(_) => vec![(vec!["*".to_owned()], "*".to_owned())],
        UseTree::Group(group) => group.items.iter().flat_map(paths_in).collect(),
    }
}

/// `files` are named from the folder of the crate's root.
fn imports(files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>) -> Imports {
    let (mut imports, mut re_exported) = (Imports::new(), BTreeMap::new());
    for (path, bytes) in files.into_iter().filter(|it| it.0.extension() == Some("rs".as_ref())) {
        let file = syn::parse_file(str::from_utf8(&bytes).unwrap()).unwrap();
        let path = path.with_extension("");
        let modules = path.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod");
        let modules = modules.collect_vec();
        if let ["lib" | "main"] = modules[..] {
            for item in &file.items {
                let syn::Item::Use(item) = item else { continue };
                for (path, name) in paths_in(&item.tree) {
                    let module = path.into_iter().find(|it| it != "crate" && it != "self");
                    re_exported.insert(name, module.unwrap());
                }
            }
        } else {
            let mut references = References { depth: modules.len(), ..References::default() };
            references.visit_file(&file);
            imports.entry(modules[0].to_owned()).or_default().extend(references.names);
        }
    }
    let resolved = imports.iter().map(|(module, names)| {
        let own = names.iter().filter(|name| imports.contains_key(*name));
        let all = own.chain(names.iter().filter_map(|name| re_exported.get(name)));
        (
            module.clone(),
            all.filter(|it| *it != module && imports.contains_key(*it)).cloned().collect(),
        )
    });
    resolved.collect()
}

/// What is left when the modules that import nothing, or that nothing imports, are taken away
/// again and again.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let imported: BTreeSet<_> = imports.values().flatten().cloned().collect();
        let known = imports.clone();
        imports.retain(|module, others| {
            others.retain(|other| known.contains_key(other));
            !others.is_empty() && imported.contains(module)
        });
        if imports == known {
            return imports;
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    let crates = checkout_file("crates").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let roots = crates.map(|folder| (folder.join("src"), folder));
    let roots = roots.chain([(checkout_file("rules"), "rules".into())]);
    let found = roots.map(|(root, folder)| {
        let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
        (name, circles(imports(files_below(&root))))
    });
    let tangled: BTreeMap<_, _> = found.filter(|(_, circles)| !circles.is_empty()).collect();
    let lines = tangled.iter().flat_map(|(name, circles)| {
        circles.iter().map(move |(module, others)| format!("{name}: {module} uses {others:?}"))
    });
    assert!(tangled.is_empty(), "\n{}", { lines }.join("\n"));
}

#[test]
fn no_folder_is_too_wide_to_take_in() {
    let entries = walkdir::WalkDir::new(checkout_file("crates")).into_iter().map(Result::unwrap);
    let sources = entries.filter(|it| it.path().extension() == Some("rs".as_ref()));
    let mut widths = sources.counts_by(|it| it.path().parent().unwrap().to_owned());
    widths.retain(|_, width| *width > WIDTH_LIMIT);
    assert!(widths.is_empty(), "{widths:?}");
}

#[test]
fn a_circle_is_seen_however_it_is_spelled() {
    let circle_with = |code: &str| {
        let files = [
            ("lib.rs", "pub use first::Thing as Renamed;"),
            ("first.rs", "use crate::second::inner;"),
            ("second/mod.rs", "use super::third;"),
            ("second/inner.rs", code),
            ("third.rs", ""),
        ];
        let files = files.map(|(path, code)| (Path::new(path).to_owned(), code.into()));
        circles(imports(files)).into_keys().join(" ")
    };
    for code in [
        "use crate::{third, first::Thing};",
        "use crate::Renamed;",
        "use super::super::first;",
        "fn f() -> Vec<crate::first::Thing> {}",
    ] {
        assert_eq!(circle_with(code), "first second", "{code}");
    }
    assert_eq!(circle_with("use super::first; mod tests { use super::super::first; }"), "");
}
