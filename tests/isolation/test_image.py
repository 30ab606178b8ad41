"""Which builds are asked for, and when none is."""

import json
import os
import re
import shutil
import tomllib

import pytest

from soundstage.isolation import recipe
from soundstage.isolation.recipe import DOCKERFILE, runner_context
from tests.support.project import REPOSITORY

PACKAGE = "[project]\nname = 'a'\ndependencies = ['openai']\n[build-system]\n"
LAYERS = {
    "bundle.py": "runner",
    "/etc/group\n": "bytecode",
    "download git": "git",
    "/opt/source": "packages",
    "/opt/agent": "dependencies",
    "ENTRYPOINT": "final",
    "": "own",
}


def built(engine):
    """The builds since the last look, by their layer."""
    builds, engine.builds = engine.builds, []
    return {next(LAYERS[text] for text in LAYERS if text in build["text"]): build for build in builds}


def script(build):
    return json.loads(build["text"].rpartition("RUN ")[2])[3]


def copied(build):
    names = {name.removeprefix("project/") for name, data in build["files"].items() if data is not None}
    return names - {DOCKERFILE}


def test_each_change_builds_only_the_layers_above_it(ask, engine, project, monkeypatch):
    engine.images["someone-else:1"] = "sha256:1"
    manifest = project.write("pyproject.toml", PACKAGE)
    ask("run")
    first = built(engine)
    order = ["bytecode", "git", "dependencies", "packages", "final"]
    bases = [first[name]["arguments"]["BASE_IMAGE"] for name in order]
    assert bases == ["python:3.12-slim-bookworm", *(first[name]["tag"] for name in order[:-1])]
    assert engine.box.config["Image"] == first["final"]["tag"]
    assert (copied(first["dependencies"]), "agent.py" in copied(first["packages"])) == (set(), True)

    os.utime(manifest, (1, 1))
    project.write("agent.py", "# edited")
    assert "Building" not in ask("run")

    project.write("pyproject.toml", f"{PACKAGE}[project.scripts]\na = 'agent:main'")
    ask("run")
    assert set(built(engine)) == {"packages", "final"}

    monkeypatch.setattr(recipe, "extra_requirements", lambda variables: b"six==1.17.0")
    ask("run")
    assert set(built(engine)) == {"runner", "final"}

    project.write("pyproject.toml", PACKAGE.replace("openai", "anthropic"))
    ask("run")
    assert set(built(engine)) == {"dependencies", "packages", "final"}
    assert len(engine.images) == len(first) + 1
    assert "someone-else:1" in engine.images


@pytest.mark.parametrize(
    ("version", "image", "runner", "own_python"),
    [("3.13.1", "3.13", None, False), ("3.10", "3.10", "python:3.12-slim-bookworm", True)],
)
def test_the_runner_shares_the_projects_python_if_it_can(
    ask, engine, project, version, image, runner, own_python
):
    project.write(".python-version", version)
    project.write(".nvmrc", "v20.1.0")
    project.configure(agent={"command": "node agent.mjs"})
    ask("run")
    builds = built(engine)
    assert builds["bytecode"]["arguments"] == {"BASE_IMAGE": f"python:{image}-slim-bookworm"}
    assert builds["runner"]["arguments"] == {"BASE_IMAGE": runner or builds["bytecode"]["tag"]}
    assert ("--with-python" in builds["runner"]["text"]) == own_python
    assert "FROM node:20-bookworm-slim" in builds["dependencies"]["text"]


@pytest.mark.parametrize(
    "pins",
    [
        {".python-version": "3.7.9", ".nvmrc": "v14.21.3"},
        {".python-version": "2.7.18", ".nvmrc": "lts/fermium"},
        {
            "pyproject.toml": "project.requires-python = '<3.8'",
            "package.json": '{"engines": {"node": "12.x"}}',
        },
    ],
)
def test_a_version_that_has_no_image_gets_the_default_and_a_warning(ask, engine, project, pins):
    for name, text in pins.items():
        project.write(name, text)
    project.configure(agent={"command": "node agent.mjs"})
    text = ask("run")
    builds = built(engine)
    assert builds["bytecode"]["arguments"] == {"BASE_IMAGE": "python:3.12-slim-bookworm"}
    assert "FROM node:22-bookworm-slim" in builds["dependencies"]["text"]
    warned = re.findall(r"warning: (\S+) asks for .* so the agent gets ([\d.]+)\. ", text)
    assert warned == list(zip(pins, ["3.12", "22"], strict=True))


def test_a_layer_that_the_agent_may_not_need_is_left_out_until_it_builds(ask, engine, project):
    project.write("pyproject.toml", PACKAGE)
    engine.failing = ["download git", "/opt/source"]
    text = ask("run")
    assert "going on without git" in text
    assert "going on without the project's own packages" in text
    assert set(built(engine)) == {"bytecode", "dependencies", "runner", "final"}
    ask("run")
    assert not built(engine)
    engine.failing = ["/opt/source"]
    project.write("requirements.txt", "-e .")
    assert "`container.setup`" in ask("run", expect=2)
    assert "git" in built(engine)
    engine.failing = ["bundle.py"]
    project.write("requirements.txt", "")
    project.write(".python-version", "3.13")
    assert "from the build" in ask("run", expect=2)


