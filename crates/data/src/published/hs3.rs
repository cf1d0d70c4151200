//! A likelihood as an HS3 document, in the types that ROOT's `RooJSONFactoryWSTool` imports.

use super::layout::{Constraint, Layout, Parameter, Region, WaveSet, products};
use super::{Content, Published, target_name};
use serde_json::{Value, json};

/// A parameter's range, in its errors.
const REACH: f64 = 50.0;

fn formula(name: String, expression: String) -> Value {
    json!({ "name": name, "type": "generic_function", "expression": expression })
}

fn product(name: String, factors: [String; 2]) -> Value {
    json!({ "name": name, "type": "product", "factors": factors })
}

fn weighted_sum(name: String, kind: &str, terms: impl Iterator<Item = (String, String)>) -> Value {
    let (samples, coefficients): (Vec<_>, Vec<_>) = terms.unzip();
    json!({ "name": name, "type": kind, "samples": samples, "coefficients": coefficients })
}

fn axes(index: usize, region: &Region) -> Value {
    json!([{ "name": format!("cell_region{index}"), "min": 0, "max": region.cells, "nbins": region.cells }])
}

fn phase_name(bin: usize) -> String {
    format!("delta0_deg_{bin}")
}

fn product_name(set: usize, bin: usize, (i, j): (usize, usize)) -> String {
    format!("waves{set}_bin{bin}_product{i}{j}")
}

/// A variable's entry among the default values, and its range.
fn variable(name: &str, value: f64, error: Option<f64>, [min, max]: [f64; 2]) -> (Value, Value) {
    let point = match error {
        Some(error) => json!({ "name": name, "value": value, "err": error }),
        None => json!({ "name": name, "value": value, "const": true }),
    };
    (point, json!({ "name": name, "min": min, "max": max }))
}

impl Layout {
    fn name_of(&self, parameter: usize) -> String {
        let words = self.parameters[parameter]
            .title
            .split(|letter: char| !letter.is_ascii_alphanumeric());
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()).take(8));
        format!("p{parameter}_{}", words.join("_"))
    }

    /// The amplitudes of each bin, in the basis f, g, l, s, is, zs, izs and d, and their products.
    fn wave_functions(&self, index: usize, set: &WaveSet) -> Vec<Value> {
        let [d, gamma, eta, slope] = [
            set.d_size,
            set.g_ratio,
            set.longitudinal_ratio,
            set.s_wave_slope,
        ]
        .map(|at| self.name_of(at));
        let mut functions = Vec::new();
        for (bin, waves) in set.bins.iter().enumerate() {
            let [p, s] = [waves.p_size, waves.s_size].map(|at| self.name_of(at));
            let angle = format!(
                "(0.017453292519943295*{} + ({:.10}))",
                phase_name(bin),
                waves.offset
            );
            let expressions = [
                p.clone(),
                format!("{p}*{gamma}"),
                format!("{p}*{eta}"),
                format!("{s}*cos{angle}"),
                format!("{s}*sin{angle}"),
                format!("{slope}*{s}*cos{angle}"),
                format!("{slope}*{s}*sin{angle}"),
                d.clone(),
            ];
            let amplitude = |i: usize| format!("waves{index}_bin{bin}_amplitude{i}");
            functions.extend(
                expressions
                    .into_iter()
                    .enumerate()
                    .map(|(i, text)| formula(amplitude(i), text)),
            );
            functions
                .extend(products().map(|(i, j)| {
                    product(product_name(index, bin, (i, j)), [i, j].map(amplitude))
                }));
        }
        functions
    }

    /// Adds a region's signal and morphed templates to the `functions`, and returns its distribution.
    fn distribution(&self, index: usize, region: &Region, functions: &mut Vec<Value>) -> Value {
        let terms = region.signal_contents().map(|(bin, pair)| {
            (
                Content::Signal(bin, pair).name(index),
                product_name(region.wave_set, bin, pair),
            )
        });
        let has_signal = !region.true_bins.is_empty();
        functions.extend(
            has_signal
                .then(|| weighted_sum(format!("region{index}_signal"), "weighted_sum", terms)),
        );
        let mut terms = Vec::new();
        for (target, template) in region
            .templates()
            .filter(|(target, _)| has_signal || target.is_some())
        {
            let mut name = format!("region{index}_{}", target_name(target));
            if !template.systematics.is_empty() {
                let logarithm = template.systematics.iter().flat_map(|&at| {
                    [
                        (Content::Odd(target, at).name(index), self.name_of(at)),
                        (
                            Content::Even(target, at).name(index),
                            format!("even_{}", self.name_of(at)),
                        ),
                    ]
                });
                functions.push(weighted_sum(
                    format!("{name}_logarithm"),
                    "weighted_sum",
                    logarithm,
                ));
                functions.push(formula(
                    format!("{name}_factor"),
                    format!("exp({name}_logarithm)"),
                ));
                functions.push(product(
                    format!("{name}_morphed"),
                    [name.clone(), format!("{name}_factor")],
                ));
                name += "_morphed";
            }
            terms.push((name, self.name_of(template.size)));
        }
        let mut distribution = weighted_sum(
            format!("region{index}"),
            "weighted_sum_dist",
            terms.into_iter(),
        );
        distribution["extended"] = true.into();
        distribution
    }

    fn variables(&self) -> Vec<(Value, Value)> {
        let phases = self.bins.iter().enumerate().map(|(index, bin)| {
            variable(
                &phase_name(index),
                bin.delta0_deg,
                bin.error_deg,
                [-180.0, 180.0].map(|side| bin.delta0_deg + side),
            )
        });
        let mut all = Vec::from_iter(phases);
        for (
            index,
            &Parameter {
                value,
                error,
                is_positive,
                constraint,
                ..
            },
        ) in self.parameters.iter().enumerate()
        {
            let (name, reach) = (self.name_of(index), REACH * error.unwrap_or(1.0));
            let lowest = if is_positive { 0.0 } else { f64::MIN };
            all.push(variable(
                &name,
                value,
                error,
                [(value - reach).max(lowest), value + reach],
            ));
            if let Some(Constraint { centre, width, .. }) = constraint {
                let range = [-1.0, 1.0].map(|side| centre + side * (2.0 * reach + REACH * width));
                all.push(variable(&format!("centre_{name}"), centre, None, range));
            }
        }
        all
    }
}

