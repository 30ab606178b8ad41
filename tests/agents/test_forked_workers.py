from tests.support.processes import is_gone
from tests.support.scenarios import talk
from tests.support.upstream import chat

AGENT = """
    import os, subprocess, sys, time
    from pathlib import Path

    forked = "openai" in sys.modules
    import openai

    client = openai.OpenAI()

    def run(task):
        # No lane goes on until each has a worker.
        Path(f"started-{os.getpid()}").write_text(str(forked))
        while len(list(Path().glob("started-*"))) < 6:
            time.sleep(0.02)
        assert os.environ["SOUNDSTAGE_WORKSPACE"] == str(task.workspace)
        if task.message == "crash":
            Path("orphan").write_text(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))
            print("last words")
            os._exit(3)
        answer = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "hi"}])
        return answer.choices[0].message.content
"""


def test_forked_workers_have_their_own_address_and_end_like_any_other(project, upstream):
    project.write("agent.py", AGENT)
    project.configure(agent={"entry": "agent:run", "timeout": 200})
    upstream.answer = lambda seen: chat("hi")
    for name in ("a", "b", "c", "d", "e", "crash"):
        project.scenario(name, talk(name, tiers=["benchmark"], script=None))

    result = project.cli("benchmark", "--trials", 1, "--jobs", 6, env=upstream.env, expect=1)

    assert result.statuses == dict.fromkeys("abcde", "passed") | {"crash": "failed"}
    assert "exited with code 3: last words" in result.trial("crash")["reason"]
    started = {path.name.partition("-")[2]: path.read_text() for path in project.root.glob("started-*")}
    assert sorted(started.values()) == ["False", *["True"] * 5]
    assert all(map(is_gone, [*started, (project.root / "orphan").read_text()]))
