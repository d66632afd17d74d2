//! FindCUDA defined `<target>_EXPORTS` for a shared library, whatever its `DEFINE_SYMBOL` said.

use cumigrate_model::{Condition, Item, Property};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::{Rank, decode};
use crate::facts::{Call, CallSite, Facts};
use crate::given::expressions::conditional;
use crate::given::macros::{Given, given};
use crate::plan::{Placement, Plan, Planned};

const OWN_SYMBOL: &str = "$<TARGET_PROPERTY:DEFINE_SYMBOL>";
const IS_SHARED: &str = "$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY>>";

pub(crate) fn keep<'p>(facts: &Facts<'p>, site: &CallSite<'p>, plan: &mut Plan) -> Planned {
    if !site.compiles() || site.role != Role::Library {
        return Ok(());
    }
    let symbols = site.calls.iter().filter(|call| !is_always(call, &["STATIC"])).flat_map(|call| {
        let target = facts.target_of(call).into_iter();
        let settings = target.flat_map(|target| facts.targets.property(target, "DEFINE_SYMBOL"));
        settings.filter_map(move |setting| Some((call, setting, setting.values.first()?)))
    });
    let symbols = symbols.collect_vec();
    let is_usual = |(call, _, symbol): &(&Call, &Property, &Item)| {
        symbol.value.outline() == format!("{}_EXPORTS", call.step.items[0].value.outline())
    };
    if symbols.iter().all(is_usual) {
        return Ok(());
    }
    let is_shared = site.calls.iter().all(|call| is_always(call, &["SHARED", "MODULE"]));
    let usual = format!("-D{}_EXPORTS", plan.editor.argument_for_quotes(site.site, 0));
    let mut options = vec![if is_shared { usual } else { format!("$<{IS_SHARED}:{usual}>") }];
    let mut given = symbols.iter().map(|symbol| {
        if is_usual(symbol) {
            Given::Always
        } else {
            given(facts, symbol.0, &symbol.2.value.outline())
        }
    });
    match given.all_equal_value() {
        Ok(Given::Always) => {}
        Ok(Given::Never) => {
            options.push(match symbols.iter().map(|it| it.2.text()).all_equal_value() {
                Ok(Some(symbol)) => format!("-U{symbol}"),
                _ => format!("$<$<BOOL:{OWN_SYMBOL}>:-U{OWN_SYMBOL}>"),
            });
        }
        _ => {
            for (_, setting, symbol) in symbols {
                keep_to_host(facts, setting, symbol, is_shared, plan)?;
            }
        }
    }
    plan.add_options(Placement::Target(site.site), Vec::new(), None, &options.join(";"));
    Ok(())
}

fn is_always(call: &Call, types: &[&str]) -> bool {
    let mut keywords = call.keywords.iter().filter(|it| it.when == Condition::ALWAYS);
    keywords.any(|keyword| types.iter().any(|name| keyword.is(name)))
}

/// No `-U` can take the macro away in only some configurations, so CMake must not add it.
fn keep_to_host(
    facts: &Facts,
    setting: &Property,
    symbol: &Item,
    is_shared: bool,
    plan: &mut Plan,
) -> Planned {
    let site = setting.step.site;
    let is_alone = |item: &Item| {
        setting.step.items.iter().filter(|other| other.argument == item.argument).count() == 1
    };
    let is_compiled = |visit| {
        let mut calls = facts.compile_calls().filter_map(|call| facts.target_of(call));
        let target = facts.targets.subject_of(visit);
        target.is_none_or(|target| calls.any(|it| it.is(target)))
    };
    let fits = is_alone(symbol) && facts.project.visits(site).all(is_compiled);
    let Some(owner) = setting.owners.iter().exactly_one().ok().filter(|_| fits) else {
        let message = "this macro would newly reach nvcc in some configurations";
        return facts.refuse(site, message, "export-macro");
    };
    let host = "$<NOT:$<COMPILE_LANGUAGE:CUDA>>";
    let guard = if is_shared { host.to_owned() } else { format!("$<AND:{host},{IS_SHARED}>") };
    let written = facts.project[site].arguments[symbol.argument].content;
    let name = decode(&facts.project[site.file].bytes[written.range()]);
    let owner = plan.editor.argument(site, owner.argument);
    let line =
        format!("target_compile_definitions({owner} PRIVATE {})", conditional(&guard, &name));
    plan.editor.replace_argument(site, symbol.argument, "\"\"");
    plan.editor.insert_after(site, Rank::Settings, vec![line]);
    Ok(())
}
