//! A few generated projects. `scripts/judge-seeds` runs as many as one likes.

use cumigrate_generator::{Judge, Outcome, generate};

#[test]
fn generated_projects_keep_their_builds() {
    let judge = Judge { program: env!("CARGO_BIN_EXE_cumigrate").into() };
    for seed in [1, 3] {
        let judgement = judge.judge(&generate(seed)).unwrap();
        assert_eq!(judgement.outcome, Outcome::Migrated, "seed {seed}: {judgement:#?}");
    }
}
