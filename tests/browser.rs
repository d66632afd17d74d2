//! `--format html` in a real Chromium, which the tests find as `CHROMIUM` or on PATH.

mod chromium;

use serde_json::{Value, json};

use crate::monorepos::monorepo;
use crate::support::{FIX, LEGACY, Sandbox};
use chromium::Tab;

const NAMES: &str = "td.project";
const OPENED: &str = "[aria-expanded=true]";
const MODERN: &str = "\
cmake_minimum_required(VERSION 3.24)
project(demo CXX CUDA)
add_executable(demo demo.cu)
";

fn page_of(report: &Value) -> String {
    let sandbox = Sandbox::new(&[("report.json", &report.to_string())]);
    sandbox.run(&["merge", "--format=html", "report.json"]).stdout()
}

fn evidence(verdict: &str) -> Value {
    let difference = json!({ "aspect": "macro", "before": "FAST", "places": [], "origins": [] });
    json!({
        "verdict": verdict, "intended": [], "notes": [], "unreached": [],
        "obstacle": (verdict == "unverified").then_some("cmake is not on PATH; install it"),
        "differences": Vec::from_iter((verdict == "differs").then_some(difference)),
        "configurations": [{
            "name": "CMAKE_BUILD_TYPE=RelWithDebInfo", "level": "configure", "verdict": verdict,
            "compared": { "nvcc_commands": 3, "host_commands": 12, "links": 2 }, "failures": [],
        }],
    })
}

/// A project of each status, and three that are refused. Those that take a verification or a
/// failure are made from the pending one.
fn every_status() -> Value {
    let absent = |name: &str| format!("{LEGACY}add_subdirectory(extern/{name})\n");
    let unused = "# cumigrate: ignore[wrap-cuda]\n";
    let sandbox = Sandbox::checkout(&[
        ("clean/CMakeLists.txt", MODERN),
        ("findings/CMakeLists.txt", &format!("{MODERN}set(CMAKE_CUDA_FLAGS -lineinfo -G)\n")),
        ("pending/CMakeLists.txt", &format!("{LEGACY}{unused}")),
        ("refused/one/CMakeLists.txt", &absent("mesh")),
        ("refused/two/CMakeLists.txt", &format!("{}cuda_add_library()\n", absent("grid"))),
        ("refused/unparsed/CMakeLists.txt", &format!("{LEGACY}if(\n")),
    ]);
    let mut report = sandbox.run(&["--diff", "--format=json"]).json();
    let linted = sandbox.run(&["--format=json", "findings"]).json()["projects"][0].take();
    let projects = report["projects"].as_array_mut().unwrap();
    projects[1] = linted;
    for (status, verdict) in [
        ("fixed", Some("identical")),
        ("rejected", Some("differs")),
        ("unverified", Some("unverified")),
        ("error", None),
    ] {
        let mut project = projects[2].clone();
        (project["path"], project["status"]) = (json!(status), json!(status));
        (project["verdict"], project["verification"]) =
            (json!(verdict), json!(verdict.map(evidence)));
        project["error"] = json!(verdict.is_none().then_some("cannot write a/b: the disk is full"));
        (project["findings"], project["fixed"]) = (projects[1]["findings"].clone(), json!([]));
        projects.push(project);
    }
    report
}

fn row(path: &str, inside: &str) -> String {
    format!("[data-path='{path}'] {inside}")
}

#[test]
fn text_from_projects_stays_text() {
    let attack =
        "</template></script><img src=x onerror=\"window.ran=1\"><script>window.ran=1</script>";
    let name = "<img src=x onerror=window.ran=1>\"'&amp; #é+%2F";
    let sandbox = Sandbox::checkout(&[
        (&format!("{name}/CMakeLists.txt"), &format!("{LEGACY}# {attack}\n")),
        (
            "refused/CMakeLists.txt",
            &format!("{LEGACY}cuda_select_nvcc_arch_flags(a [[{attack}]])\n("),
        ),
    ]);
    let mut tab = Tab::new(&sandbox.run(&["--diff", "--format=html"]).stdout());
    let address = tab.open("open=refused").click("td.project button").ask("location.hash");
    assert_eq!(tab.open(&address.as_str().unwrap()[1..]).texts(OPENED), [name, "refused"]);
    assert!(tab.texts(".diff")[0].contains(attack));
    let traces = "[all('img').length, all('script').length, 'ran' in window]";
    assert_eq!(tab.ask(traces), json!([0, 1, false]));
    assert_eq!(tab.open("rule=<img src=x>").texts(".chip"), ["<img src=x>"]);
}

