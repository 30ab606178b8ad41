import json

from tests.support.processes import is_gone
from tests.support.scenarios import counter, no_model, talk

UNRULY = """
import asyncio, os, signal, subprocess, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import agent

POOL = ThreadPoolExecutor(2)
STUBBORN = "from signal import *; signal(SIGTERM, SIG_IGN); print(flush=True); pause()"

def late():
    while not os.path.exists("next-started"):
        time.sleep(0.01)
    agent.ask([{"role": "user", "content": "late"}], [])

def stubborn_child():
    child = subprocess.Popen([sys.executable, "-c", STUBBORN], start_new_session=True, stdout=subprocess.PIPE)
    child.stdout.readline()
    open("children", "a").write(f"{child.pid} ")

def run(task):
    match task.message:
        case "raise": raise ValueError("no such order")
        case "exit": os._exit(7)
        case "segfault": os.kill(os.getpid(), signal.SIGSEGV)
        case "hang": stubborn_child(); time.sleep(600)
        case "flood":
            while True: print("x" * 2**20)
        case "object": return {"text": "hi"}
        case "pid": print("noise"); return str(os.getpid())
        case "pool": return str(POOL.submit(os.getpid).result())
        case "thread": threading.Thread(target=late, daemon=True).start(); return str(os.getpid())
        case "busy-pool": POOL.submit(time.sleep, 600); return str(os.getpid())
        case "child": stubborn_child(); return str(os.getpid())
        case "task": return leave_task()
        case "sync-task":
            asyncio.set_event_loop(loop := asyncio.new_event_loop())
            return loop.run_until_complete(leave_task())
        case "consumer": return leave_task(asyncio.Queue().get())
        case "next": open("next-started", "w").close(); time.sleep(0.1)
    return agent.run(task)

async def leave_task(work=None):
    global KEPT
    KEPT = asyncio.create_task(work or asyncio.sleep(600))
    return str(os.getpid())
"""


def replies(result):
    return {
        trial["scenario"]: [event["text"] for event in trial["transcript"] if event["kind"] == "reply"][-1]
        for trial in result.trials
    }


def test_a_crash_a_hang_or_a_flood_costs_one_trial(project):
    project.write("unruly.py", UNRULY)
    project.configure(agent={"entry": "unruly:run"})
    for number, fault in enumerate(["raise", "exit", "segfault", "flood", "object"]):
        project.scenario(f"{number}-{fault}", talk(fault))
        project.scenario(f"{number}-then", talk())
    project.scenario("5-hang", talk("hang", agent={"timeout": 2}))
    project.scenario("5-then", talk())

    result = project.cli("run", "--jobs", 1, expect=1)

    stops = {
        trial["scenario"][2:]: trial["stop_reason"] for trial in result.trials if trial["status"] == "failed"
    }
    assert stops == {
        "raise": "crash",
        "exit": "crash",
        "segfault": "crash",
        "flood": "output",
        "object": "crash",
        "hang": "timeout",
    }
    assert [status for name, status in result.statuses.items() if "then" in name] == ["passed"] * 6
    assert "ValueError: no such order" in result.trial("0-raise")["reason"]
    assert "unruly.py" in result.trial("0-raise")["output"]
    assert "code 7" in result.trial("1-exit")["reason"]
    assert all(map(is_gone, (project.root / "children").read_text().split()))


def test_a_worker_stays_warm_unless_work_outlives_the_trial(project):
    project.write("unruly.py", UNRULY)
    project.configure(agent={"entry": "unruly:run"})
    order = ["pid", "pool", "consumer", "thread", "busy-pool", "child", "task", "sync-task", "pid"]
    for number, message in enumerate(order):
        project.scenario(str(number), no_model(message, {"matches": "^[0-9]+$"}))
    project.scenario("3-next", talk("next"))

    result = project.cli("run", "--jobs", 1, expect=0)

    pids = [replies(result)[str(number)] for number in range(len(order))]
    assert len(set(pids[:4])) == 1
    assert len(set(pids[3:])) == 6
    assert [bool(result.trial(str(number))["warnings"]) for number in range(4)] == [False] * 3 + [True]
    assert "asyncio task `sleep` outlived" in result.trial("7")["warnings"][0]
    assert result.trial("3-next")["model_calls"] == 1
    assert is_gone((project.root / "children").read_text())


def test_the_task_holds_the_conversation_the_tools_and_a_fresh_workspace(project):
    project.write(
        "probe.py",
        """
        import inspect, json

        async def run(task):
            (add,) = task.tools
            found = sorted(path.name for path in task.workspace.iterdir())
            (task.workspace / task.message).touch()
            return json.dumps({
                "history": [each["role"] for each in task.history],
                "session": task.session_id,
                "files": found,
                "tool": [add.__name__, add.__doc__, str(inspect.signature(add)), sorted(add.schema)],
                "results": [add(1), add(amount="many")],
            })
        """,
    )
    project.configure(agent={"entry": "probe:run"})
    for name in "ab":
        project.scenario(name, counter(user=["one", "two"], script=[], flow={"model_calls": 0}))

    a, b = map(json.loads, replies(project.cli("run", "--jobs", 1, expect=0)).values())

    assert (b["history"], b["files"]) == (["user", "assistant"], ["one"])
    assert a["session"] != b["session"]
    assert b["tool"] == ["add", "Add to the total.", "(amount: float)", ["description", "name", "parameters"]]
    assert b["results"][0] == {"total": 2}
    assert "amount" in b["results"][1]["error"]


def test_a_broken_import_fails_even_where_an_exit_code_is_expected(project):
    project.write("agent.py", "import a_missing_package\n")
    for number in range(6):
        project.scenario(str(number), no_model("hi", "x") | {"expect": {"exit_code": 1}})
    project.scenario("0", talk())

    result = project.cli("run", expect=1)

    assert set(result.statuses.values()) == {"failed"}
    assert all("a_missing_package" in trial["reason"] for trial in result.trials)
    assert "agent.python" in result.text


def test_patch_reaches_every_name_for_a_function_and_is_undone(project):
    project.write(
        "shop.py",
        """
        import functools

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper

        class Tool:
            def __init__(self, function):
                self.invoke = lambda arguments: function(**arguments)

        def closure(secret):
            def add(amount, note="n/a"):
                return secret
            return add

        plain = closure("real")

        @logged
        def decorated(amount): return "real"

        @Tool
        def wrapped(amount): return "real"

        async def awaited(amount): return "real"

        class Client:
            def add(self, amount): return "real"
        """,
    )
    project.write(
        "caller.py",
        """
        import inspect
        from shop import Client, awaited, decorated, plain, wrapped

        CALLS = {
            "plain": lambda: plain(2),
            "decorated": lambda: decorated(amount=2),
            "wrapped": lambda: wrapped.invoke({"amount": 2}),
            "awaited": lambda: awaited(2),
            "Client.add": lambda: Client().add(2),
        }

        async def run(task):
            result = CALLS[task.message]()
            assert str(inspect.signature(plain)) == "(amount, note='n/a')"
            return str(await result if inspect.isawaitable(result) else result)
        """,
    )
    project.configure(agent={"entry": "caller:run"})
    for name in ["plain", "decorated", "wrapped", "awaited", "Client.add"]:
        agent = {"patch": {"add": f"shop:{name}"}}
        project.scenario(name, counter(user=name, script=[], flow={"model_calls": 0}, agent=agent))
    project.scenario("zero", no_model("plain", "real"))

    assert len(project.cli("run", "--jobs", 1, expect=0).trials) == 6
