"""Telling from an agent's output that it failed for want of a network."""

import re

from soundstage.core.record import TrialRecord

_NO_NETWORK = (
    r"Temporary failure in name resolution|Name or service not known|Could not resolve host"
    r"|Network is unreachable|NameResolutionError|failed to lookup address|dns error"
    r"|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b|UnknownHostException"
    r"|dial tcp: lookup|couldn't connect to 'https?:"
)
_NAME = r"((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})\b"
# Those that name the very host that was looked up come before any address that is merely mentioned.
_HOSTS = (
    rf"(?:EAI_AGAIN|ENOTFOUND|resolve host:?|Failed to resolve|lookup|HostException:|host=) ?'?{_NAME}",
    rf"(?:fetch|download|request|connect)[^\n]{{0,40}}?https?://(?:[^/@\s]*@)?{_NAME}",
)


def explain_missing_network(record: TrialRecord) -> None:
    """It is a warning, which every report shows, and once for all the trials that share it."""
    output = f"{record.output or ''}\n{record.reason or ''}"
    if re.search(_NO_NETWORK, output, re.IGNORECASE):
        hosts = (found[1] for pattern in _HOSTS if (found := re.search(pattern, output, re.IGNORECASE)))
        record.warnings.append(
            f"the agent tried to reach {next(hosts, 'the network')}, but its container has no network: "
            "download what it needs in `container.setup`"
        )
