//! The names and numbers by which FindCUDA's users choose GPUs.

use std::sync::LazyLock;

use serde::Deserialize;

/// Machine code or PTX for one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub number: u32,
    /// The virtual architecture that it is compiled from, which `2.1(2.0)` sets apart.
    pub source: u32,
    pub is_ptx: bool,
}

impl Gpu {
    /// The value of its `-gencode`.
    pub fn gencode(self) -> String {
        let kind = if self.is_ptx { "compute" } else { "sm" };
        format!("arch=compute_{},code={kind}_{}", self.source, self.number)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    names: Vec<(String, String)>,
}

/// Each name with the numbers that it stands for.
pub fn names() -> &'static [(String, String)] {
    static TABLE: LazyLock<Table> = LazyLock::new(|| crate::table(include_str!("data/gpus.toml")));
    &TABLE.names
}

/// `75` as `7.5`.
pub fn dotted(number: u32) -> String {
    format!("{}.{}", number / 10, number % 10)
}

/// What a list of words selects, machine code first. `None` if that takes a GPU to tell, as with
/// `Auto`, or a word is not known.
pub fn select(words: &str) -> Option<Vec<Gpu>> {
    let numbers =
        names().iter().fold(words.to_owned(), |text, (name, numbers)| text.replace(name, numbers));
    let number = |text: &str| text.contains('.').then(|| text.replace('.', "").parse().ok())?;
    let mut gpus = Vec::new();
    for word in numbers.split([' ', '\t', ';']).filter(|word| !word.is_empty()) {
        let plain = word.trim_end_matches("+PTX");
        let (real, source) = plain.trim_end_matches(')').split_once('(').unwrap_or((plain, plain));
        let gpu = Gpu { number: number(real)?, source: number(source)?, is_ptx: false };
        let ptx = (plain != word).then_some(Gpu { source: gpu.number, is_ptx: true, ..gpu });
        for gpu in std::iter::once(gpu).chain(ptx) {
            if !gpus.contains(&gpu) {
                gpus.push(gpu);
            }
        }
    }
    gpus.sort_by_key(|gpu| gpu.is_ptx);
    (!gpus.is_empty()).then_some(gpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_behind_a_name_is_for_its_last_number() {
        let codes: Vec<_> =
            select("Pascal+PTX;7.5(7.0)").unwrap().into_iter().map(Gpu::gencode).collect();
        assert_eq!(
            codes,
            [
                "arch=compute_60,code=sm_60",
                "arch=compute_61,code=sm_61",
                "arch=compute_70,code=sm_75",
                "arch=compute_61,code=compute_61"
            ]
        );
        assert_eq!(select("Auto"), None);
    }
}
