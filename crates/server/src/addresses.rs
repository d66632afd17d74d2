//! From the URIs of editors to paths, and back.

use std::path::{Path, PathBuf};

use cumigrate_workspace::paths;
use lsp_types::Uri;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Some editors leave brackets and the like as they are, though no URI may have them in its path.
pub fn escape_strays(uri: &str) -> String {
    const STRAYS: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'[')
        .add(b'\\')
        .add(b']')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    percent_encode(uri.as_bytes(), STRAYS).to_string()
}

/// The file as the command line would name it, even if it was never saved. `None` for what is no file.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = PathBuf::from(decode(uri.as_str(), cfg!(windows))?);
    let resolved = |above: &Path| {
        let mut real = paths::resolve(above).ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved)
}

pub fn uri_of(path: &Path) -> Uri {
    let text = encode(path.as_os_str().as_encoded_bytes(), cfg!(windows));
    text.parse().expect("all is escaped that a URI cannot hold")
}

fn decode(uri: &str, for_windows: bool) -> Option<String> {
    let rest = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?.1;
    let rest = percent_decode_str(rest).decode_utf8().ok()?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", &*rest),
    };
    let is_local = host.is_empty() || host == "localhost";
    let path = match path.as_bytes() {
        [b'/', drive, b':', ..] if for_windows && is_local => {
            format!("{}{}", char::from(*drive).to_ascii_uppercase(), &path[2..])
        }
        [b'/', ..] if is_local => path.to_owned(),
        [b'/', ..] if for_windows => format!("//{host}{path}"),
        _ => return None,
    };
    Some(if for_windows { path.replace('/', "\\") } else { path })
}

fn encode(path: &[u8], for_windows: bool) -> String {
    let slash = |&byte: &u8| if for_windows && byte == b'\\' { b'/' } else { byte };
    let path: Vec<_> = path.iter().map(slash).collect();
    let start = match path.as_slice() {
        [b'/', b'/', ..] if for_windows => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    format!("{start}{}", percent_encode(&path, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_there_and_back() {
        for (uri, path, for_windows) in [
            ("file:///my%20code/gr%C3%BCn%23%25/a%5Cb", "/my code/grün#%/a\\b", false),
            ("file:///C:/my%20code/gr%C3%BCn", r"C:\my code\grün", true),
            ("file://server/share/a.cmake", r"\\server\share\a.cmake", true),
        ] {
            assert_eq!(decode(uri, for_windows).as_deref(), Some(path));
            assert_eq!(encode(path.as_bytes(), for_windows), uri);
        }
    }

    #[test]
    fn other_spellings_are_understood() {
        assert_eq!(decode("file:///c%3A/src", true).as_deref(), Some(r"C:\src"));
        assert_eq!(decode("file:///c:/src", false).as_deref(), Some("/c:/src"));
        assert_eq!(decode("file:/src", false).as_deref(), Some("/src"));
        assert_eq!(decode("file://localhost/src", false).as_deref(), Some("/src"));
        for uri in ["untitled:Untitled-1", "git:/src/a.cmake", "file://server/a", "file://"] {
            assert_eq!(decode(uri, false), None, "{uri}");
        }
    }
}