def test_an_image_of_the_users_is_pulled_and_only_gets_the_runner(ask, engine, project):
    project.write("requirements.txt", "openai")
    project.configure(container={"image": "acme/agent:1"})
    assert "could not pull acme/agent:1: pull access denied" in ask("run", expect=2)
    engine.registry["acme/agent:1"] = "sha256:1"
    ask("run")
    assert "--with-python" in engine.builds[0]["text"]
    engine.images["acme/agent:1"] = "sha256:2"
    ask("run")
    engine.images["other:1"] = "sha256:3"
    project.configure(container={"dockerfile": "absent", "setup": "make"})
    ask("run", "--image", "other:1")
    bases = [build["arguments"]["BASE_IMAGE"] for build in engine.builds[1:]]
    assert bases == ["acme/agent:1", "acme/agent:1", "other:1"]


def test_a_dockerfile_is_built_from_its_context_and_setup_runs_on_it(ask, engine, project):
    project.write("docker/agent", "\ufeffFROM node:22\r\nCOPY . /app\r\n".encode())
    project.write(".dockerignore", "# notes\n*.md\n")
    for name in ("notes.md", "fetch.sh", "data/a.bin", "out/run.json"):
        project.write(name, "x")
    setup = ["sh fetch.sh", 'echo "$HOME" é']
    project.configure(container={"dockerfile": "docker/agent", "setup": setup, "files": "data/*"})
    ask("run", "--out", "out")
    builds = built(engine)
    own, setup = builds["own"], builds["dependencies"]
    assert "agent.py" in own["files"]
    assert not {"notes.md", "out/run.json"} & set(own["files"])
    assert setup["arguments"] == {"BASE_IMAGE": own["tag"]}
    assert (script(setup), copied(setup)) == ('sh fetch.sh\necho "$HOME" é', {"fetch.sh", "data/a.bin"})


def test_the_cache_folder_stands_in_for_a_build(ask, engine, project, tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_IMAGE_CACHE", str(cache := tmp_path / "cache"))
    project.write("requirements.txt", "openai")
    ask("run")
    (first,) = cache.iterdir()
    built(engine)
    engine.images.clear()
    ask("run", "--config", shutil.copytree(project.root, tmp_path / "moved" / project.root.name))
    assert not built(engine)

    engine.images.clear()
    first.write_text("cut off")
    assert "could not load" in ask("run")
    assert "dependencies" in built(engine)
    assert first.read_text() != "cut off"

    (cache / "notes.tar").touch()
    engine.images.clear()
    monkeypatch.setattr(recipe, "extra_requirements", lambda variables: b"six==1.17.0")
    ask("run")
    assert set(built(engine)) == {"runner", "final"}, "another runner keeps the project's dependencies"
    assert len(list(cache.iterdir())) == 2
    assert (cache / "notes.tar").exists()
    assert not first.exists()


def test_the_runner_gets_a_clouds_packages_when_its_credentials_are_passed():
    def added(*variables):
        return recipe.extra_requirements(variables).decode()

    assert added("OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK") == ""
    assert "botocore==" in added("AWS_ACCESS_KEY_ID") and "google-auth" not in added("AWS_ACCESS_KEY_ID")
    assert "google-auth==" in added("GOOGLE_APPLICATION_CREDENTIALS")


def test_a_failed_build_shows_its_output_and_what_to_do(ask, engine, project):
    project.write("Dockerfile", "FROM node:22\nRUN --mount=type=cache,target=/x true\n")
    project.configure(container={"dockerfile": "Dockerfile"})
    text = ask("run", expect=2)
    assert "requires BuildKit" in text
    assert "`container.image`" in text
    assert "from the build" in text
    assert not any(line.startswith("::") for line in text.splitlines())
    assert not engine.boxes


@pytest.mark.parametrize(
    ("container", "message"),
    [
        ({"image": "a", "dockerfile": "b"}, "not both"),
        ({"image": "a\nRUN b"}, "an image's name"),
        ({"memory": 512}, "such as 512m"),
        ({"setpu": "x"}, "Did you mean `setup`"),
        ({"dockerfile": "agent.pi"}, "Did you mean `agent.py`"),
        ({"setup": "true", "files": ["../*"]}, "matches nothing"),
    ],
)
def test_a_bad_container_block_is_refused_at_its_line(ask, project, container, message):
    project.configure(container=container)
    text = ask("run", expect=2)
    assert message in text
    assert "soundstage.yaml:" in text


def test_a_wheel_carries_what_the_build_needs_from_outside_the_package():
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    carried = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    outside = [name for name in runner_context() if not name.startswith("runner/soundstage/")]
    outside.append("Dockerfile")
    assert all(carried[name] == f"soundstage/isolation/checkout/{name}" for name in outside)
