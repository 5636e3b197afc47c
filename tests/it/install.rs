//! The tool installer's path for a machine without micromamba, against a mirror on loopback.

use std::fs;

use crate::support::run::program;
use crate::support::server::serve_files;
use crate::support::*;

/// Lays releases out as their makers do. Each program prints its name.
const MIRROR: &str = r#"
os=$(uname -s | tr A-Z a-z); arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
publish() { # directory, file, checksum file, program
  mkdir -p "$1"; printf '#!/bin/sh\necho %s\n' "$4" >"$4"
  case $2 in
    *.zip) git init -q z; mv "$4" z; git -C z add .; git -C z archive -o "../$1/$2" "$(git -C z write-tree)"; rm -rf z ;;
    *.tar.gz) tar -czf "$1/$2" "$4" ;;
    *) mv "$4" "$1/$2" ;;
  esac
  (cd "$1" && echo "$(printf '%064d' 0)  another-file" >"$3" && sha256sum "$2" >>"$3")
}
publish releases.hashicorp.com/terraform/1.15.5 "terraform_1.15.5_${os}_$arch.zip" terraform_1.15.5_SHA256SUMS terraform
p=terraform-provider-null
publish releases.hashicorp.com/$p/3.3.0 "${p}_3.3.0_${os}_$arch.zip" ${p}_3.3.0_SHA256SUMS ${p}_v3.3.0_x5
publish github.com/opentofu/opentofu/releases/download/v1.11.5 "tofu_1.11.5_${os}_$arch.tar.gz" tofu_1.11.5_SHA256SUMS tofu
publish github.com/gruntwork-io/terragrunt/releases/download/v1.0.6 "terragrunt_${os}_$arch" SHA256SUMS terragrunt
publish dl.gitea.com/gitea/1.25.5 "gitea-1.25.5-$os-$arch" "gitea-1.25.5-$os-$arch.sha256" gitea
publish github.com/nektos/act/releases/download/v0.2.87 "act_$(uname -s)_$(uname -m | sed s/aarch64/arm64/).tar.gz" checksums.txt act
publish github.com/rhysd/actionlint/releases/download/v1.7.12 "actionlint_1.7.12_${os}_$arch.tar.gz" actionlint_1.7.12_checksums.txt actionlint
mkdir path
for tool in bash dirname uname tr curl sha256sum cut awk mkdir mktemp rm mv unzip tar gzip install ln touch ls cp; do ln -s "$(command -v $tool)" path/; done
"#;

#[test]
fn makers_releases_are_installed_once_and_only_with_the_right_checksum() {
    let (mirror, tools) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    program("sh").args(["-ec", MIRROR]).current_dir(&mirror).run().exits(0);
    let url = serve_files(mirror.path());
    let install = |names: &[&str]| {
        let mut script = program(top().join("scripts/install-tools.sh"));
        script
            .args(names)
            .env("PATH", mirror.path().join("path"))
            .env("PLANGATE_MIRROR", &url)
            .env("PLANGATE_TOOLS", tools.path())
            .run()
    };
    let names = ["terraform", "tofu", "terragrunt", "gitea", "act"];
    install(&[&names[..], &["provider-null"]].concat()).exits(0).says("installing tofu 1.11.5");
    for name in names {
        assert_eq!(program(tools.path().join("bin").join(name)).run().out.trim(), name);
    }
    assert!(tools.path().join("plugins/registry.opentofu.org/hashicorp/null/3.3.0").is_dir());
    install(&names).exits(0).omits("installing");

    let release = mirror.path().join("github.com/rhysd/actionlint/releases/download/v1.7.12");
    let archive =
        fs::read_dir(release).unwrap().flatten().find(|entry| entry.path().extension().unwrap() == "gz").unwrap();
    fs::write(archive.path(), "tampered").unwrap();
    install(&["actionlint"]).exits(1).says("checksum");
    install(&["shellcheck"]).exits(1).says("cannot download");
    assert!(!tools.path().join("bin/actionlint").exists());
}
