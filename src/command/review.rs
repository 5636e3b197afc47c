//! `plangate review`: find the roots, plan base and head, compare, decide, print.

use anyhow::Result;

use crate::cli::{Planning, Review};
use crate::pipeline::checkout::Checkout;
use crate::pipeline::settings::{self, Named};
use crate::pipeline::survey::{Survey, Which};
use crate::pipeline::{print, review_roots};
use crate::report::Report;
use crate::review;

pub fn run(options: &Review) -> Result<u8> {
    let report = plan(&options.planning).unwrap_or_else(|error| Report::failed(&error));
    print::gated(report, &options.labels, &options.display)
}

fn plan(options: &Planning) -> Result<Report> {
    let checkout = Checkout::open(settings::workflow_token())?;
    let revisions = checkout.local(options)?;
    let survey = Survey::take(&checkout, &revisions, options, Which::Affected, Named::AsGiven)?;
    let mut report = Report { roots: review_roots(&survey, &survey.picks, options)?, ..survey.report() };
    review::finish(&mut report, &survey.settings.config.policy);
    Ok(report)
}