#[test]
fn each_status_has_a_tile_and_shows_what_it_rests_on() {
    let mut tab = Tab::new(&page_of(&every_status()));
    for (status, projects, shows) in [
        ("clean", &["clean"][..], "Nothing to report."),
        ("fixed", &["fixed"], "The verdict is identical"),
        ("pending", &["pending"], "this change was not verified"),
        ("findings", &["findings"], "flags-list"),
        ("unverified", &["unverified"], "cmake is not on PATH; install it"),
        ("refused", &["refused/one", "refused/two", "refused/unparsed"], "explain absent-script"),
        ("rejected", &["rejected"], "lost macro FAST"),
        ("error", &["error"], "the disk is full"),
    ] {
        tab.open("").click(&format!(".tile.{status}")).click("td.project button");
        assert_eq!(tab.texts(NAMES), projects);
        assert_eq!(tab.texts(".tile[aria-pressed=true] strong"), [projects.len().to_string()]);
        let details = tab.texts(".details").concat();
        assert!(details.contains(shows), "{status}: {details}");
    }
}

#[test]
fn blockers_and_rules_go_by_name_in_rows_searches_and_addresses() {
    let mut tab = Tab::new(&page_of(&every_status()));
    tab.open("");
    let blockers = ["absent-script", "incomplete-call", "name-in-list"];
    assert_eq!(tab.texts(&row("refused/two", "li")), blockers);
    assert_eq!(tab.texts("[data-filter=blocker] .label")[0], "absent-script");
    assert_eq!(tab.texts("[data-filter=blocker] .number")[0], "2 projects");
    assert_eq!(tab.click("[data-filter=blocker]").ask("location.hash"), "#blocker=absent-script");

    for (address, projects) in [
        ("blocker=absent-script", &["refused/one", "refused/two"][..]),
        ("blocker=syntax-error", &["refused/unparsed"]),
        ("blocker=the-builds-differ-macro", &["rejected"]),
        ("search=incomplete-call", &["refused/two"]),
        ("search=extern/mesh", &["refused/one"]),
        ("search=unused-suppression", &["pending"]),
        ("search=FLAGS-list+differs", &["rejected"]),
    ] {
        assert_eq!(tab.open(address).texts(NAMES), projects, "{address}");
    }

    tab.open("").click("[value=flags-list]").click(".tile.fixed");
    assert_eq!(tab.texts(".chip, td.project"), ["fixed", "flags-list", "fixed"]);
    assert_eq!(tab.click(".chip").texts("#matches, .chip"), ["5 of 10", "flags-list"]);

    // What an older report had: a blocker that is mended, a project that is gone, a position.
    let said = tab.open("blocker=c-linker").texts(".chip, #none");
    assert_eq!(said, ["c-linker", "No project in this report matches."]);
    assert_eq!(tab.open("cause=3&open=gone&sort=%&rows=x&status=").texts("#matches"), ["10 of 10"]);
    assert_eq!(tab.texts(NAMES).len(), 10);
}

#[test]
fn back_and_forward_go_through_filters_searches_and_opened_projects() {
    let mut tab = Tab::new(&page_of(&every_status()));
    tab.open("").click(".tile.refused").click("#search").press("two").click("td.project button");
    assert_eq!(tab.ask("location.hash"), "#status=refused&search=two&open=refused/two");
    assert!(tab.go(-1).texts(".details").is_empty());
    assert_eq!(tab.go(-1).texts("#matches"), ["3 of 10"], "a search is one step");
    assert_eq!(tab.ask("all('#search')[0].value"), "");
    assert_eq!(tab.go(-1).texts("#matches, .chip"), ["10 of 10"]);
    assert_eq!(tab.go(3).texts(OPENED), ["refused/two"]);
    assert_eq!(tab.click(".tile.clean").ask("location.hash"), "#status=clean&search=two");
}

#[test]
fn a_selection_stops_no_name_and_a_summary_can_be_copied() {
    let report = every_status();
    let mut tab = Tab::new(&page_of(&report));
    tab.open("").drag(&row("pending", ".verdict"), 0.1, 0.9);
    assert_eq!(tab.ask("getSelection().isCollapsed"), false);
    assert!(tab.texts(OPENED).is_empty(), "selecting opens nothing");
    assert_eq!(tab.click(&row("pending", "button")).texts(OPENED), ["pending"]);
    tab.ask("getSelection().selectAllChildren(all('h1')[0])");
    assert!(tab.press("\r").texts(OPENED).is_empty());
    assert_eq!(tab.press("\r").texts(OPENED), ["pending"], "the name keeps the focus");

    let copied = "new Promise(function wait(done) {
        texts('.copy')[0] === 'Copy' ? setTimeout(wait, 10, done) : done(texts('.copy')[0]);
    })";
    let summary = &report["projects"][2]["summary"];
    assert_eq!(tab.click(".copy").ask(copied), "Copied");
    assert_eq!(&tab.clipboard(), summary);

    tab.ask("navigator.clipboard.writeText('')");
    tab.open("open=pending").ask("delete Navigator.prototype.clipboard");
    assert_eq!(tab.click(".copy").ask(copied), "Copied");
    assert_eq!(tab.clipboard().as_str().map(str::trim), summary.as_str().map(str::trim));
}

