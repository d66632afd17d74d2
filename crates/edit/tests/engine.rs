//! No edit is lost without a word, and each new byte can be traced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cumigrate_edit::{Batch, Edit, EditedFile, Editor, Overlap, Overlay, Rank, Splice, Splices};
use cumigrate_model::{MemoryTree, Project, Site, Tree};
use cumigrate_syntax::Span;

const TEXT: &[u8] = b"0123456789";
const TOP: &str = "/CMakeLists.txt";

fn splice(start: usize, end: usize, text: &str) -> Splice {
    Splice::new(Span::new(start, end), text)
}

fn result(splices: &Splices) -> Result<String, Overlap> {
    splices.apply().map(|(bytes, _)| String::from_utf8(bytes).unwrap())
}

#[test]
fn edits_that_know_nothing_of_each_other_must_not_overlap() {
    let pairs = [
        ((1, 3, "a"), (3, 5, "b"), Some("0ab56789")),
        ((1, 3, "a"), (1, 1, "b"), Some("0ba3456789")),
        ((1, 3, "a"), (3, 3, "b"), Some("0ab3456789")),
        ((1, 3, "a"), (1, 3, "a"), Some("0a3456789")),
        ((1, 5, ""), (2, 3, "b"), Some("056789")),
        ((1, 5, ""), (1, 5, "b"), Some("056789")),
        ((1, 5, ""), (3, 7, ""), Some("0789")),
        ((1, 3, "a"), (1, 3, "b"), None),
        ((1, 1, "a"), (1, 1, "b"), None),
        ((1, 5, "a"), (2, 3, "b"), None),
        ((1, 5, "a"), (2, 2, "b"), None),
        ((1, 5, "a"), (2, 3, ""), None),
        ((1, 5, ""), (3, 7, "b"), None),
    ];
    for (one, other, expected) in pairs {
        for order in [[one, other], [other, one]] {
            let mut splices = Splices::new(TEXT);
            for (start, end, text) in order {
                splices.add(splice(start, end, text));
            }
            assert_eq!(result(&splices).ok().as_deref(), expected, "{order:?}");
        }
    }
}

#[test]
fn an_edit_takes_the_place_of_those_that_it_was_built_from() {
    let mut splices = Splices::new(TEXT);
    splices.add(splice(2, 3, "x"));
    let wrapped = format!("<{}>", splices.text(Span::new(1, 5)));
    splices.add(splice(1, 5, &wrapped).built_from(splices.revision()));
    splices.add(splice(2, 3, "x"));
    assert_eq!(result(&splices).unwrap(), "0<1x34>56789");

    splices.add(splice(3, 4, "too late"));
    assert_eq!(result(&splices), Err(Overlap(Span::new(3, 4))));
}

#[test]
fn being_built_from_an_edit_does_not_allow_cutting_it_in_two() {
    let mut splices = Splices::new(TEXT);
    splices.add(splice(4, 6, "x"));
    splices.add(splice(1, 5, "y").built_from(splices.revision()));
    assert_eq!(result(&splices), Err(Overlap(Span::new(4, 6))));
}

#[test]
fn new_bytes_are_traced_through_several_rounds() {
    let (tree, path) = (MemoryTree::from_fixture("0123456789"), Path::new(TOP));
    let mut overlay = Overlay::new(&tree);
    let rounds = [
        vec![splice(1, 3, "abc"), splice(5, 7, "")],
        vec![splice(0, 0, "--").about(Span::new(0, 1)), splice(2, 3, "B"), splice(7, 8, "x")],
    ];
    for round in rounds {
        let bytes = overlay.read(path).unwrap();
        let mut splices = Splices::new(&bytes);
        for splice in round {
            splices.add(splice);
        }
        overlay = overlay.with_edits(vec![EditedFile::new(path, &splices).unwrap()]);
    }
    let new = overlay.read(path).unwrap();
    assert_eq!(new.as_bstr(), "--0aBc347x9");

    let kept = (0..new.len()).map(|it| overlay.kept_offset(path, it).map_or(b'.', |old| TEXT[old]));
    assert_eq!(kept.collect::<Vec<_>>().as_bstr(), "..0...347.9");
    for (new_text, old_text) in
        [("--", "0"), ("B", "12"), ("c3", "123"), ("47", "4567"), ("x9", "89")]
    {
        let start = new.find(new_text).unwrap();
        let old = overlay.original_span(path, Span::new(start, start + new_text.len()));
        assert_eq!(TEXT[old.range()].as_bstr(), old_text);
    }
}

#[test]
fn a_batch_takes_a_fix_whole_or_not_at_all() {
    let sources = BTreeMap::from([(PathBuf::from(TOP), TEXT.to_vec())]);
    let edit = |start, end, text: &str| Edit {
        path: TOP.into(),
        span: Span::new(start, end),
        text: text.into(),
    };
    let fixes = [
        (vec![edit(1, 3, "a")], true),
        (vec![edit(8, 9, "b"), edit(2, 4, "b")], false),
        (vec![edit(3, 3, "touches")], false),
        (vec![edit(5, 6, "5")], false),
        (vec![edit(9, 11, "past the end")], false),
        (vec![edit(8, 9, "c"), edit(3, 4, "d")], true),
    ];
    let mut batch = Batch::new(&sources);
    for (fix, is_taken) in &fixes {
        assert_eq!(batch.take(fix), *is_taken, "{fix:?}");
    }
    assert_eq!(batch.apply().unwrap()[0].change.after.as_bstr(), "0ad4567c9");
}

/// The script after edits to its first command, unless they conflict.
fn edited(script: &[u8], edit: impl Fn(&mut Editor, Site)) -> Option<Vec<u8>> {
    let tree = MemoryTree(BTreeMap::from([(PathBuf::from(TOP), script.to_vec())]));
    let project = Project::load(&tree, Path::new(TOP));
    let mut editor = Editor::new(&project);
    edit(&mut editor, Site { file: project.file_ids().next().unwrap(), command: 0 });
    Some(editor.finish().ok()?.remove(0).change.after)
}

#[test]
fn a_replaced_command_takes_no_further_edit() {
    let conflicts = |later: fn(&mut Editor, Site)| {
        let result = edited(b"set(a b)\n", |editor, site| {
            editor.replace_argument(site, 0, "c");
            editor.replace_command(site, vec!["unset(c)".to_owned()]);
            later(editor, site);
        });
        result.is_none()
    };
    assert!(!conflicts(|editor, site| editor.replace_argument(site, 0, "c")));
    assert!(!conflicts(|editor, site| editor.replace_command(site, vec!["unset(c)".to_owned()])));
    assert!(!conflicts(|editor, site| editor.replace_command(site, Vec::new())));
    assert!(conflicts(|editor, site| editor.replace_argument(site, 1, "d")));
    assert!(conflicts(|editor, site| editor.remove_argument(site, 1)));
    assert!(conflicts(|editor, site| editor.rename_command(site, "list")));
    assert!(conflicts(|editor, site| editor.replace_command(site, vec!["unset(d)".to_owned()])));
}

#[test]
fn bytes_that_are_not_utf8_survive_being_moved() {
    let result = edited(b"SET(a caf\xe9\xf4\x8f\xbc\x80)\r\n", |editor, site| {
        let copy = format!("message({})", editor.argument(site, 1));
        editor.insert_after(site, Rank::Settings, vec![copy]);
    });
    let expected = b"SET(a caf\xe9\xf4\x8f\xbc\x80)\r\nMESSAGE(caf\xe9\xf4\x8f\xbc\x80)\r\n";
    assert_eq!(result.unwrap().as_bstr(), expected.as_bstr());
}
