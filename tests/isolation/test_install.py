"""What the default image is asked to install, as read from a project's files."""

import json
import os

import pytest

from soundstage.core.errors import SoundstageError
from soundstage.isolation import guest
from soundstage.isolation.install.setup import read_setup
from soundstage.isolation.install.versions import node_version, python_version
from soundstage.isolation.project import Project
from soundstage.scenario.config import load_config
from tests.isolation.projects import npm_workspace, pnpm_workspace, pyproject

UV_ROOT = "[tool.uv.workspace]\nmembers = ['packages/*']\nexclude = ['packages/old']"


def opened(project, files=None, config="."):
    for name, content in (files or {}).items():
        project.write(name, json.dumps(content) if name.endswith(".json") and content != "{" else content)
    (project.root / ".git").mkdir(exist_ok=True)
    return Project(load_config(project.root / config), project.root / "soundstage-results")


def setup_of(project, files=None, config="."):
    return read_setup(opened(project, files, config), own_image=False)


def shown(project, install):
    """The commands without pip's fixed flags, and the files' names."""
    flags = " --no-cache-dir --disable-pip-version-check --root-user-action=ignore"
    names = {str(path.relative_to(project.root)) for path in install.files}
    return "; ".join(install.commands).replace(flags, ""), names


@pytest.mark.parametrize(
    ("files", "dependencies", "needed", "packages"),
    [
        (
            {"requirements.txt": "-r deps/base.txt\nagent\n", "deps/base.txt": "openai # see agent.py"},
            "pip install --requirement requirements.txt",
            {"requirements.txt", "deps/base.txt"},
            "",
        ),
        (
            {"requirements.txt": "-e .[llm]\r\nwheels/a.whl".encode("utf-16"), "wheels/a.whl": ""},
            "pip install --requirement requirements.txt",
            {"requirements.txt", "wheels/a.whl"},
            "pip install --requirement requirements.txt",
        ),
        ({"pyproject.toml": "[project]\ndependencies = ['openai>=2']"}, "pip install 'openai>=2'", set(), ""),
        ({"pyproject.toml": pyproject("a", ["mcp"])}, "pip install mcp", set(), "pip install --editable ."),
        ({"setup.py": ""}, "", set(), "pip install --editable ."),
        (
            {"requirements.txt": "mcp", "pyproject.toml": pyproject("a", [])},
            "pip install --requirement requirements.txt",
            {"requirements.txt"},
            "pip install --no-deps --editable .",
        ),
        (
            {"pyproject.toml": UV_ROOT, "uv.lock": ""}
            | {f"packages/{name}/pyproject.toml": "" for name in ("a", "old")},
            "pip install uv && uv sync --no-cache --frozen --all-packages"
            " --no-install-local --compile-bytecode",
            {"pyproject.toml", "uv.lock", "packages/a/pyproject.toml"},
            "uv sync --no-cache --frozen --all-packages",
        ),
    ],
)
def test_python_dependencies_are_installed_without_the_source(project, files, dependencies, needed, packages):
    setup = setup_of(project, files)
    assert shown(project, setup.dependencies) == (dependencies, needed)
    assert shown(project, setup.python.packages)[0] == packages
    assert not setup.needs_node


def test_a_local_package_is_a_link_or_else_its_source_names_the_layer(project):
    """Otherwise a trial would run the copy from the time of the build."""
    sources = "[tool.uv.sources]\na = {path = 'a'}\nb = {path = 'b', editable = true}"
    setup = setup_of(project, {"pyproject.toml": sources, "a/pyproject.toml": "", "b/pyproject.toml": ""})
    assert {"a", "b"} & shown(project, setup.python.packages)[1] == {"a"}
    setup = setup_of(project, {"requirements.txt": "six\n./a[x]  # ours\n"})
    requirements = project.root / "requirements.txt"
    assert setup.dependencies.files[requirements] == b"six\n\n"
    assert setup.python.packages.files[requirements] == b"six\n--editable ./a[x]  # ours\n"


@pytest.mark.parametrize(
    "manifest",
    [
        {"pyproject.toml": pyproject("a", [], "[tool.hatch.build.force-include]\n'bin/go' = 'a/go'")},
        {"setup.py": "setup(\n  scripts=[\n    'bin/go',\n  ],\n  py_modules=['agent.py'],\n)"},
    ],
)
def test_what_an_editable_install_copies_names_its_layer(project, manifest):
    names = shown(project, setup_of(project, manifest | {"bin/go": ""}).python.packages)[1]
    assert names == {*manifest, "bin/go"}


def test_a_member_of_a_workspace_is_installed_from_the_workspaces_root(project):
    files = {
        "pyproject.toml": UV_ROOT,
        "uv.lock": "",
        "package.json": {"workspaces": {"packages": ["packages/**", "!packages/old"]}},
        "package-lock.json": {},
        "packages/a/soundstage.yaml": "agent: {entry: 'agent:run'}",
        **{f"packages/{name}/package.json": {} for name in ("a", "a/node_modules/x", "deep/b", "old")},
        "packages/a/pyproject.toml": "",
    }
    setup = setup_of(project, files, "packages/a")
    commands, names = shown(project, setup.dependencies)
    assert commands.startswith(
        "(cd ./packages/a && pip install uv && uv sync --no-cache --frozen --no-install"
    )
    assert "; npm ci " in commands
    assert {"uv.lock", "package-lock.json"} <= names
    assert setup.node_folders == [project.root / name for name in (".", "packages/a", "packages/deep/b")]


