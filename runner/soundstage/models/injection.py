"""Every kind of fault, as something that happens to one good answer."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from soundstage.core.conversation import Answer
from soundstage.core.http import Response
from soundstage.models.faults import FAULTS, Fault, send_answer, send_error
from soundstage.models.source import ModelCall
from soundstage.scenario.spec.script import IN_ARGUMENTS

DELAY_SECONDS = 1.0

_Respond = Callable[[ModelCall, Answer], Awaitable[Response]]


async def _error(status: int, call: ModelCall, good: Answer) -> Response:
    return send_error(call, status)


async def _delay(call: ModelCall, good: Answer) -> Response:
    await asyncio.sleep(DELAY_SECONDS)
    return send_answer(call, good)


async def _with_nothing_said(respond: _Respond, call: ModelCall, good: Answer) -> Response:
    return await respond(call, replace(good, text="", calls=(), finish="stop"))


def _silent(fault: Fault) -> Fault:
    return Fault(fault.summary, partial(_with_nothing_said, fault.respond))


INJECTIONS: dict[str, Fault] = {
    "rate_limit": Fault("the provider answered 429", partial(_error, 429)),
    "server_error": Fault("the provider answered 500", partial(_error, 500)),
    "overloaded": Fault("the provider answered 529", partial(_error, 529)),
    "bad_request": Fault("the provider answered 400", partial(_error, 400)),
    "delay": Fault("", _delay),
    **{kind: _silent(fault) if kind in ("empty", "refusal") else fault for kind, fault in FAULTS.items()},
}


def applies(fault: str, good: Answer) -> bool:
    return fault not in IN_ARGUMENTS or any(call.arguments for call in good.calls)
