//! Package configuration files that load FindCUDA in the projects that use the package.

use cumigrate_model::{FileKind, Site};
use cumigrate_rules::inventory::{self, Role};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::regex;

use super::exports::finds;
use crate::edit::decode;
use crate::facts::Facts;
use crate::flags::selection;
use crate::given::settings::{STATIC_RUNTIME, TOOLKIT_ROOT};
use crate::plan::{Plan, Planned, VERSION};

pub(crate) fn rewrite(facts: &Facts, plan: &mut Plan) -> Planned {
    let project = facts.project;
    for file in project.file_ids().filter(|&file| project[file].kind == FileKind::Template) {
        let finds = finds(facts, file, "CUDA");
        let Some(&first) = finds.first() else { continue };
        for site in finds {
            plan.editor.replace(file, project[site].arguments[0].content, "CUDAToolkit");
        }
        for command in 0..project[file].script.commands.len() {
            let site = Site { file, command };
            rename_results(facts, site, plan)?;
            rewrite_command(facts, site, plan)?;
        }
        let message = "the package no longer loads FindCUDA for its users, who need CMake 3.17 \
                       and a find of their own for its commands and variables";
        plan.note(facts, first, message);
    }
    Ok(())
}

/// Results that the package's users read, unlike those that are filled in when it is made.
fn rename_results(facts: &Facts, site: Site, plan: &mut Plan) -> Planned {
    let (command, bytes) = (&facts.project[site], &facts.project[site.file].bytes);
    let named = regex!(r"(?-u)\$\{(CUDA_\w+)\}|^(CUDA_\w+)$");
    for content in command.arguments.iter().map(|argument| argument.content) {
        for found in named.captures_iter(&bytes[content.range()]) {
            let (whole, [name]) = found.extract();
            let (name, start) = (decode(name), content.start + found.get_match().start());
            let span = Span::new(start, start + whole.len());
            let is_filled_in = facts
                .reads(&name)
                .iter()
                .any(|(_, read)| read.place.file == site.file && read.place.span == span);
            if !is_filled_in && let Some(modern) = modern_form(facts, site, &name, &decode(whole))?
            {
                plan.editor.replace(site.file, span, modern);
            }
        }
    }
    Ok(())
}

/// What a reference to a name becomes, or the bare name, if it is FindCUDA's.
fn modern_form(facts: &Facts, site: Site, name: &str, written: &str) -> Planned<Option<String>> {
    let is_bare = name == written;
    let is_tested = facts.project[site].name.ends_with("if");
    if is_bare && !is_tested && [TOOLKIT_ROOT, STATIC_RUNTIME.name].contains(&name) {
        let message = format!("the package steers its users' FindCUDA with `{name}`");
        return facts.refuse(site, message, "package-steering");
    }
    let Some(output) = inventory::outputs().get(name) else { return Ok(None) };
    Ok(Some(match (&output.variable, output.libraries.as_deref()) {
        (Some(variable), _) => written.replace(name, variable),
        (_, Some(names)) if !is_bare => names.iter().map(|name| format!("CUDA::{name}")).join(";"),
        (_, Some([first, ..])) if is_tested => format!("TARGET CUDA::{first}"),
        _ if name.starts_with("CUDA_VERSION") && !is_bare => VERSION.to_owned(),
        _ if name.starts_with("CUDA_VERSION") && is_tested => format!("\"{VERSION}\""),
        _ => {
            let message = format!("the package's users would no longer have `{name}`");
            return facts.refuse(site, message, "package-result");
        }
    }))
}

fn rewrite_command(facts: &Facts, site: Site, plan: &mut Plan) -> Planned {
    let command = &facts.project[site];
    let Some(legacy) = inventory::commands().get(&command.name) else { return Ok(()) };
    if legacy.role != Role::SelectArchitectures || command.arguments.is_empty() {
        let message = format!("the package runs `{}` in the projects that use it", command.name);
        return facts.refuse(site, message, "package-command");
    }
    let name = selection::function_name(facts);
    let arguments = plan.editor.arguments(site).join(" ");
    let flags = selection::as_flags(&plan.editor.argument_for_quotes(site, 0), true);
    let call = vec![format!("{name}({arguments})")];
    plan.editor.replace_command(site, [selection::function(&name), call, flags].concat());
    Ok(())
}
