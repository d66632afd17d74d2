//! `--format html` in a real Chromium, which the tests find as `CHROMIUM` or on PATH.

use std::process::Command;

use serde_json::{Value, json};

use crate::monorepos::monorepo;
use crate::support::{LEGACY, Run, Sandbox};

const HELPERS: &str = r#"
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const click = (selector) => document.querySelector(selector).click();
const shown = () => texts("td.project");
const type = (text) => {
  const search = document.querySelector("input");
  search.value = text;
  search.dispatchEvent(new Event("input"));
};"#;

/// Opens the page at a fragment, runs `steps` after the page's own script, and gives their result.
fn browse(page: &str, fragment: &str, steps: &str) -> Value {
    let driver = format!(
        "<script type=module>{HELPERS}
         let result;
         try {{ result = (() => {{ {steps} }})(); }} catch (error) {{ result = `${{error}}`; }}
         document.documentElement.textContent = `@@${{encodeURIComponent(JSON.stringify(result))}}@@`;
         </script>"
    );
    let sandbox = Sandbox::new(&[("page.html", &format!("{page}{driver}"))]);
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    // Chromium does not start as root otherwise.
    chromium.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    chromium.arg(format!("file://{}#{fragment}", sandbox.path("page.html").display()));
    let run = Run(chromium.output().expect("the tests need Chromium; scripts/test installs it"));
    let stdout = run.exits(0).stdout();
    let result = stdout.split("@@").nth(1).unwrap_or_else(|| panic!("{}", run.all()));
    serde_json::from_str(&percent_encoding::percent_decode_str(result).decode_utf8_lossy()).unwrap()
}

#[test]
fn text_from_projects_stays_text() {
    let attack =
        "</template></script><img src=x onerror=\"window.ran=1\"><script>window.ran=1</script>";
    let name = "<img src=x onerror=window.ran=1>\"'&amp;";
    let sandbox = Sandbox::checkout(&[
        (&format!("{name}/CMakeLists.txt"), &format!("{LEGACY}# {attack}\n")),
        (
            "refused/CMakeLists.txt",
            &format!("{LEGACY}cuda_select_nvcc_arch_flags(a [[{attack}]])\n("),
        ),
    ]);
    let page = sandbox.run(&["--diff", "--format=html"]).stdout();
    let steps = r#"all("td.project button").forEach((button) => button.click());
        return [shown(), texts(".diff")[0], all("img").length, all("script").length, "ran" in window];"#;
    let seen = browse(&page, "", steps);
    assert_eq!(seen[0], json!([name, "refused"]), "{seen}");
    assert!(seen[1].as_str().unwrap().contains(attack), "{seen}");
    assert_eq!([&seen[2], &seen[3], &seen[4]], [&json!(0), &json!(2), &json!(false)]);
}

#[test]
fn five_thousand_projects_can_be_filtered_sorted_and_opened() {
    let sandbox = monorepo();
    let mut report = sandbox.run(&["--diff", "--format=json"]).json();
    let evidence = json!({
        "verdict": "differs", "configurations": [], "intended": [], "notes": [], "unreached": [],
        "differences": [{ "aspect": "macro", "before": "FAST", "places": [], "origins": [] }],
    });
    let models = report["projects"].as_array().unwrap();
    let (pending, refused) = (&models[0], models.iter().find(|it| it["status"] == "refused"));
    let projects = (0..5000).map(|number| {
        let mut project = if number % 10 == 3 { refused.unwrap() } else { pending }.clone();
        project["path"] = json!(format!("team{}/p{number}", number / 100));
        if number == 4321 {
            (project["status"], project["verification"]) = (json!("rejected"), evidence.clone());
        }
        project
    });
    report["projects"] = projects.collect();
    sandbox.write("report.json", report.to_string());
    let page = sandbox.run(&["merge", "--format=html", "report.json"]).stdout();

    let steps = r##"const seen = { totals: texts(".tile strong"), start: [shown().length, shown()[1]] };
        click("#clear");
        seen.all = texts("#matches");
        click("#more");
        seen.more = all("td.project").filter((cell) => cell.checkVisibility()).length;
        click("[data-sort=project]");
        seen.last = shown()[0];
        type("TEAM7/ refused");
        seen.typed = shown().length;
        click("#clear");
        click(".tile.refused");
        seen.refused = [...texts("#matches, #chosen"), location.hash.includes("status=refused")];
        all(".cause")[1].click();
        click("td.project button");
        seen.opened = [shown(), texts(".details h3"), texts(".details code").includes("FAST")];
        return seen;"##;
    let expected = json!({
        "totals": ["4499", "500", "1"],
        "start": [100, "team0/p13"],
        "all": ["5000 of 5000"],
        "more": 500,
        "last": "team49/p4999",
        "typed": 10,
        "refused": ["500 of 5000", "refused", true],
        "opened": [["team43/p4321"], ["Findings", "Evidence", "Diff"], true],
    });
    assert_eq!(browse(&page, "status=refused", steps), expected);
}
