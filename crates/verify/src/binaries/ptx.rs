//! Splits PTX into its functions and variables.

use regex::regex;

use super::{DeviceCode, mask};
use crate::report::Aspect;
use crate::scratch::Folders;

pub(super) fn read(text: &str, folders: &Folders, device: &mut DeviceCode) {
    let target_pattern = regex!(r"(?m)^\s*\.target sm_(\w+)");
    let function_pattern = regex!(r"\.(?:entry|func)\s*(?:\([^)]*\))?\s*([\w$]+)");
    let variable_pattern = regex!(r"^(.*?)([\w$]+)((?:\[\d*\])*)\s*(?:=\s*(.*))?;$");

    let architecture = target_pattern.captures(text).map(|it| it[1].to_owned()).unwrap_or_default();
    let image = format!("compute_{architecture} PTX");
    device.images.insert(image.clone());

    for item in items(&mask::module_ids(text)) {
        if let Some(function) = function_pattern.captures(&item) {
            if item.ends_with('}') {
                device.add(Aspect::DeviceCode, &image, &function[1], &item);
            }
        } else if let Some(variable) = variable_pattern.captures(&item) {
            let (kind, name) = (&variable[1], &variable[2]);
            let value = variable.get(4).map_or("", |value| value.as_str());
            let bytes = bytes(value).filter(|_| kind.contains(".b8"));
            match bytes.map(|bytes| (mask::data(&bytes, folders), bytes)) {
                // The length of a path may differ with its spelling.
                Some((masked, bytes)) if masked != bytes => {
                    device.add(Aspect::DeviceData, &image, name, (kind, masked));
                }
                _ => device.add(Aspect::DeviceData, &image, name, &item),
            }
        }
    }
}

/// The top-level statements, without comments and without what only a debugger reads.
fn items(text: &str) -> Vec<String> {
    const ONE_LINERS: [&str; 4] = [".version", ".target", ".address_size", ".file"];
    let mut items = Vec::new();
    let mut item = String::new();
    let mut depth = 0;
    for line in text.lines() {
        let line = line.split("//").next().unwrap_or_default().trim();
        if line.is_empty() || ONE_LINERS.iter().any(|directive| line.starts_with(directive)) {
            continue;
        }
        if !item.is_empty() {
            item.push('\n');
        }
        item += line;
        depth += line.matches('{').count();
        depth = depth.saturating_sub(line.matches('}').count());
        if depth == 0 && line.ends_with(['}', ';']) {
            items.push(std::mem::take(&mut item));
        }
    }
    items.retain(|item| !item.starts_with(".section"));
    items
}

/// Reads `{104, 105}`.
fn bytes(list: &str) -> Option<Vec<u8>> {
    let numbers = list.strip_prefix('{')?.strip_suffix('}')?.split(',');
    numbers.map(|number| number.trim().parse().ok()).collect()
}