impl Published {
    /// The layout's indices must be valid.
    pub fn to_hs3(&self) -> Value {
        let (layout, mut functions, mut distributions, mut data) =
            (&self.layout, Vec::new(), Vec::new(), Vec::new());
        for (index, set) in layout.wave_sets.iter().enumerate() {
            functions.extend(layout.wave_functions(index, set));
        }
        let mut first_factors = vec!["region0".to_owned()];
        for (index, parameter) in layout.parameters.iter().enumerate() {
            let name = layout.name_of(index);
            if parameter.is_systematic {
                let (square, size) = (format!("{name}*{name}"), format!("abs({name})"));
                let even = format!(
                    "({size} < 1)*{square}*(15 + {square}*(3*{square} - 10))/8 + ({size} >= 1)*{size}"
                );
                functions.push(formula(format!("even_{name}"), even));
            }
            if let Some(constraint) = parameter.constraint {
                first_factors.push(format!("constraint_{name}"));
                distributions.push(json!({
                    "name": first_factors.last(), "type": "gaussian_dist", "x": name, "mean": format!("centre_{name}"), "sigma": constraint.width,
                }));
            }
        }
        for (index, region) in layout.regions.iter().enumerate() {
            functions.extend(region.contents().map(|content| {
                let data =
                    json!({ "axes": axes(index, region), "contents": self.get(index, content) });
                json!({ "name": content.name(index), "type": "histogram", "data": data })
            }));
            distributions.push(layout.distribution(index, region, &mut functions));
            data.push(json!({
                "name": Content::Counts.name(index), "type": "binned", "axes": axes(index, region), "contents": self.get(index, Content::Counts),
            }));
        }
        distributions.push(json!({ "name": "region0_constrained", "type": "product_dist", "factors": first_factors }));
        let indices = Vec::from_iter(0..layout.regions.len());
        let labels = Vec::from_iter(indices.iter().map(|index| format!("region{index}")));
        let terms = Vec::from_iter(
            ["region0_constrained"]
                .into_iter()
                .chain(labels.iter().skip(1).map(String::as_str)),
        );
        let (points, ranges): (Vec<_>, Vec<_>) = layout.variables().into_iter().unzip();
        let with_phase = (0..layout.bins.len()).filter(|bin| layout.bins[*bin].error_deg.is_some());
        let attributes = serde_json::Map::from_iter(
            labels
                .iter()
                .map(|label| (label.clone(), json!({ "tags": ["BinnedLikelihood"] }))),
        );
        json!({
            "metadata": { "hs3_version": "0.2", "packages": [{ "name": "semilep", "version": env!("CARGO_PKG_VERSION") }] },
            "analyses": [{
                "name": "phases", "likelihood": "likelihood", "domains": ["default_domain"],
                "parameters_of_interest": Vec::from_iter(with_phase.map(phase_name)),
            }],
            "likelihoods": [{
                "name": "likelihood", "distributions": terms, "data": Vec::from_iter(indices.iter().map(|index| Content::Counts.name(*index))),
            }],
            "domains": [{ "name": "default_domain", "type": "product_domain", "axes": ranges }],
            "parameter_points": [{ "name": "default_values", "parameters": points }],
            "distributions": distributions,
            "functions": functions,
            "data": data,
            "misc": {
                "semilep": layout,
                "ROOT_internal": {
                    "attributes": attributes,
                    "combined_datasets": { "observed": { "index_cat": "region", "labels": labels, "indices": indices } },
                    "combined_distributions": { "model": { "index_cat": "region", "labels": labels, "indices": indices, "distributions": terms } },
                    "ModelConfigs": { "phases": { "pdfName": "model", "mcName": "ModelConfig" } },
                },
            },
        })
    }
}