#[test]
fn a_chosen_tile_shows_the_keyboard_focus() {
    let mut tab = Tab::new(&page_of(&every_status()));
    let look = "const { outlineStyle, boxShadow } = getComputedStyle(all('.tile')[0]);
        ({ focused: outlineStyle !== 'none', chosen: boxShadow !== 'none', scrollY })";
    let expected = |focused, chosen| json!({ "focused": focused, "chosen": chosen, "scrollY": 0 });
    assert_eq!(tab.open("").tab_key().ask(look), expected(true, false));
    assert_eq!(tab.press("\r").ask(look), expected(true, true));
    assert_eq!(tab.tab_key().ask(look), expected(false, true));
}

#[test]
fn nothing_is_cut_off_at_any_width() {
    let mut report = every_status();
    report["projects"][0]["path"] = json!("a_folder_with_a_long_name".repeat(8));
    let mut tab = Tab::new(&page_of(&report));
    tab.open("").ask("all('td.project button').forEach((name) => name.click())");
    tab.ask("all('details').forEach((details) => (details.open = true))");
    assert_eq!(tab.texts(".details").len(), 10);
    let cut_off = "visible('body *')
        .filter((it) => it.getBoundingClientRect().right > document.documentElement.clientWidth
            || (it.clientWidth > 0 && it.scrollWidth > it.clientWidth))
        .map((it) => it.outerHTML.slice(0, 80))";
    for width in [320, 390, 768, 961, 1280] {
        tab.resize(width);
        assert_eq!(tab.ask(cut_off), json!([]), "at {width} px");
        assert_eq!(tab.texts(".badge").len(), 10);
    }
}

#[test]
fn the_top_of_the_page_says_what_was_not_verified() {
    let sandbox = Sandbox::checkout(&[("a/CMakeLists.txt", LEGACY), ("b/CMakeLists.txt", LEGACY)]);
    let said = |page: &str| Tab::new(page).open("").texts(".notice b, .tile > .quiet");
    let mut report = sandbox.run(&["--diff", "--format=json"]).json();
    let none = "None of the 2 changes was verified.";
    assert_eq!(said(&page_of(&report)), [none, "Has a patch, not verified"]);
    report["projects"][0]["verdict"] = json!("identical");
    let some = ["1 of the 2 changes was not verified.", "Has a patch, 1 not verified"];
    assert_eq!(said(&page_of(&report)), some);
    report["projects"][1]["verdict"] = json!("same-commands");
    assert_eq!(said(&page_of(&report)), ["Has a patch, verified"]);
    let written = sandbox.run(&[FIX, &["--format=html"]].concat()).stdout();
    assert_eq!(said(&written), [none, "Written by this run, not verified"]);
}

#[test]
fn five_thousand_projects_can_be_filtered_sorted_and_opened() {
    let mut report = monorepo().run(&["--diff", "--format=json"]).json();
    let models = report["projects"].as_array().unwrap();
    let (pending, refused) = (&models[0], models.iter().find(|it| it["status"] == "refused"));
    let projects = (0..5000).map(|number| {
        let mut project = if number % 10 == 3 { refused.unwrap() } else { pending }.clone();
        project["path"] = json!(format!("team{}/p{number}", number / 100));
        if number == 4321 {
            (project["status"], project["verification"]) = (json!("rejected"), evidence("differs"));
        }
        project
    });
    report["projects"] = projects.collect();
    let mut tab = Tab::new(&page_of(&report));

    let shown = tab.open("status=refused&open=team40/p4003").texts(NAMES);
    assert_eq!((shown.len(), &*shown[1], &*shown[100]), (101, "team0/p13", "team40/p4003"));
    let top = tab.ask(&format!("all('{OPENED}')[0].getBoundingClientRect().top"));
    assert!((0.0..800.0).contains(&top.as_f64().unwrap()), "the opened project is in sight");
    assert_eq!(tab.texts(".tile strong"), ["4499", "500", "1"]);
    assert_eq!(tab.click(OPENED).texts("#matches, #more"), ["500 of 5000", "Show more (400 left)"]);
    assert_eq!(tab.click("#clear").texts("#matches"), ["5000 of 5000"]);
    assert_eq!(tab.click("#more").texts(NAMES).len(), 500);
    assert_eq!(tab.texts(":focus"), ["team1/p100"], "the keyboard goes on at the first new row");
    assert_eq!(tab.click("[data-sort=project]").texts(NAMES)[0], "team49/p4999");
    assert_eq!(tab.go(-1).texts(NAMES).len(), 500);
    assert_eq!(tab.click("#search").press("TEAM7/ refused").texts(NAMES).len(), 10);
    tab.click("#clear").click("[value=the-builds-differ-macro]").click("td.project button");
    assert_eq!(tab.texts(NAMES), ["team43/p4321"]);
    let headings = ["Findings", "Evidence", "Diff", "Summary for a pull request"];
    assert_eq!(tab.texts(".details h3"), headings);
}