def test_a_project_in_a_folder_does_not_install_another_language_from_above(project):
    files = {"package.json": {}, "bot/requirements.txt": "six", "bot/soundstage.yaml": ""}
    assert not setup_of(project, files, "bot").needs_node


@pytest.mark.parametrize(("write", "copied"), [(npm_workspace, False), (pnpm_workspace, True)])
def test_node_packages_are_installed_without_their_source(project, write, copied):
    write(project)
    files = setup_of(project).dependencies.files
    assert not [path for path in files if path.name == "index.js"]
    assert (project.root / "vendor/mark" in files) == copied
    assert json.loads(files[project.root / "packages/agent/package.json"])["scripts"] == {}


def test_a_setup_of_the_users_gets_the_manifests_as_they_are(project):
    npm_workspace(project)
    project.configure(container={"setup": ["npm ci", "npm run build"], "files": ["packages/words"]})
    files = setup_of(project).dependencies.files
    manifest = project.root / "packages/agent/package.json"
    assert files[manifest] == manifest
    linked = {path.parent.name for path in files if path.name == guest.IN_CHECKOUT}
    assert linked == {"agent", "mark"}


def test_a_node_modules_leads_to_the_images_packages_and_to_the_checkouts_own(tmp_path, monkeypatch):
    for tree in ("image", "checkout"):
        (tmp_path / tree / "words").mkdir(parents=True)
        (tmp_path / tree / "words/cli.js").write_text(tree)
    installed, modules = tmp_path / "image/node_modules", tmp_path / "checkout/node_modules"
    for name in (".bin", "@shop", "ms"):
        (installed / name).mkdir(parents=True)
    (tmp_path / "image/words" / guest.IN_CHECKOUT).touch()
    (installed / "@shop/words").symlink_to("../../words")
    (installed / ".bin/words").symlink_to("../@shop/words/cli.js")
    monkeypatch.setattr(guest, "_name_user", lambda: "someone")
    variables = {
        "HOME": str(tmp_path),
        "PATH": "/bin",
        guest.NODE_MODULES: json.dumps({str(modules): str(installed)}),
    }
    monkeypatch.setattr(os, "environ", variables)
    guest.settle_in()
    assert (modules / ".bin/words").read_text() == "checkout"
    assert (modules / "ms").resolve() == installed / "ms"
    assert variables["PATH"] == f"{modules}/.bin:/bin"


@pytest.mark.parametrize(
    ("files", "needed"),
    [
        ({"soundstage.yaml": "agent: {command: node agent.mjs}"}, True),
        ({"soundstage.yaml": "agent:\n  command:\n    - npx\n    - tsx"}, True),
        ({"scenarios/a.yaml": "expect:\n  commands:\n  - ls\n  - npm test"}, True),
        ({"soundstage.yaml": "variants: {a: {agent: {entry: 'src/a.ts:run'}}}"}, True),
        ({"scenarios/a.yaml": "agent: {command: ./agent.mjs}".encode("utf-16")}, True),
        (
            {"scenarios/a.yaml": "user: my node\nagent: {command: python node.py a.json} # node"},
            False,
        ),
    ],
)
def test_node_is_there_when_something_starts_it(project, files, needed):
    assert setup_of(project, files).needs_node == needed


def requires(wanted):
    return {"pyproject.toml": f"[project]\nrequires-python = '{wanted}'"}


def engines(wanted):
    return {"package.json": {"engines": {"node": wanted}}}


@pytest.mark.parametrize(
    ("files", "python", "node"),
    [
        ({}, "3.12", 22),
        (requires(">=3.9") | engines(">=18"), "3.12", 22),
        (requires(">=3.13.1") | engines("^20.11.0"), "3.13", 20),
        (requires(">=3.10,<3.12") | engines("18.x || >= 24"), "3.11", 24),
        (requires("~=3.11.2") | engines("18 - 20"), "3.11", 20),
        (requires("~=3.10") | engines("*"), "3.12", 22),
        (requires("==3.10.*") | engines(">=23 <24"), "3.10", 23),
        (requires(">=3.11, !=3.12.*, <4") | engines("~24.1"), "3.13", 24),
        (
            {"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.13'", ".nvmrc": "lts/Iron"},
            "3.13",
            20,
        ),
        (requires(">=3.9") | {".python-version": "\ufeff# ours\r\ncpython@3.11.9\r\n"}, "3.11", 22),
        (engines(">=18") | {".node-version": "v24.2.0\n", ".python-version": "system"}, "3.12", 24),
        ({".tool-versions": "nodejs 20.1.0\npython 3.13.0", ".nvmrc": "lts/*"}, "3.13", 20),
        ({"mise.toml": '[tools]\npython = "3.14"\nnode = ["24"]'}, "3.14", 24),
    ],
)
def test_the_versions_come_from_the_projects_files(project, files, python, node):
    read = opened(project, files)
    assert ("{}.{}".format(*python_version(read, pytest.fail)), node_version(read, pytest.fail)) == (
        python,
        (node,),
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"package.json": "{"}, "package.json: is not valid JSON"),
        ({"pyproject.toml": "["}, "pyproject.toml: is not valid TOML"),
        ({"package.json": {"dependencies": {"a": "file:../a"}}}, "`../a`, which is outside the checkout"),
    ],
)
def test_what_cannot_be_installed_is_refused_with_its_file(project, files, message):
    with pytest.raises(SoundstageError, match=message):
        setup_of(project, files)
