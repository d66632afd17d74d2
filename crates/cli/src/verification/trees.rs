//! Says what the two operands of `cumigrate verify` stand for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cumigrate_verify::{Sides, Tree};
use cumigrate_workspace::disk::checkout_around;

use crate::args::VerifyArgs;

/// The two trees, and the project's folder within them.
///
/// A revision stands for the current folder as it was then. Its whole repository is copied, and so
/// is that of a folder compared with it, since a project may reach above its own folder.
pub fn resolve(args: &VerifyArgs) -> Result<(Sides<Tree>, PathBuf)> {
    let folder = |root: PathBuf| Tree::Folder { root, replaced: Vec::new() };
    let Some(revision) = [&args.before, &args.after].into_iter().find(|it| !Path::new(it).is_dir())
    else {
        let trees = Sides {
            before: folder(args.before.clone().into()),
            after: folder(args.after.clone().into()),
        };
        return Ok((trees, args.project.clone()));
    };

    let here = dunce::canonicalize(".").context("cannot find the current folder")?;
    let Some(top) = checkout_around(&here) else {
        bail!(
            "`{revision}` is not a folder, and there is no git repository here to have it as a revision"
        );
    };
    let inside = here.strip_prefix(top)?;
    let tree = |operand: &String| {
        if !Path::new(operand).is_dir() {
            return Ok(Tree::Revision { root: top.to_owned(), revision: operand.clone() });
        }
        let path =
            dunce::canonicalize(operand).with_context(|| format!("cannot read {operand}"))?;
        match path.ancestors().nth(inside.components().count()) {
            Some(root) if path.ends_with(inside) => Ok(folder(root.to_owned())),
            _ => bail!(
                "`{operand}` does not answer to `{}` of the revision; run this in {} and pass --project",
                inside.display(),
                top.display()
            ),
        }
    };
    let trees = Sides { before: tree(&args.before)?, after: tree(&args.after)? };
    Ok((trees, inside.join(&args.project)))
}
