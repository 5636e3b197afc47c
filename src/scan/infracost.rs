//! Reads the cost estimates in Infracost's JSON. plangate prices nothing itself.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::document;
use crate::source::path;

/// The limit on an amount. Any real monthly bill is less, and sums of such amounts still have exact cents in an `f64`.
const MAX_AMOUNT: f64 = 1e12;
/// The endings by which a project's path is recognised as a plan file.
const PLAN_ENDINGS: [&str; 3] = [".json", "tfplan", ".plan"];

/// The contents of one Infracost document.
#[derive(Clone)]
pub struct CostEstimate {
    pub currency: String,
    pub projects: Vec<Project>,
}

/// The estimate for one of Infracost's projects, which is usually one root.
#[derive(Clone)]
pub struct Project {
    /// The paths that Infracost gives for the project. Each may be the root's directory, or a plan file in it.
    paths: Vec<String>,
    /// The project's name and the name of its workspace.
    names: Vec<String>,
    /// The prices after the planned changes.
    pub planned: MonthlyCosts,
    /// The prices before the planned changes, or `None` if Infracost had nothing to compare with.
    pub past: Option<MonthlyCosts>,
    /// The number of resources whose type Infracost has no prices for.
    pub unpriced: usize,
    pub errors: Vec<String>,
}

/// Monthly costs, in total and for each resource.
#[derive(Clone, Default)]
pub struct MonthlyCosts {
    pub total: f64,
    pub by_address: BTreeMap<String, f64>,
}

/// The top level of Infracost's JSON. The `Wire…` types mirror that JSON, as far as plangate reads it.
#[derive(Deserialize)]
struct WireDocument {
    version: Value,
    currency: Option<String>,
    #[serde(default)]
    metadata: Value,
    #[serde(deserialize_with = "Option::deserialize")]
    projects: Option<Vec<WireProject>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireProject {
    name: Option<String>,
    #[serde(default)]
    metadata: Value,
    breakdown: Option<WireBreakdown>,
    past_breakdown: Option<WireBreakdown>,
    #[serde(default)]
    summary: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireBreakdown {
    total_monthly_cost: Value,
    resources: Option<Vec<WireResource>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireResource {
    name: String,
    #[serde(default)]
    monthly_cost: Value,
}

pub fn read(bytes: &[u8]) -> Result<CostEstimate> {
    let document: WireDocument = document::read(bytes, "Infracost's JSON")?;
    ensure!(document.version == "0.2", "its `version` is not \"0.2\", which is the one that this release reads");
    let currency = document.currency.filter(|currency| !currency.is_empty()).unwrap_or_else(|| "USD".into());
    let is_currency_code = currency.len() == 3 && currency.bytes().all(|letter| letter.is_ascii_uppercase());
    ensure!(is_currency_code, "its `currency` is not three capital letters");
    let is_breakdown = document.metadata["infracostCommand"] == "breakdown";
    let projects = document.projects.into_iter().flatten().map(|wire| convert_project(wire, is_breakdown));
    Ok(CostEstimate { currency, projects: projects.collect::<Result<_>>()? })
}

/// Converts one project. `is_breakdown` says that `infracost breakdown` wrote the document.
fn convert_project(wire: WireProject, is_breakdown: bool) -> Result<Project> {
    let text = |key: &str| wire.metadata[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let errors = wire.metadata["errors"].as_array().into_iter().flatten();
    let errors: Vec<String> = errors.map(|error| error["message"].as_str().unwrap_or_default().to_owned()).collect();
    ensure!(wire.breakdown.is_some() || !errors.is_empty(), "a project has no `breakdown`");
    // A breakdown of source code, unlike one of a plan, has no past. Infracost repeats the present costs in its place.
    let is_of_source = text("type").is_some_and(|kind| kind.ends_with("_dir"));
    let past = wire.past_breakdown.as_ref().filter(|_| !(is_breakdown && is_of_source));
    let paths = ["vcsSubPath", "path", "terraformModulePath"].into_iter().filter_map(text);
    Ok(Project {
        paths: paths.map(|written| path::join(".", &written)).collect(),
        names: wire.name.iter().cloned().chain(text("terraformWorkspace")).collect(),
        planned: wire.breakdown.as_ref().map(convert_prices).transpose()?.unwrap_or_default(),
        past: past.map(convert_prices).transpose()?,
        unpriced: wire.summary["totalUnsupportedResources"].as_u64().unwrap_or(0).try_into()?,
        errors,
    })
}

fn convert_prices(wire: &WireBreakdown) -> Result<MonthlyCosts> {
    let mut by_address: BTreeMap<String, f64> = BTreeMap::new();
    for resource in wire.resources.iter().flatten() {
        *by_address.entry(resource.name.clone()).or_default() += parse_amount(&resource.monthly_cost)?.unwrap_or(0.0);
    }
    Ok(MonthlyCosts {
        total: parse_amount(&wire.total_monthly_cost)?.unwrap_or_else(|| by_address.values().sum()),
        by_address,
    })
}

/// Parses a monthly cost. Returns `None` for a cost that depends on usage figures which nobody has given.
fn parse_amount(value: &Value) -> Result<Option<f64>> {
    let number = match value {
        Value::Null => return Ok(None),
        Value::String(digits) => digits.trim().parse().ok(),
        other => other.as_f64(),
    };
    let number = number.filter(|number: &f64| number.abs() < MAX_AMOUNT);
    number.map(Some).context("a monthly cost is not a decimal number such as \"1234.5\"")
}

impl CostEstimate {
    /// Keeps only the projects of the root in `dir`, from a document that covers several roots.
    pub fn of_dir(mut self, dir: &str) -> Self {
        let is_in_dir = |written: &String| {
            written == dir || (path::parent(written) == dir && PLAN_ENDINGS.iter().any(|end| written.ends_with(end)))
        };
        // The first path is relative to the top of the repository. The other paths can be relative to any directory.
        let is_surely_in_dir = |project: &Project| project.paths.first().is_some_and(is_in_dir);
        if self.projects.iter().any(is_surely_in_dir) {
            self.projects.retain(is_surely_in_dir);
        } else {
            self.projects.retain(|project| project.paths.iter().any(is_in_dir));
        }
        self
    }

    /// Keeps only the projects whose name or workspace ends in `environment`. If there are none, all projects are kept.
    pub fn of_environment(mut self, environment: Option<&str>) -> Self {
        let Some(environment) = environment else { return self };
        let ends_in_environment =
            |name: &String| name.strip_suffix(environment).is_some_and(|start| !start.ends_with(char::is_alphanumeric));
        let is_named = |project: &Project| project.names.iter().any(ends_in_environment);
        if self.projects.iter().any(is_named) {
            self.projects.retain(is_named);
        }
        self
    }

    /// The sum of all projects' prices after the planned changes.
    pub fn planned(&self) -> MonthlyCosts {
        MonthlyCosts::sum(self.projects.iter().map(|project| &project.planned))
    }

    /// The sum of all projects' prices before the planned changes, or `None` if any project lacks them.
    pub fn past(&self) -> Option<MonthlyCosts> {
        let each: Option<Vec<&MonthlyCosts>> = self.projects.iter().map(|project| project.past.as_ref()).collect();
        each.map(MonthlyCosts::sum)
    }
}

impl MonthlyCosts {
    fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for prices in all {
            sum.total += prices.total;
            for (address, amount) in &prices.by_address {
                *sum.by_address.entry(address.clone()).or_default() += amount;
            }
        }
        sum
    }
}
