//! Masks the two things that vary between equal builds: nvcc's module ids, and paths.

use std::path::Path;

use regex::{Captures, regex};

use crate::scratch::Folders;

/// nvcc names what is private to a file after `<hash of its path>_<length>_<file>_<tail>`. The tail
/// is one of its symbols, or else a hash and perhaps a process id. Lengths around it vary with that.
pub fn module_ids(text: &str) -> String {
    let id_start = regex!(
        r"(?-u)\d*(_GLOBAL__N_|_INTERNAL|__nv_static|__cudaRegisterLinkedBinary|__fatbinwrap)(?:_\d+_)?_[0-9a-f]{8}_(\d+)_"
    );
    let id_tail = regex!(r"(?-u)^_[0-9a-f]{8}(?:_\d+)?");

    let mut masked = String::new();
    let mut rest = text;
    while let Some(start) = id_start.captures(rest) {
        let whole = start.get_match();
        masked += &rest[..whole.start()];
        masked += &start[1];
        masked += "_";
        rest = &rest[whole.end()..];
        if let Some((file, tail)) = start[2].parse().ok().and_then(|it| rest.split_at_checked(it)) {
            masked += file;
            rest = &tail[id_tail.find(tail).map_or(0, |found| found.end())..];
        }
    }
    masked + rest
}

/// A variable's bytes. In a string, such as `__FILE__`, each path is spelled in one way.
pub fn data(bytes: &[u8], folders: &Folders) -> Vec<u8> {
    let any_path = regex!(r"/[^\s:\x00]+");

    let root = folders.site.root.to_string_lossy();
    match str::from_utf8(bytes) {
        Ok(text) if text.contains('/') => {
            // The scratch folder's own name may hold a space.
            let text = text.replace(root.as_ref(), "/\u{1}");
            let spelled = any_path.replace_all(&text, |found: &Captures| {
                let path = found[0].replace("/\u{1}", &root);
                if Path::new(&path).is_file() {
                    folders.label(path.as_ref())
                } else {
                    folders.neutral(&path)
                }
            });
            spelled.into_owned().into_bytes()
        }
        _ => bytes.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::module_ids;

    #[test]
    fn only_the_module_id_is_masked() {
        let same = |one, other| module_ids(one) == module_ids(other);
        assert!(same(
            "_ZN33_GLOBAL__N__a4abd15c_4_a_cu_table4anonEPf",
            "_ZN33_GLOBAL__N__0f3c99d1_4_a_cu_table4anonEPf"
        ));
        assert!(same(
            "_ZN42_GLOBAL__N__a4abd15c_4_a_cu_5f3a9b21_998764anonEPf",
            "_ZN43_GLOBAL__N__0f3c99d1_4_a_cu_77aa01bc_1000124anonEPf"
        ));
        assert!(same(
            "__nv_static_26__a4abd15c_4_a_cu__Z2gov_count",
            "__nv_static_26__0f3c99d1_4_a_cu__Z2gov_count"
        ));
        assert!(!same(
            "_ZN33_GLOBAL__N__a4abd15c_4_a_cu_table4anonEPf",
            "_ZN33_GLOBAL__N__a4abd15c_4_a_cu_table4anonEPd"
        ));
        assert!(!same("__fatbinwrap_a4abd15c_4_a_cu_go", "__fatbinwrap_a4abd15c_4_b_cu_go"));
        assert!(!same("hash_a4abd15c_4_a_cu", "hash_0f3c99d1_4_a_cu"));
    }
}
