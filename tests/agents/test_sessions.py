"""A warm agent that keeps each conversation under its session, as a checkpointer does."""

from tests.support.scenarios import talk
from tests.support.upstream import chat

REMEMBERS = """
import agent

conversations = {}

def run(task):
    past = conversations.setdefault(task.session_id, [])
    reply = agent.converse(past, f"{task.message} in {task.session_id}", [], None)
    past.append({"role": "assistant", "content": reply})
    return reply
"""


def test_a_trial_that_is_played_again_starts_a_new_conversation(project, upstream):
    project.write("remembers.py", REMEMBERS)
    project.configure(agent={"entry": "remembers:run"})
    project.scenario("greets", talk(tiers=["replay"]))
    answers = iter([chat("not that"), chat("hi")])
    upstream.answer = lambda seen: next(answers)

    project.cli("record", "--attempts", 2, env=upstream.env, expect=0)

    first, second = (seen.json["messages"] for seen in upstream.seen)
    assert first == second
    project.cli("run", expect=0)
