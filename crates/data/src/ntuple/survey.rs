//! What the headers of several tables say, and whether the tables belong together.

use super::audit::copies::counted_twice;
use super::chain::may_be_out_of_order;
use super::convert::Ntuple;
use super::layout::Kinematics;
use super::recorded_decay::RecordedDecay;
use crate::checks::{Alarm, Check};
use crate::expression::names_in;
use semilep_core::error::{Error, Result};
use semilep_core::input::table::Table;
use semilep_core::spelling::sample_setting;
use semilep_io::hepmc;
use semilep_io::provenance::{Provenance, check_version};
use semilep_io::shards::model_keys;
use semilep_physics::Model;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub(super) struct Survey {
    pub(super) rows: u64,
    /// The column or expression of the first table that has weights.
    pub(super) weight: Option<String>,
    /// Whether some tree has a weight of its own.
    pub(super) has_tree_weight: bool,
    pub(super) four_vectors: bool,
    pub(super) model: Option<Model>,
    pub(super) decay: Option<RecordedDecay>,
    pub(super) several_models: bool,
    pub(super) alarms: Vec<Alarm>,
    pub(super) warnings: Vec<String>,
}

impl Survey {
    pub(super) fn of<'a>(ntuples: impl Iterator<Item = Result<Ntuple<'a>>>) -> Result<Self> {
        let mut survey = Self::default();
        let (mut unweighted, mut models, mut runs) =
            (None, Vec::<(PathBuf, String)>::new(), Vec::new());
        let (mut undone, mut reshuffled) = (None, None);
        for ntuple in ntuples {
            let Ntuple {
                table,
                layout,
                options,
                ..
            } = ntuple?;
            let path = table.path().to_owned();
            survey.rows = survey.rows.saturating_add(table.rows());
            let weight = layout.weight().map(|weight| &weight.text);
            survey.weight = survey.weight.or(weight.cloned());
            survey.has_tree_weight |= table.tree_weight().is_some();
            survey.four_vectors |= layout.kinematics != Kinematics::Variables;
            if may_be_out_of_order(&table, options) {
                reshuffled.get_or_insert(format!(
                    "ROOT marks {} as `kEntriesReshuffled`, so a friend of the tree that it was taken from has its rows in another order",
                    path.display()
                ));
            }
            if layout.weight.is_none() {
                unweighted.get_or_insert(path.clone());
            }
            if let Some(name) = weight.filter(|name| {
                table.attributes().contains_key("reweighted_from")
                    && !names_in(name).iter().any(|read| read.starts_with("weight"))
            }) {
                undone.get_or_insert(format!(
                    "{} was reweighted, and its new weights are in `weight`; reading `{name}` in their place undoes that",
                    path.display()
                ));
            }
            if let Some(model) =
                stored_model(&table)?.filter(|model| models.iter().all(|known| known.1 != *model))
            {
                models.push((path.clone(), model));
            }
            if let Some(decay) = RecordedDecay::of(&table) {
                let is_first = survey.decay.is_none();
                survey
                    .decay
                    .get_or_insert_with(|| decay.clone())
                    .check_pooling(&decay)?;
                if let Some(text) = table.attributes().get(hepmc::LEFT_OUT).filter(|_| is_first) {
                    let path = path.display();
                    survey.warnings.push(format!(
                        "{path} holds several kinds of decay: {text}; {table} chooses",
                        table = sample_setting("table")
                    ));
                }
            }
            // Reading events needs no provenance, so a copy that kept only part of it will do.
            if let Ok(Some(found)) = Provenance::of(&table) {
                runs.push(((found.seed, model_keys(&found.model)), found.range(), path));
            }
        }
        let unweighted = unweighted.filter(|_| survey.weight.is_some()).map(|path| {
            format!(
                "{} has no weights, unlike other files, so its events count with weight 1",
                path.display()
            )
        });
        let causes = undone.into_iter().chain(unweighted);
        survey
            .alarms
            .extend(causes.map(|cause| Check::UnusedWeight.alarm(cause)));
        survey
            .alarms
            .extend(reshuffled.map(|cause| Check::ReshuffledRows.alarm(cause)));
        if survey.has_tree_weight {
            let column = survey.weight.map(|text| format!("({text}) × "));
            survey.weight = Some(column.unwrap_or_default() + "the tree's weight");
        }
        runs.sort_by(|a, b| (&a.0, a.1.start).cmp(&(&b.0, b.1.start)));
        if let Some(pair) = runs
            .windows(2)
            .find(|pair| pair[0].0 == pair[1].0 && pair[1].1.start < pair[0].1.end)
        {
            let [a, b] = [0, 1].map(|at| pair[at].2.display());
            survey
                .alarms
                .push(counted_twice(&format!("{a} and {b} hold the same events")));
        }
        let known_warnings = survey.warnings.len();
        survey.model = common_model(&models, &mut survey.warnings)?;
        survey.several_models = survey.warnings.len() > known_warnings;
        if let Some((decay, model)) = survey.decay.as_ref().zip(survey.model.as_ref()) {
            decay.check(model)?;
        }
        Ok(survey)
    }
}

/// The text of the model in one of our files.
fn stored_model(table: &Table) -> Result<Option<String>> {
    let text = |name: &str| table.attributes().get(name).map(ToString::to_string);
    if !text("format").is_some_and(|format| format.starts_with("semilep ")) {
        return Ok(None);
    }
    check_version(table)?;
    Ok(text("model"))
}

/// The first of the files' models. Events of different channels or leptons must not be pooled.
fn common_model(models: &[(PathBuf, String)], warnings: &mut Vec<String>) -> Result<Option<Model>> {
    let parse = |(path, text): &(PathBuf, String)| {
        Model::from_toml(text)
            .map_err(|cause| Error::in_file(path, format!("its model is invalid: {cause}")))
    };
    let Some((first, others)) = models.split_first() else {
        return Ok(None);
    };
    let model = parse(first)?;
    for entry in others {
        let other = parse(entry)?;
        let both = format!("{} and {}", first.0.display(), entry.0.display());
        let keys = model.differences(&other).join(", ");
        if !model.is_same_decay(&other) {
            return Err(Error::input(format!(
                "{both} differ in their channel or lepton, and cannot be pooled: {keys}"
            )));
        }
        if !keys.is_empty() {
            warnings.push(format!(
                "{both} have different models ({keys}); the first counts as the files' own"
            ));
        }
    }
    Ok(Some(model))
}
