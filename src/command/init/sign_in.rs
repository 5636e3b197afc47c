//! Works out how the job signs in: with OpenID Connect to AWS, Google Cloud and Azure, and with a secret elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::estate::Estate;
use super::remarks::{Remarks, for_each_fact, names};
use crate::hcl::Block;
use crate::redact::is_secret_name;
use crate::source::{Source, is_hosted_backend, path};

/// The start of every text that the user has to replace.
pub const PLACEHOLDER: &str = "REPLACE_ME";
const PROVIDER_CREDENTIALS: &str = include_str!("../../../data/provider-credentials.txt");
const HCP_TERRAFORM: &str = "app.terraform.io";

/// A provider or a backend that a Terragrunt file generates or names, or the provider of a module from a registry.
static NAMED_IN_UNIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*(?:(?:provider|backend) +"|backend *= *"|source *= *"tfr://[^"?]*/)([\w-]+)["?]"#)
        .expect("a valid pattern")
});
static AWS_REGION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*(?:aws_)?region *= *"([a-z]{2}(?:-gov)?-[a-z]+-\d)""#).expect("a valid pattern")
});
static AWS_PROFILE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*profile *=").expect("a valid pattern"));

/// A cloud that takes the job's OpenID Connect token.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cloud {
    Aws,
    Google,
    Azure,
}

/// What a job may do in the cloud.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// The sign-ins that the roots need.
#[derive(Default)]
pub struct SignIn {
    clouds: BTreeSet<Cloud>,
    aws_region: Option<String>,
    /// The environment variables that have to come from secrets.
    secrets: BTreeSet<String>,
}

impl Access {
    fn in_placeholder(self) -> &'static str {
        if self == Self::Read { "READ_ONLY" } else { "WRITING" }
    }
}

impl Cloud {
    /// The cloud behind a type of provider or a kind of backend.
    fn of(name: &str) -> Option<Self> {
        match name {
            "aws" | "awscc" | "s3" => Some(Self::Aws),
            "google" | "google-beta" | "gcs" => Some(Self::Google),
            "azurerm" | "azuread" | "azapi" => Some(Self::Azure),
            _ => None,
        }
    }
}

pub fn needed_by(estate: &Estate<'_>, remarks: &mut Remarks) -> SignIn {
    let (mut sign_in, mut hosted, mut unknown) = (SignIn::default(), Vec::new(), BTreeMap::new());
    for source in &estate.roots {
        sign_in.secrets.extend(private_registries(source).map(token_variable));
        let backend = source.backend().map(|(_, backend)| backend);
        if let Some(backend) = backend.filter(|backend| is_hosted_backend(backend)) {
            sign_in.secrets.insert(token_variable(backend.text("hostname").unwrap_or(HCP_TERRAFORM)));
            hosted.push(source.root.dir());
            continue;
        }
        match backend {
            Some(backend) if is_other_store_than_s3(backend) => {
                sign_in.secrets.extend(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(str::to_owned));
            }
            Some(backend) if backend.label() == "http" => {
                sign_in.secrets.extend(["TF_HTTP_USERNAME", "TF_HTTP_PASSWORD"].map(str::to_owned));
            }
            Some(backend) if backend.label() == "pg" && backend.attribute("conn_str").is_none() => {
                sign_in.secrets.insert("PG_CONN_STR".into());
            }
            _ => sign_in.clouds.extend(backend.and_then(|backend| Cloud::of(backend.label()))),
        }
        let data_sources = source.modules.iter().flat_map(|module| module.blocks("data"));
        let remote_states = data_sources.filter(|(_, block)| block.label() == "terraform_remote_state");
        let other_backends = remote_states
            .filter_map(|(_, block)| block.text("backend"))
            .filter(|kind| backend.is_none_or(|own| own.label() != *kind));
        sign_in.clouds.extend(other_backends.filter_map(Cloud::of));
        for provider in providers(estate, source).into_iter().filter(|provider| !signs_itself_in(source, provider)) {
            match (Cloud::of(&provider), credential_variables(&provider)) {
                (Some(cloud), _) => _ = sign_in.clouds.insert(cloud),
                (None, Some(variables)) => sign_in.secrets.extend(variables),
                (None, None) => _ = unknown.entry(provider).or_insert(source.root.dir()),
            }
        }
    }
    if !hosted.is_empty() {
        remarks.to_check.push(format!(
            "HCP Terraform has the state of {}. For a workspace with remote execution, give the workflow the token of a workspace admin, because only admins can download a plan. For a workspace with local execution, add a step that signs in to your cloud.",
            names(hosted)
        ));
    }
    if !unknown.is_empty() {
        remarks.to_do.push(format!(
            "plangate does not know how these providers sign in: {}. If one needs credentials, set them under `env` in the workflow.",
            names(unknown.keys())
        ));
    }
    if sign_in.clouds.contains(&Cloud::Aws) {
        sign_in.aws_region = commonest_aws_region(estate);
        remarks_on_aws_accounts(estate, remarks);
    }
    sign_in
}

