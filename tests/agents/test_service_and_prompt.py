from tests.support.processes import is_gone
from tests.support.scenarios import counter, talk

SERVICE = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
import agent

TOOLS = os.environ["SOUNDSTAGE_TOOLS_URL"]

def answer(messages):
    call = lambda name, arguments: agent.fetch(f"{TOOLS}/{name}", arguments)
    return agent.converse(messages[:-1], messages[-1]["content"], agent.fetch(TOOLS), call)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, "ok")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "die" in json.dumps(body):
            os._exit(3)
        if "break" in json.dumps(body):
            self.reply(500, "the database is down")
        elif self.path == "/chat":
            self.reply(200, json.dumps({"choices": [{"message": {"content": answer(body["messages"])}}]}))
        elif self.path == "/ui":
            text = answer([{"role": m["role"], "content": m["parts"][0]["text"]} for m in body["messages"]])
            events = [*({"type": "text-delta", "delta": letter} for letter in text), {"type": "finish"}]
            self.reply(200, "".join(f"data: {json.dumps(event)}\\n\\n" for event in events))
        else:
            assert self.headers["x-session"] == body["session"]
            self.reply(200, json.dumps({"data": {"answer": answer([*body["past"], {"content": body["q"]}])}}))

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

open("pids", "a").write(f"{os.getpid()} ")
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_a_service_is_started_spoken_to_and_stopped(project):
    project.write("service.py", SERVICE)
    base = "http://127.0.0.1:{{ port }}"
    project.configure(
        agent={"url": f"{base}/chat", "start": "python service.py {{ port }}", "ready": "/health"}
    )
    project.scenario("1-tools", counter())
    project.scenario("2-warm", talk())
    project.scenario("3-break", talk("break"))
    project.scenario("4-die", talk("die"))
    project.scenario("5-ui", talk(agent={"url": f"{base}/ui", "protocol": "ai-sdk"}))
    own = {
        "url": f"{base}/own",
        "headers": {"x-session": "{{ session_id }}"},
        "request": {"q": "{{ message }}", "past": "{{ history }}", "session": "{{ session_id }}"},
        "reply": {"json": "data.answer"},
    }
    project.scenario("6-own", talk('say "hi"', agent=own))
    project.scenario("7-never-ready", talk(agent={"start": "sh -c 'echo port taken; exit 2'"}))

    result = project.cli("run", "--jobs", 1, expect=1)

    assert [name for name, status in result.statuses.items() if status != "passed"] == [
        "3-break",
        "4-die",
        "7-never-ready",
    ]
    assert "the database is down" in result.trial("3-break")["reason"]
    assert "code 3" in result.trial("4-die")["reason"]
    assert "port taken" in result.trial("7-never-ready")["reason"]
    pids = (project.root / "pids").read_text().split()
    assert len(pids) == 3
    assert all(map(is_gone, pids))


def test_a_prompt_and_a_model_make_an_agent_on_every_provider(project):
    project.write("prompt.md", "You keep a running total.\n")
    project.configure(agent={"prompt": "prompt.md", "model": "openai/small"})
    for provider in ("openai", "anthropic", "gemini"):
        scenario = counter(agent={"model": f"{provider}/small"}, flow={"sent": {"contains": "running total"}})
        scenario["script"].insert(0, {"error": 503})
        project.scenario(provider, scenario)
    endless = [{"call": {"add": {"amount": 0}}, "repeat": 50}]
    project.scenario("endless", counter(script=endless, limits={"model_calls": 4}))

    result = project.cli("run", expect=1)

    assert result.statuses == dict.fromkeys(("openai", "anthropic", "gemini"), "passed") | {
        "endless": "failed"
    }
    assert result.trial("endless")["stop_reason"] == "limits.model_calls"
