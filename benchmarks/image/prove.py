"""Builds the image with no Docker engine and no registry, and runs the example in its file system.

    sudo python benchmarks/image/prove.py WORK_FOLDER --python PREFIX --node PREFIX

Debian's `debootstrap` and `buildah` stand in for the official Python and Node images, with an installed
Python 3.12 and Node copied in from each PREFIX. The builds are the ones that `--isolation run` asks for.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from soundstage.isolation.project import Project
from soundstage.isolation.recipe import builds, runner_context
from soundstage.isolation.setup import NODE_IMAGE, PYTHON_IMAGE, setup_commands
from soundstage.scenario.config import load_config
from soundstage.system.docker.archive import Contents, pack

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
USER = "4321:4321"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"

PYTHON_BASE = f"""FROM debian
RUN apt-get update && apt-get install -y --no-install-recommends \
    libbz2-1.0 libexpat1 libffi8 libgdbm6 liblzma5 libncursesw6 libreadline8 libsqlite3-0 libssl3 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY local /usr/local
COPY certificates {CERTIFICATES}
ENV PIP_CERT={CERTIFICATES} NODE_EXTRA_CA_CERTS={CERTIFICATES}
RUN cd /usr/local/bin && ln -s python3.12 python3 && ln -s python3 python
RUN ldconfig && python -m ensurepip --default-pip
"""
NODE_BASE = """FROM debian
COPY local /usr/local
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm && ! command -v python3
"""
# Run in new mount and network namespaces: ROOT PROJECT, then the command.
ENTER = f"""root=$1 project=$2; shift 2
ip link set lo up
mkdir -p "$root/project"
mount --bind "$project" "$root/project"
mount --bind /dev "$root/dev"
mount -t proc proc "$root/proc"
exec chroot --userspec={USER} --groups= "$root" env -i -C /project "$@"
"""


class Buildah:
    def __init__(self, work: Path) -> None:
        self._argv = ["buildah", f"--root={work}/storage", f"--runroot={work}/state"]

    def __call__(self, *arguments: str | Path) -> str:
        return subprocess.check_output([*self._argv, *arguments], text=True).strip()

    def build(self, tag: str, folder: Path, *options: str) -> float:
        """The CPU seconds that it took, which other work on the machine changes far less than the clock's."""
        started = sum(os.times()[2:4])
        fixed = ("--isolation=chroot", "--pull-never", "--layers", "--format=docker", "--quiet")
        self("build", *fixed, f"--tag={tag}", *options, folder)
        return sum(os.times()[2:4]) - started

    def build_contents(self, tag: str, contents: Contents, arguments: Mapping[str, str]) -> float:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as archive:
            pack(contents, archive)
            subprocess.run(["tar", "-xC", folder], stdin=archive, check=True)
            options = (f"--build-arg={name}={value}" for name, value in arguments.items())
            return self.build(tag, Path(folder), *options)

    def root(self, image: str) -> Path:
        return Path(self("mount", self("from", "--pull-never", image)))

    def variables(self, image: str) -> list[str]:
        listing = "--format={{range .Docker.Config.Env}}{{println .}}{{end}}"
        return self("inspect", "--type=image", listing, image).splitlines()


def make_bases(buildah: Buildah, work: Path, python: Path, node: Path) -> None:
    if not (debian := work / "debian").exists():
        options = ["--variant=minbase", "--include=ca-certificates"]
        subprocess.run(["debootstrap", *options, "bookworm", debian], check=True)
    subprocess.run(["chroot", debian, "apt-get", "clean"], check=True)
    container = buildah("from", "scratch")
    buildah("add", "--quiet", container, debian, "/")
    buildah("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
    buildah("commit", "--quiet", "--rm", "--format=docker", container, "debian")
    unused = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.a", "pkgconfig")
    for tag, dockerfile, prefix, program, library in (
        (PYTHON_IMAGE, PYTHON_BASE, python, "bin/python3.12", "lib"),
        (NODE_IMAGE, NODE_BASE, node, "bin/node", "lib/node_modules/npm"),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            shutil.copytree(prefix / library, folder / "local" / library, symlinks=True, ignore=unused)
            (folder / "local/bin").mkdir()
            shutil.copy(prefix / program, folder / "local" / program)
            shutil.copy(CERTIFICATES, folder / "certificates")
            (folder / "Dockerfile").write_text(dockerfile)
            buildah.build(tag, folder)


def megabytes(folder: Path) -> int:
    return int(subprocess.check_output(["du", "-smx", folder], text=True).split()[0])


def run_in(buildah: Buildah, image: str, project: Path) -> None:
    """`soundstage run` as a user whom the image does not know, with loopback for its only network."""
    subprocess.run(["chown", "-R", USER, project], check=True)
    enter = ["unshare", "--mount", "--net", "sh", "-ec", ENTER, "sh", str(buildah.root(image)), str(project)]
    subprocess.run([*enter, *buildah.variables(image), "soundstage", "run"], check=True)
    assert not list(project.rglob("__pycache__")), "bytecode was left in the project"
    assert {path.lstat().st_uid for path in project.rglob("*")} == {int(USER.partition(":")[0])}


def build_and_run(buildah: Buildah, folder: Path) -> None:
    config = load_config(folder)
    image = config.spec.container.image
    commands = setup_commands(config, own_image=bool(image))
    steps = builds(Project(config, folder / "soundstage-results"), image, None, commands)
    seconds = sum(buildah.build_contents(step.tag, step.contents, step.arguments) for step in steps)
    print(
        f"{folder.name}: built in {seconds:.0f} CPU s, {megabytes(buildah.root(steps[-1].tag))} MB",
        flush=True,
    )
    run_in(buildah, steps[-1].tag, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument("--node", type=Path, required=True)
    given = parser.parse_args()
    work = given.work.resolve()
    buildah = Buildah(work)
    if PYTHON_IMAGE not in buildah("images", "--format={{.Name}}:{{.Tag}}"):
        make_bases(buildah, work, given.python, given.node)
    try:
        cold = buildah.build("runner", REPOSITORY, "--no-cache")
        warm = buildah.build("runner", REPOSITORY)
        edit = {**runner_context(), "runner/soundstage/edited.txt": str(time.time()).encode()}
        edited = buildah.build_contents("edited", edit, {})
        root = buildah.root("runner")
        print(f"Dockerfile: {cold:.0f} CPU s cold, {warm:.0f} unchanged, {edited:.0f} after a source edit")
        print(
            f"{megabytes(root)} MB, of which the runner is {megabytes(root / 'opt/soundstage')}", flush=True
        )
        with tempfile.TemporaryDirectory() as copies:
            build_and_run(buildah, shutil.copytree(HERE / "node_agent", Path(copies, "node_agent")))
            subprocess.run(["git", "clone", "--quiet", REPOSITORY, f"{copies}/example"], check=True)
            build_and_run(buildah, Path(copies, "example"))
    finally:
        buildah("rm", "--all")


if __name__ == "__main__":
    main()
