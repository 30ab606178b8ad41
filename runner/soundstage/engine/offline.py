"""Telling from an agent's output that it failed for want of a network."""

import re

_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Could not resolve host"
    r"|Network is unreachable|NameResolutionError|failed to lookup address|dns error"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|UnknownHostException|dial tcp: lookup|couldn't connect to 'https?:",
    re.IGNORECASE,
)
_NAME = r"((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})\b"
# Those that name the very host that was looked up come before any address that is merely mentioned.
_HOSTS = (
    rf"(?:EAI_AGAIN|ENOTFOUND|resolve host:?|Failed to resolve|lookup|UnknownHostException:|host=) ?'?{_NAME}",
    rf"(?:fetch|download|request|connect)[^\n]{{0,40}}?https?://(?:[^/@\s]*@)?{_NAME}",
)


def network_advice(output: str) -> str | None:
    if not _NO_NETWORK.search(output):
        return None
    host = next(
        (found[1] for pattern in _HOSTS if (found := re.search(pattern, output, re.IGNORECASE))), None
    )
    return (
        f"the agent tried to reach {host or 'the network'}, but its container has no network. "
        "Download what it needs at build time, in `container.setup`."
    )
