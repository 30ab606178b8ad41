"""The world's tools over plain HTTP: a listing, a call by name, and each tool's own route."""

from typing import Any
from urllib.parse import unquote

from soundstage.core.codec import encode
from soundstage.core.http import Request, Response, json_response
from soundstage.tools.routes import find_route, path_values, route_arguments
from soundstage.tools.simulated import SimulatedTools, answer_of

_BODILESS = (204, 205, 304)


class HttpTools:
    def __init__(self, tools: SimulatedTools) -> None:
        self._tools = tools

    async def handle(self, request: Request) -> Response:
        self._tools.evidence.world_seen = True
        world, name = self._tools.world, unquote(request.path.strip("/"))
        if request.method == "GET" and not name:
            return json_response([tool.as_json() for tool in world.tools])
        by_name = request.method == "POST" and any(tool.name == name for tool in world.tools)
        found = find_route(world.routes, request)
        if found and (not by_name or found[0].tool == name):
            route, values = found
            schema = next(tool.parameters for tool in world.tools if tool.name == route.tool)
            outcome = await self._tools.execute(route.tool, route_arguments(request, values, schema))
            return _response(answer_of(outcome.use), outcome.status)
        if by_name or (request.method == "POST" and name and "/" not in name):
            return _response(await self._tools.call(name, _json_arguments(request)), 200)
        return self._refuse(request)

    async def close(self) -> None:
        """There is nothing to end."""

    def _refuse(self, request: Request) -> Response:
        message = f"no simulated tool has the route {request.method} {request.path[:200] or '/'}"
        warnings = self._tools.evidence.warnings
        if message not in warnings and len(warnings) < 100:
            warnings.append(message)
        routes = self._tools.world.routes
        allowed = sorted({each.method for each in routes if path_values(each.path, request.path) is not None})
        if allowed:
            return json_response({"error": message}, 405, {"allow": ", ".join(allowed)})
        return json_response({"error": message}, 404)


def _json_arguments(request: Request) -> Any:
    """A body that is not JSON goes to the tool as text, so that the refused attempt is in the transcript."""
    if request.body.strip() in (b"", b"null"):
        return {}
    return request.body.decode(errors="replace") if request.json is None else request.json


def _response(value: Any, status: int) -> Response:
    if status in _BODILESS:
        return Response(status)
    return Response(status, {"content-type": "application/json"}, encode(value))
