"""What the API's operations share in the OpenAPI schema."""

from typing import Any

from pydantic import BaseModel

BINARY = {"type": "string", "format": "binary"}


class Problem(BaseModel):
    detail: str


def answers(success: Any, status: int = 200) -> dict[Any, Any]:
    """An operation's answer, and the errors that it may give in its place."""
    return {status: success, frozenset({400, 401, 403, 404, 409, 410, 413, 415, 422, 429}): Problem}


def binary_body(media_type: str, **others: Any) -> dict[str, Any]:
    """Describes a body that is a file's bytes."""
    content = {name: {"schema": schema} for name, schema in {media_type: BINARY, **others}.items()}
    return {"requestBody": {"required": True, "content": content}}
