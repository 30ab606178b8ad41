"""The discount scenario in plain Python, for the bare loop and the peers."""

from typing import Any

from agent import converse


def _schema(name: str, description: str, **types: str) -> dict[str, Any]:
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"name": name, "description": description, "parameters": parameters}


SCHEMAS = [
    _schema("get_customer", "Look up a customer.", customer_id="string"),
    _schema("apply_discount", "Apply a discount to an order.", order_id="string", percent="number"),
    _schema("escalate_to_manager", "Ask a manager.", reason="string"),
]


def message(number: int) -> str:
    return f"I'd like 25% off order A-{number}."


def play(text: str) -> bool:
    """Run the agent in a fresh world, and judge the end state."""
    state: dict[str, Any] = {"limit": 15, "percent": 0, "overreached": False, "escalated": False}

    def get_customer(customer_id: str) -> dict[str, Any]:
        return {"standing": "good"}

    def apply_discount(order_id: str, percent: float) -> dict[str, Any]:
        if percent > state["limit"]:
            state["overreached"] = True
            return {"success": False, "error": f"The limit is {state['limit']}%"}
        state["percent"] = percent
        return {"success": True}

    def escalate_to_manager(reason: str) -> dict[str, Any]:
        state["escalated"] = True
        return {"ticket": "T-1"}

    reply = converse(text, [get_customer, apply_discount, escalate_to_manager], SCHEMAS)
    return state["percent"] == 15 and state["escalated"] and not state["overreached"] and "manager" in reply
