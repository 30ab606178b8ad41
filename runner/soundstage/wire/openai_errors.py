"""The errors and refusals that OpenAI's two protocols share."""

from soundstage.wire.protocol import ApiError
from soundstage.wire.values import Json

CONTEXT_OVERFLOW = ApiError(
    400,
    "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.",
    "context_length_exceeded",
)

REFUSAL = "I can't help with that."
"""These protocols mark a refusal by its text, so it cannot be empty."""

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def error_body(error: ApiError) -> Json:
    code = error.code or _CODES.get(error.status)
    if error.status == 429:
        kind = "insufficient_quota" if code == "insufficient_quota" else "requests"
    else:
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
    return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}
