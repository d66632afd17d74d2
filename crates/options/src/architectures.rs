//! The GPU architectures that an nvcc command builds for.

use std::collections::BTreeSet;

use crate::{Format, Mode, NvccOptions};

impl NvccOptions {
    /// Machine code as `sm_70`, PTX as `compute_70`, and `sm_75 from compute_70` where they differ.
    ///
    /// `ask_nvcc` gives the architectures for options that only nvcc can expand.
    pub fn architectures(
        &self,
        ask_nvcc: impl Fn(&[String]) -> BTreeSet<String>,
    ) -> BTreeSet<String> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for value in self.values("--generate-code") {
            let (before, after) = value.split_once("arch=").unwrap_or_default();
            let mut names = names(after).chain(names(before));
            let source = names.next().unwrap_or_default();
            pairs.extend(names.map(|code| (source.clone(), code)));
        }
        let codes: Vec<String> = self.values("--gpu-code").flat_map(names).collect();
        let alone = |codes: BTreeSet<String>| codes.into_iter().map(|code| (code.clone(), code));
        match self.last("--gpu-architecture") {
            Some(source) if !codes.is_empty() => {
                pairs.extend(codes.into_iter().map(|code| (source.to_owned(), code)));
            }
            Some(name) if name.starts_with("compute_") => pairs.push((name.into(), name.into())),
            Some(name) if name.starts_with("sm_") && !name.ends_with(['a', 'f']) => {
                pairs.extend(alone([name.to_owned(), format!("compute_{}", number(name))].into()));
            }
            Some(name) => {
                let expanded = ask_nvcc(&[format!("-arch={name}")]);
                if expanded.is_empty() {
                    pairs.push((name.into(), name.into()));
                }
                pairs.extend(alone(expanded));
            }
            None if pairs.is_empty() => pairs.extend(alone(ask_nvcc(&[]))),
            None => {}
        }

        let mode = self.mode();
        let described = pairs.iter().filter_map(|(source, code)| match mode {
            Mode::Compile(Format::Ptx | Format::OptixIr) => {
                Some(format!("compute_{}", number(source)))
            }
            // These hold machine code alone, and a device link translates no PTX.
            Mode::Compile(Format::Cubin) | Mode::DeviceLink if code.starts_with("compute_") => None,
            Mode::DeviceLink => Some(code.clone()),
            _ if number(source) == number(code) => Some(code.clone()),
            _ => Some(format!("{code} from {source}")),
        });
        described.collect()
    }
}

/// The architectures in text such as `code=[sm_70,compute_70]`.
fn names(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(['[', ']', ',', '=', '"', '\'', '\\', ' ']);
    words.filter(|word| word.contains('_')).map(str::to_owned)
}

/// `90a` for `sm_90a`.
fn number(name: &str) -> &str {
    name.split_once('_').map_or(name, |(_, number)| number)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_spelling_gives_its_set() {
        for (arguments, expected) in [
            ("-c -arch=sm_60 -arch=sm_70", "compute_70, sm_70"),
            ("-c -arch compute_70 -code sm_70,compute_70", "compute_70, sm_70"),
            ("-c --generate-code=arch=compute_70,code=[compute_70,sm_70]", "compute_70, sm_70"),
            (r#"-c -gencode 'arch=compute_70,code=\"sm_70,compute_70\"'"#, "compute_70, sm_70"),
            ("-c -gencode code=sm_70,arch=compute_70", "sm_70"),
            (
                "-c -gencode arch=compute_70,code=sm_75 -arch=compute_80",
                "compute_80, sm_75 from compute_70",
            ),
            ("-ptx -arch=sm_75", "compute_75"),
            ("-cubin -arch=sm_75", "sm_75"),
            ("-c", "sm_52"),
        ] {
            let line = NvccOptions::read(shlex::split(arguments).unwrap());
            let found = line.architectures(|_| ["sm_52".to_owned()].into());
            assert_eq!(found.iter().join(", "), expected, "{arguments}");
        }
    }
}
