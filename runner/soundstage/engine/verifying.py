"""Asking the live MCP servers and HTTP services again what one fixture recorded."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from soundstage.core.errors import ScenarioError, SoundstageError
from soundstage.recording.folder import server_file, service_file
from soundstage.recording.scrubber import Scrubber
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.workspace import fill_workspace
from soundstage.system.redaction import Redactor
from soundstage.tools.http_verify import Verified, verify_service
from soundstage.tools.mcp.verify import verify_server


async def verify_fixture(
    scenario: Scenario, folder: Path, redactor: Redactor, environ: Mapping[str, str]
) -> dict[str, Verified | str]:
    """What each server and service with a recording says now, or why it could not be asked."""
    sources = [
        *(("mcp", name) for name in scenario.spec.mcp if (folder / server_file(name)).exists()),
        *(("http", name) for name in scenario.services if (folder / service_file(name)).exists()),
    ]
    outcomes: dict[str, Verified | str] = {}
    for kind, name in sources:
        with tempfile.TemporaryDirectory(prefix="soundstage-", ignore_cleanup_errors=True) as temporary:
            workspace = Path(temporary).resolve()
            scrubber = Scrubber(redactor, {"workspace": str(workspace), "root": str(scenario.root)})
            try:
                fill_workspace(scenario, workspace)
                outcomes[f"{kind}:{name}"] = await _verify(kind, name, scenario, folder, scrubber, environ)
            except (SoundstageError, ScenarioError) as error:
                outcomes[f"{kind}:{name}"] = redactor.text(str(error))
    return outcomes


async def _verify(
    kind: str, name: str, scenario: Scenario, folder: Path, scrubber: Scrubber, environ: Mapping[str, str]
) -> Verified:
    rules = scenario.replay
    if kind == "http":
        service = scenario.services[name]
        return await verify_service(
            name, service, folder=folder, rules=rules, scrubber=scrubber, environ=environ
        )
    server, root = scenario.spec.mcp[name], scenario.root
    drift = await verify_server(
        name, server, folder=folder, root=root, rules=rules, scrubber=scrubber, environ=environ
    )
    return Verified(checked=True, drift=drift)
