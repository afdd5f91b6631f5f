"""Projects as people really lay them out, each rewritten and then built as its owner would."""

import os
import subprocess

import pytest
from support import BY_RULE, FAST_PACKAGE, FIXTURES, report_of, sources_of, stretto, write

pytestmark = [pytest.mark.slow, pytest.mark.long]
WORK = (FIXTURES / "shapes/work.rs").read_text()
PROFILE = FAST_PACKAGE[FAST_PACKAGE.index("[profile") :]
ALL, NO_LANES = {"total", "product"}, {"total"}


def main(work="work", size="400"):
    return f'fn main() {{\n    println!("{{:?}}", {work}({size}));\n}}\n'


def single(attribute="", manifest=FAST_PACKAGE, **files):
    return {"Cargo.toml": manifest, "src/main.rs": f"{attribute}\n{WORK}\n{main()}", **files}


def named(name):
    return FAST_PACKAGE.replace("sample", name).replace(PROFILE, "")


def toolchain():
    done = subprocess.run(["rustup", "show", "active-toolchain"], capture_output=True, text=True, check=True)
    return f'[toolchain]\nchannel = "{done.stdout.split()[0]}"\n'


# The files, Stretto's flags, Cargo's flags, and the functions that must be rewritten.
SHAPES = {
    "edition 2015, denying warnings": (
        single("#![deny(warnings)]", FAST_PACKAGE.replace('edition = "2021"\n', "")),
        (),
        (),
        ALL,
    ),
    "edition 2018, forbidding unsafe code": (
        single("#![forbid(unsafe_code)]", FAST_PACKAGE.replace("2021", "2018")),
        (),
        (),
        NO_LANES,
    ),
    "edition 2024, with a build script": (
        single(
            manifest=FAST_PACKAGE.replace("2021", "2024"),
            **{
                "build.rs": 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/size.rs", "400")'
                ".unwrap(); }",
                "src/main.rs": "#![deny(warnings)]\n"
                + WORK
                + main(size='include!(concat!(env!("OUT_DIR"), "/size.rs"))'),
            },
        ),
        (),
        (),
        ALL,
    ),
    "a workspace with inherited keys, and a dependency outside it": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["app", "core"]\nresolver = "2"\n'
            'package = { version = "1.0.0", edition = "2021" }\n'
            f'dependencies.sizes.path = "../sizes"\nlints.rust.unused = "deny"\n{PROFILE}',
            "app/Cargo.toml": '[package]\nname = "app"\nversion.workspace = true\nedition.workspace = true\n'
            '[dependencies]\nsizes.workspace = true\nworks.path = "../core"\n',
            "app/src/main.rs": main("works::work", "sizes::SIZE"),
            "core/Cargo.toml": '[package]\nname = "works"\nversion.workspace = true\nedition.workspace = true\n'
            "[lints]\nworkspace = true\n",
            "core/src/lib.rs": WORK,
            "../sizes/Cargo.toml": named("sizes"),
            "../sizes/src/lib.rs": "pub const SIZE: usize = 400;\n",
        },
        (),
        (),
        ALL,
    ),
    "a library without std, a feature and two binaries": (
        {
            "batuta.toml": 'stretto.features = ["large"]\n',
            "Cargo.toml": FAST_PACKAGE
            + '[features]\nlarge = []\n[[bin]]\nname = "second"\nrequired-features = ["large"]\n',
            "src/lib.rs": f"#![no_std]\nextern crate alloc;\nuse alloc::{{vec, vec::Vec}};\n{WORK}",
            "src/bin/first.rs": "fn main() {}\n",
            "src/bin/second.rs": main("sample::work"),
        },
        ("--bin", "second"),
        ("--bin", "second", "--features", "large"),
        NO_LANES,
    ),
    "saved on Windows, with a pinned toolchain": (
        {name: "\ufeff" + text.replace("\n", "\r\n").rstrip() for name, text in single("// été").items()}
        | {"rust-toolchain.toml": toolchain, "batuta.toml": '\ufeff[optimization]\r\nprofile = "Fast"'},
        (),
        (),
        ALL,
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_it_is_rewritten_or_told_why_not_and_still_builds(tmp_path, name):
    files, flags, cargo_flags, functions = SHAPES[name]
    project = write(
        tmp_path / "mes données/le projet", {path: own() if callable(own) else own for path, own in files.items()}
    )
    target, before = tmp_path / "shared-target", sources_of(project.parent)
    environment = {"CARGO_TARGET_DIR": str(target), "CARGO_NET_OFFLINE": "true"}

    def printed():
        command = ["cargo", "run", "--release", "--quiet", *cargo_flags]
        done = subprocess.run(command, cwd=project, env=os.environ | environment, capture_output=True, check=True)
        (project / "Cargo.lock").unlink()
        return done.stdout

    rewrite = report_of(
        "optimize", project, *BY_RULE, "--rewrite", "--profile=fast", "--threads=1", *flags, env=environment
    )["rewrite"]
    assert not target.exists()
    assert {edit["function"] for edit in rewrite["edits"] if edit["status"] == "kept"} == functions
    if functions == NO_LANES:
        (reason,) = {
            edit["reason"]
            for edit in rewrite["edits"]
            if edit["rule"] == "vectorize_reductions" and edit["function"] == "product"
        }
        assert "unsafe" in reason or "std" in reason
    rewritten = printed()
    stretto("revert", project)
    assert {name: text for name, text in sources_of(project.parent).items() if "/." not in name} == before
    assert printed() == rewritten