/// The types of the root's providers. A unit's module may be out of sight, so its lock file and its own text count too.
fn providers(estate: &Estate<'_>, source: &Source<'_>) -> BTreeSet<String> {
    let declared = source.providers().into_keys().chain(source.locked_providers().into_keys());
    let in_units =
        estate.unit_texts(source).flat_map(|text| NAMED_IN_UNIT.captures_iter(text)).map(|found| found[1].to_owned());
    let registry_modules =
        module_sources(source).filter(|address| !address.starts_with('.') && address.split('/').count() == 3);
    let of_modules = registry_modules.map(path::name).filter(|name| Cloud::of(name).is_some()).map(str::to_owned);
    declared.map(|address| path::name(&address).to_owned()).chain(in_units).chain(of_modules).collect()
}

fn module_sources<'s>(source: &'s Source<'_>) -> impl Iterator<Item = &'s str> {
    let calls = source.modules.iter().flat_map(|module| module.blocks("module"));
    calls.filter_map(|(_, call)| call.text("source")?.split("//").next())
}

/// HCP Terraform's host, if the root takes a module from its private registry.
fn private_registries<'s>(source: &'s Source<'_>) -> impl Iterator<Item = &'s str> {
    module_sources(source).filter_map(|address| address.split('/').next()).filter(|host| *host == HCP_TERRAFORM)
}

fn provider_blocks<'s>(source: &'s Source<'_>, provider: &'s str) -> impl Iterator<Item = &'s Block> {
    let blocks = source.modules.iter().flat_map(|module| module.blocks("provider")).map(|(_, block)| block);
    blocks.filter(move |block| block.label() == provider)
}

/// Whether the provider's own block says where its credentials come from.
fn signs_itself_in(source: &Source<'_>, provider: &str) -> bool {
    provider_blocks(source, provider).any(|block| {
        let mut arguments = block.all_attributes().into_iter().map(|attribute| attribute.name.as_str());
        arguments.any(|name| is_secret_name(name) || ["command", "exec", "kubernetes", "credentials"].contains(&name))
    })
}

/// The variables from which a provider takes its credentials, or `None` if the table does not have the provider.
fn credential_variables(provider: &str) -> Option<Vec<String>> {
    let mut lines = PROVIDER_CREDENTIALS.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next() == Some(provider)).then(|| words.map(str::to_owned).collect()))
}

/// The variable from which the engines take the token for `host`.
fn token_variable(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// Whether an `s3` backend is for another service with the same API, which has keys of its own.
fn is_other_store_than_s3(backend: &Block) -> bool {
    backend.label() == "s3" && backend.argument_names().iter().any(|name| name.starts_with("endpoint"))
}

fn commonest_aws_region(estate: &Estate<'_>) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let files = estate.tree.files().filter(|file| !estate.ignores(file)).filter_map(|file| estate.tree.contents(file));
    for (_, [region]) in
        files.flat_map(|contents| AWS_REGION.captures_iter(&contents.text)).map(|found| found.extract())
    {
        *counts.entry(region).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(region, _)| region.to_owned())
}

/// One role is not enough where the roots use named profiles, assume other roles, or live in several accounts.
fn remarks_on_aws_accounts(estate: &Estate<'_>, remarks: &mut Remarks) {
    let has_argument = |source: &Source<'_>, name: &str| {
        let backend = source.backend().map(|(_, backend)| backend);
        provider_blocks(source, "aws").chain(backend).any(|block| block.argument_names().contains(&name))
    };
    let dirs_where = |test: &dyn Fn(&Source<'_>) -> bool| {
        Vec::from_iter(estate.roots.iter().filter(|source| test(source)).map(|source| ((), source.root.dir())))
    };
    let in_unit = |source: &Source<'_>, word: &str| estate.unit_texts(source).any(|text| text.contains(word));

    let with_profiles = dirs_where(&|source| {
        has_argument(source, "profile") || estate.unit_texts(source).any(|text| AWS_PROFILE.is_match(text))
    });
    remarks.to_do.extend(for_each_fact(with_profiles, |(), dirs| {
        format!("An AWS `profile` is named in {dirs}, and a runner has no profiles. Add a step that writes them to `~/.aws/config`, or take the setting out.")
    }));
    let assumes_a_role = |source: &Source<'_>| {
        has_argument(source, "assume_role") || in_unit(source, "assume_role") || in_unit(source, "iam_role")
    };
    remarks.to_check.extend(for_each_fact(dirs_where(&assumes_a_role), |(), dirs| {
        format!("Other AWS roles are assumed in {dirs}. The role that the workflow signs in with must be allowed to assume them.")
    }));
    let tied_to_an_account = dirs_where(&|source| {
        (has_argument(source, "allowed_account_ids") || in_unit(source, "allowed_account_ids"))
            && !assumes_a_role(source)
    });
    remarks.to_check.extend(for_each_fact(tied_to_an_account, |(), dirs| {
        format!("`allowed_account_ids` ties {dirs} to an AWS account, and the workflow signs in to only one. If there are several, copy the job for each account. On its plangate step, set `dirs` to that account's roots, and `id` to a name of its own.")
    }));
}

