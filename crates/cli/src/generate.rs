//! `cumigrate --generate KIND`: files that come with the program, made from its own definitions.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use cumigrate_report::exit;
use cumigrate_report::terminal::Stream;
use cumigrate_workspace::config::ConfigFile;
use cumigrate_workspace::stored::write_json;
use schemars::generate::SchemaSettings;

use crate::args::{Args, Generated};

pub fn run(kind: Generated) -> Result<u8> {
    Stream::Out.print(|out| {
        let shell = match kind {
            Generated::Man => return write_manual(out),
            Generated::Schema => {
                let generator = SchemaSettings::draft07().into_generator();
                return write_json(out, &generator.into_root_schema_for::<ConfigFile>());
            }
            Generated::CompleteBash => Shell::Bash,
            Generated::CompleteZsh => Shell::Zsh,
            Generated::CompleteFish => Shell::Fish,
            Generated::CompletePowershell => Shell::PowerShell,
            Generated::CompleteElvish => Shell::Elvish,
        };
        clap_complete::generate(shell, &mut Args::command(), "cumigrate", out);
        Ok(())
    })?;
    Ok(exit::CLEAN)
}

/// One page, with a part for each subcommand where `clap_mangen` would refer to further pages.
fn write_manual(out: &mut impl std::io::Write) -> Result<()> {
    let mut command = Args::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for subcommand in command.get_subcommands() {
        let part = clap_mangen::Man::new(subcommand.clone());
        let mut text = Vec::new();
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        writeln!(out, ".SH \"CUMIGRATE {}\"", subcommand.get_name().to_uppercase())?;
        out.write_all(String::from_utf8(text)?.replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    Ok(writeln!(out, ".SH \"EXIT STATUS\"\n.nf\n{}\n.fi", crate::args::EXIT_CODES)?)
}
