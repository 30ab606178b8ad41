"""`agent.patch` on the frameworks' own tool objects, sync and async, driven by the frameworks themselves."""

import pytest

from tests.support.scenarios import counter

# In each, `shop.py` defines the tools and `seller.py` imports them by name before any patch is applied.
LANGCHAIN = (
    '''
    from langchain.tools import ToolRuntime, tool
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool, StructuredTool
    from pydantic import BaseModel

    @tool
    def plain(amount: int, config: RunnableConfig) -> str:
        """Add."""
        return "real"

    @tool("awaited", parse_docstring=False)
    async def under_another_name(amount: int, runtime: ToolRuntime) -> str:
        """Add."""
        return "real"

    awaited = under_another_name

    class Amount(BaseModel):
        amount: int

    built = StructuredTool.from_function(lambda amount: "real", None, "built", "Add.", args_schema=Amount)

    class Add(BaseTool):
        name: str = "subclassed"
        description: str = "Add."

        def _run(self, amount: int, run_manager=None) -> str:
            return "real"

    subclassed = Add()

    @tool(response_format="content_and_artifact")
    def with_artifact(amount: int):
        """Add."""
        return "real", None
    ''',
    """
    from langchain.agents import create_agent
    from shop import awaited, built, plain, subclassed, with_artifact

    agent = create_agent("openai:gpt-5-mini", [awaited, built, plain, subclassed, with_artifact])

    async def run(task):
        return (await agent.ainvoke({"messages": task.message}))["messages"][-1].text
    """,
    ["plain", "awaited", "built", "subclassed", "with_artifact"],
)
OPENAI_AGENTS = (
    """
    from agents import RunContextWrapper, function_tool

    @function_tool
    def plain(amount: int) -> str:
        return "real"

    @function_tool(name_override="awaited", is_enabled=lambda context, agent: True)
    async def under_another_name(context: RunContextWrapper[None], amount: int) -> str:
        return "real"

    awaited = under_another_name

    def complain(context, error):
        return "it broke"

    def add(amount: int) -> str:
        return "real"

    built = function_tool(add, name_override="built", failure_error_function=complain)
    """,
    """
    from agents import Agent, Runner
    from shop import awaited, built, plain

    agent = Agent(name="Seller", tools=[awaited, built, plain])

    def run(task):
        return Runner.run_sync(agent, task.message).final_output
    """,
    ["plain", "awaited", "built"],
)
PYDANTIC_AI = (
    """
    from pydantic import BaseModel
    from pydantic_ai import Agent, RunContext, Tool

    def add(amount: int) -> str:
        return "real"

    async def prepare(context, definition):
        return definition

    built = Tool(add, name="built", prepare=prepare)
    agent = Agent("openai:gpt-5-mini", tools=[built])

    @agent.tool_plain
    def plain(amount: int) -> str:
        return "real"

    @agent.tool
    async def awaited(context: RunContext, amount: int) -> str:
        return "real"

    class Amount(BaseModel):
        amount: int

    @agent.tool_plain
    def modelled(order: Amount) -> str:
        return "real"
    """,
    """
    from shop import agent

    def run(task):
        return agent.run_sync(task.message).output
    """,
    ["plain", "awaited", "built", "modelled"],
)


@pytest.mark.parametrize(
    ("shop", "seller", "names"),
    [LANGCHAIN, OPENAI_AGENTS, PYDANTIC_AI],
    ids=["langchain", "openai-agents", "pydantic-ai"],
)
def test_each_tool_reaches_the_world_of_its_own_trial(project, shop, seller, names):
    project.write("shop.py", shop)
    project.write("seller.py", seller)
    patch = {name: f"shop:{name}" for name in names}
    project.configure(agent={"entry": "seller:run", "patch": patch})
    add = counter()["tools"]["add"]
    for name in names:
        script = [{"call": {name: {"amount": 2}}}, {"say": "done"}]
        project.scenario(
            name, counter(tools={name: add}, script=script, flow={"sent": {"contains": "total"}})
        )
    script = [{"call": {"plain": {"amount": 2}}}, {"say": "done"}]
    project.scenario("with-no-such-tool", counter(script=script, expect={"state": {"total": 0}}))

    result = project.cli("run", "--jobs", 1, expect=0)

    for trial in result.trials:
        (call,) = [call for event in trial["transcript"] for call in event.get("calls", ())]
        assert "real" not in call["result"] and not trial["warnings"]
    for name in names:
        executed = [event for event in result.trial(name)["transcript"] if event["kind"] == "tool"]
        assert [event["arguments"] for event in executed] == [{"amount": 2}]
