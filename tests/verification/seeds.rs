//! A few generated projects. `scripts/judge-seeds` runs as many as one likes.

use cumigrate_generator::{Judge, Outcome, generate};

#[test]
fn generated_projects_keep_their_builds() {
    for (seed, style) in [(1, "plain"), (3, "compatible")] {
        let judge = Judge { program: env!("CARGO_BIN_EXE_cumigrate").into(), style: style.into() };
        let judgement = judge.judge(&generate(seed)).unwrap();
        assert_eq!(judgement.outcome, Outcome::Migrated, "seed {seed}: {judgement:#?}");
    }
}
