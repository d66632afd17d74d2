//! Flags and compile options that do not do what they say.

mod architectures;
mod host;
mod list;
mod lto;
mod pairs;
mod standard;

use crate::Finding;
use crate::build::CudaTarget;
use crate::context::Context;

pub(crate) fn check<'p>(context: &Context<'p>, targets: &[CudaTarget<'_, 'p>]) -> Vec<Finding> {
    let mut findings = list::check(context, targets);
    findings.extend(standard::check(context, targets));
    findings.extend(architectures::beside_cmakes(context, targets));
    findings.extend(lto::check(context, targets));
    for target in targets {
        findings.extend(architectures::several_for_ptx(context, target));
        findings.extend(host::check(context, target));
        findings.extend(pairs::check(context, target));
    }
    findings
}
