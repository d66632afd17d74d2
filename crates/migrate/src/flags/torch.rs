//! PyTorch's flags, which its package gives to FindCUDA and to the CUDA language alike.

use cumigrate_model::{Destination, Step};

use crate::edit::Rank;
use crate::facts::Facts;
use crate::given::flags::GENERAL;
use crate::plan::{CheckEach, Plan, Planned};

/// They reach nvcc unasked, so only what the project does to them needs a line.
pub(super) fn keep_its_flags(facts: &Facts, plan: &mut Plan) -> Planned {
    let finds = facts.torch();
    let Some(find) = finds.first() else { return Ok(()) };
    let message = "nvcc gets PyTorch's flags and TORCH_CUDA_ARCH_LIST through the CUDA language, \
                   so PyTorch has to be a release that enables it, such as 2.5";
    plan.note(facts, find.site, message);

    let follows = |step: &&Step| finds.iter().any(|find| facts.is_seen_from(find, step));
    let readers = facts.real_reads(GENERAL).map(|(step, _)| step);
    let readers = readers.filter(|step| facts.project.name(step) != "message");
    let writes = facts.writes(GENERAL).iter().filter(|it| it.1.destination == Destination::Scope);
    let changes = writes.map(|(step, _)| *step).filter(|step| !appends(facts, step));
    readers.chain(changes).filter(follows).check_each(|step| {
        let is_too_late =
            facts.compile_steps().any(|it| it.id < step.id && facts.reaches(step, it));
        if facts.project.name(step) != "set"
            || !step.writes_to(GENERAL)
            || is_too_late
            || !facts.is_at_file_scope(step)
        {
            let message = "this works on PyTorch's flags, which will be in CMAKE_CUDA_FLAGS";
            return facts.refuse(step.site, message, "torch-flags");
        }
        let line = "set(CMAKE_CUDA_FLAGS \"\") # Without this, nvcc would get PyTorch's flags.";
        plan.editor.insert_before(step.site, Rank::Settings, vec![line.to_owned()]);
        Ok(())
    })
}

fn appends(facts: &Facts, write: &Step) -> bool {
    match facts.project.name(write) {
        "set" => write.reads.iter().any(|read| &*read.name == GENERAL),
        _ => ["APPEND", "PREPEND", "REMOVE_DUPLICATES"].iter().any(|it| write.has(it)),
    }
}

/// The package turns `CMAKE_CUDA_ARCHITECTURES` off, whatever the project has put there.
pub(super) fn would_discard_architectures(facts: &Facts) -> bool {
    facts.torch().iter().any(|find| facts.flag_writes().any(|write| write.id < find.id))
}