impl SignIn {
    /// Whether the job needs an OpenID Connect token. If nothing was found, the user is likely to add a step that does.
    pub fn needs_id_token(&self) -> bool {
        !self.clouds.is_empty() || self.secrets.is_empty()
    }

    /// The YAML of the steps that sign in.
    pub fn steps(&self, access: Access) -> String {
        let role = access.in_placeholder();
        let rule = if access == Access::Read { "a role that can read but not write" } else { "a role that can write" };
        let mut steps = match (self.clouds.is_empty(), self.secrets.is_empty(), access) {
            (true, true, _) => format!("      # Sign in to your cloud here, with {rule}.\n"),
            (true, false, _) => String::new(),
            (false, _, Access::Read) => format!("      # Sign in with {rule}, because Terraform code can run programs even during a plan.\n"),
            (false, _, Access::Write) => "      # Restrict this role's trust policy to this job on the default branch. Otherwise a pull request could assume the role.\n".into(),
        };
        for cloud in &self.clouds {
            steps += &match cloud {
                Cloud::Aws => format!(
                    "      - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
        with:
          role-to-assume: {PLACEHOLDER}_AWS_{role}_ROLE_ARN
          aws-region: {}\n",
                    self.aws_region.clone().unwrap_or(format!("{PLACEHOLDER}_AWS_REGION"))
                ),
                Cloud::Google => format!(
                    "      - uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          workload_identity_provider: {PLACEHOLDER}_GOOGLE_IDENTITY_PROVIDER
          service_account: {PLACEHOLDER}_GOOGLE_{role}_SERVICE_ACCOUNT\n"
                ),
                Cloud::Azure => format!(
                    "      - uses: azure/login@f5d393ae46f8fde4be8b75f32e3fc50e654ad0ca # v3.0.1
        with:
          client-id: {PLACEHOLDER}_AZURE_{role}_CLIENT_ID
          tenant-id: {PLACEHOLDER}_AZURE_TENANT_ID
          subscription-id: {PLACEHOLDER}_AZURE_SUBSCRIPTION_ID\n"
                ),
            };
        }
        steps
    }

    /// The environment variables with which the engine signs in, and their values in the workflow.
    pub fn variables(&self, access: Access) -> BTreeMap<String, String> {
        let from_secret =
            |name: &String| (name.clone(), format!("${{{{ secrets.{PLACEHOLDER}_{} }}}}", name.to_uppercase()));
        let mut variables = BTreeMap::from_iter(self.secrets.iter().map(from_secret));
        // Azure's providers and backend do not take over the sign-in of a service principal from its command line.
        if self.clouds.contains(&Cloud::Azure) {
            let role = access.in_placeholder();
            variables.extend([
                ("ARM_USE_OIDC".into(), "\"true\"".into()),
                ("ARM_CLIENT_ID".into(), format!("{PLACEHOLDER}_AZURE_{role}_CLIENT_ID")),
                ("ARM_TENANT_ID".into(), format!("{PLACEHOLDER}_AZURE_TENANT_ID")),
                ("ARM_SUBSCRIPTION_ID".into(), format!("{PLACEHOLDER}_AZURE_SUBSCRIPTION_ID")),
            ]);
        }
        variables
    }
}
