"""Packs a program that has been built for TARGET into FOLDER, and prints the path of its archive."""

import base64
import hashlib
import io
import json
import re
import stat
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

NAME = "throughline-mcp"
ROOT = Path(__file__).parent.parent

# For each target, the platform as npm names it, and the wheel's tags. A static program suits either C library.
PLATFORMS = {
    "x86_64-unknown-linux-musl": ("linux-x64", "manylinux_2_17_x86_64.musllinux_1_1_x86_64"),
    "aarch64-unknown-linux-musl": ("linux-arm64", "manylinux_2_17_aarch64.musllinux_1_1_aarch64"),
    "x86_64-apple-darwin": ("darwin-x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": ("darwin-arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": ("win32-x64", "win_amd64"),
}

Files = dict[str, bytes]
Crate = dict[str, Any]


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE).stdout.decode()


def third_party_licences(crates: list[Crate], target: str) -> bytes:
    """Their licences ask that their notices go with every copy."""
    tree = cargo("tree", "--package=throughline-cli", "--edges=normal", "--prefix=none", f"--target={target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    holders = defaultdict(list)
    for crate in crates:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            paths = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
            notices = [path for path in paths if re.match(r"(?i)licen[cs]e|copying|notice", path.name)]
            texts = {path.read_bytes() for path in notices if path.is_file() and path.suffix != ".rs"}
            for text in sorted(texts) or [crate["license"].encode()]:
                holders[text].append(f"{crate['name']} {crate['version']}")
    return b"\n".join(f"==== {', '.join(names)}\n\n".encode() + text for text, names in holders.items())


def mode(name: str) -> int:
    return 0o755 if re.fullmatch(r"throughline(-mcp)?(\.exe)?|launcher\.mjs", Path(name).name) else 0o644


def write_tar(path: Path, files: Files, prefix: str = "") -> None:
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(prefix + name)
            entry.size, entry.mode = len(content), mode(name)
            archive.addfile(entry, io.BytesIO(content))


def python_version(version: str) -> str:
    parts = re.fullmatch(r"([\d.]+)(?:-(alpha|beta|rc)\.?(\d+))?", version)
    if not parts:
        sys.exit(f"A wheel cannot have the version {version}. Write it like 1.2.3 or 1.2.3-rc.1.")
    release, stage, number = parts.groups("")
    return release + {"alpha": "a", "beta": "b"}.get(stage, stage) + number


def write_wheel(folder: Path, crate: Crate, tags: str, program: Files, licences: Files) -> None:
    """The program is the wheel's script, so no Python runs before it."""
    version = python_version(crate["version"])
    stem = f"{NAME.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    metadata = ["Metadata-Version: 2.4", f"Name: {NAME}", f"Version: {version}", f"Summary: {crate['description']}"]
    metadata += [f"License-Expression: {crate['license']}", *(f"License-File: {name}" for name in licences)]
    wheel = ["Wheel-Version: 1.0", f"Generator: {NAME}", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{tag}" for tag in tags.split(".")]
    files = {f"{stem}.data/scripts/{NAME}{Path(name).suffix}": content for name, content in program.items()}
    files |= {f"{info}/licenses/{name}": text for name, text in licences.items()}
    files |= {
        f"{info}/METADATA": "\n".join([*metadata, ""]).encode(),
        f"{info}/WHEEL": "\n".join([*wheel, ""]).encode(),
    }

    def record(name: str) -> str:
        digest = base64.urlsafe_b64encode(hashlib.sha256(files[name]).digest()).decode().rstrip("=")
        return f"{name},sha256={digest},{len(files[name])}\n"

    files[f"{info}/RECORD"] = "".join([*map(record, files), f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(folder / f"{stem}-py3-none-{tags}.whl", "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | mode(name)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def write_npm(folder: Path, crate: Crate, platform: str, program: Files, licences: Files) -> None:
    """Of the optional dependencies, npm installs only the one for its platform."""

    def write(name: str, fields: dict[str, object], files: Files) -> None:
        manifest = {"name": name, **{key: crate[key] for key in ("version", "description", "license")}, **fields}
        manifest |= {"repository": crate["repository"]} if crate["repository"] else {}
        files = {"package.json": json.dumps(manifest, indent=2).encode(), **files}
        write_tar(folder / f"{name}-{crate['version']}.tgz", files, "package/")

    system, processor = platform.split("-")
    write(f"{NAME}-{platform}", {"os": [system], "cpu": [processor], "preferUnplugged": True}, program | licences)
    optional = {f"{NAME}-{other}": crate["version"] for other, _ in PLATFORMS.values()}
    write(
        NAME,
        {"bin": {NAME: "launcher.mjs"}, "engines": {"node": ">=18"}, "optionalDependencies": optional},
        read(ROOT / "packaging" / "launcher.mjs", *ROOT.glob("LICENSE-*")),
    )


def read(*paths: Path) -> Files:
    return {path.name: path.read_bytes() for path in sorted(paths)}


def main(target: str, folder: Path) -> None:
    if target not in PLATFORMS:
        sys.exit(f"There are no packages for {target}. Run: cargo install --locked --path crates/throughline-cli")
    platform, tags = PLATFORMS[target]
    workspace = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={target}"))
    crate = next(crate for crate in workspace["packages"] if crate["name"] == "throughline-cli")
    name = "throughline.exe" if "windows" in target else "throughline"
    program = read(Path(workspace["target_directory"]) / target / "release" / name)
    licences = read(*ROOT.glob("LICENSE-*"))
    licences["THIRD-PARTY-LICENSES"] = third_party_licences(workspace["packages"], target)

    write_wheel(folder, crate, tags, program, licences)
    write_npm(folder, crate, platform, program, licences)
    archive = folder / f"throughline-v{crate['version']}-{target}.tar.gz"
    write_tar(archive, program | licences)
    print(archive)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
