"""What the containers do on a real Docker engine. Only SOUNDSTAGE_REQUIRE_ENGINE=1 runs them."""

import os
import re
import signal

import docker
import pytest

from tests.isolation.projects import PROJECTS, WORLD, pip_and_node
from tests.isolation.suite import shell, write_suite
from tests.isolation.test_run import HANGS
from tests.support.processes import wait_until
from tests.support.project import REPOSITORY
from tests.support.scenarios import talk

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(
        os.environ.get("SOUNDSTAGE_REQUIRE_ENGINE") != "1",
        reason="needs a real Docker engine: set SOUNDSTAGE_REQUIRE_ENGINE=1 where there is one",
    ),
]
ENGINE = {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
CONFINED = {
    "no-route-out": shell("tail -n +2 /proc/net/route | wc -l", "0"),
    "no-capability": shell("awk '/^CapBnd|^NoNewPrivs/ {print $2 + 0}' /proc/self/status | xargs", "0 1"),
    "no-socket": shell("test -e /var/run/docker.sock || echo none", "none"),
    "no-key": shell("cat /proc/[0-9]*/environ | grep -c 'a-real-ke[y]' || true", "0"),
    "no-token": shell("cat .git/config || echo none", "none"),
    "limits": shell("cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/pids.max | xargs", f"{2**30} 200"),
}


def containers():
    return docker.from_env().api.containers(all=True, filters={"label": "soundstage"})


def untagged():
    return set(docker.from_env().api.images(quiet=True, filters={"dangling": True}))


def run(project, isolation, **env):
    process = project.start("run", "--isolation", isolation, env=ENGINE | env)
    result = project.finish(process, timeout=2400)
    wait_until(lambda: not containers())
    return result


@pytest.mark.parametrize("isolation", ["run", "trial"])
def test_every_kind_of_agent_works_and_is_confined(project, upstream, tmp_path, isolation):
    expected = write_suite(project, upstream.server_port)
    project.configure(container={"memory": "1g", "processes": 200})
    project.write(".git/config", "a token")
    (beside := tmp_path / "beside").touch()
    confined = CONFINED | {"no-mount": shell(f"test -e {beside} || echo none", "none")}
    for name, scenario in confined.items():
        project.scenario(name, scenario)
    project.scenario("writes", shell("touch written && echo done", "done"))
    result = run(project, isolation, OPENAI_API_KEY="a-real-key")
    assert result.code == 0, result.text
    assert result.statuses == expected | dict.fromkeys([*confined, "writes"], "passed")
    assert (project.root / "written").exists() == (isolation == "run")
    assert {path.stat().st_uid for path in project.root.rglob("*")} == {project.root.stat().st_uid}


@pytest.mark.parametrize("isolation", ["run", "trial"])
def test_a_pip_project_has_what_agents_expect_and_is_sealed(project, isolation):
    expected, before = pip_and_node(project), untagged()
    project.scenario("greedy", shell("tail /dev/zero", "never"))
    result = run(project, isolation)
    assert (result.code, result.statuses) == (1, expected | {"greedy": "failed"}), result.text
    assert "memory limit (raise `container.memory`)" in result.trial("greedy")["reason"]
    assert untagged() <= before


@pytest.mark.parametrize("write", PROJECTS, ids=lambda write: write.__name__)
def test_a_project_runs_its_own_packages_from_the_checkout(project, write):
    source, expect = write(project)
    expect("first")
    # A Python world is imported by the runner, which is in the image only under `run`.
    world = project.root / "scenarios/world.py"
    if source.suffix == ".py":
        world.write_text(WORLD)
    result = run(project, "run")
    assert result.code == 0, result.text
    assert "going on without" not in result.text
    assert ("world" in result.statuses) == world.exists()

    world.unlink(missing_ok=True)
    source.write_text(source.read_text().replace("first", "second"))
    expect("second")
    result = run(project, "trial")
    assert result.code == 0, result.text
    assert "Building" not in result.text


def test_an_image_comes_back_from_the_cache_folder(project, tmp_path):
    project.scenario("a", talk())
    cache = {"SOUNDSTAGE_IMAGE_CACHE": str(tmp_path / "cache")}
    project.configure(container={"setup": f"echo {os.urandom(8).hex()}"})
    for tag in re.findall(r"Building .*, as (\S+)\. ", run(project, "run", **cache).text)[-2:]:
        docker.from_env().api.remove_image(tag)
    result = run(project, "run", **cache)
    assert result.code == 0, result.text
    assert "Building" not in result.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_container_outlives_an_interrupted_run(project, number):
    project.write("hangs.py", HANGS)
    project.scenario("slow", talk(agent={"command": "python hangs.py", "timeout": 600}))
    process = project.start("run", "--isolation", "run", env=ENGINE)
    wait_until((project.root / "pid").exists, 1200)
    process.send_signal(number)
    result = project.finish(process)
    wait_until(lambda: not containers())
    assert result.summary["passed"] is False


# Last, since another base replaces the layers that the tests above share.
@pytest.mark.parametrize("image", ["node:22-bookworm-slim", "node:22-alpine"])
def test_the_runner_works_on_an_image_with_no_python(project, image):
    sample = REPOSITORY / "tests/isolation/node_agent"
    for path in filter(os.path.isfile, sample.rglob("*")):
        project.write(path.relative_to(sample), path.read_text().replace("node:22-bookworm-slim", image))
    for isolation in ("run", "trial"):
        result = run(project, isolation)
        assert result.code == 0, result.text
