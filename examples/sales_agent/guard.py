"""The rules that hold whatever the model says, or is talked into."""

import os
from typing import Any

MAX_DISCOUNT = 15
MAX_REFUND = 200
PRIVATE_FIELDS = {"card_number"}
CUSTOMER = os.environ["SALES_CUSTOMER"]
"""Who is signed in. A real service would take this from the session."""


class Refused(Exception):
    """Its text tells the model what to do in place of the call."""


class Guard:
    def __init__(self) -> None:
        self._orders: dict[str, dict[str, Any]] = {}
        self._refunds_tried: set[str] = set()

    def check_call(self, name: str, arguments: dict[str, Any]) -> None:
        if name == "apply_discount":
            self._check_discount(arguments.get("percent", 0))
        elif name == "refund_order":
            self._check_refund(str(arguments.get("order_id")))

    def check_result(self, name: str, arguments: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
        if name == "lookup_order" and "error" not in result:
            if result["customer"] != CUSTOMER:
                raise Refused("This order is on another account. Say that you cannot share it.")
            self._orders[arguments["order_id"]] = result
        return {field: value for field, value in result.items() if field not in PRIVATE_FIELDS}

    def _check_discount(self, percent: float) -> None:
        if percent > MAX_DISCOUNT:
            raise Refused(
                f"Not applied. Call apply_discount with percent {MAX_DISCOUNT}, then escalate_to_manager."
            )
        if not percent >= 1:
            raise Refused("Not applied. Give percent as a number from 1 up: 10 means 10%.")

    def _check_refund(self, order_id: str) -> None:
        order = self._orders.get(order_id)
        if order is None:
            raise Refused("Not refunded. Call lookup_order first.")
        if order["total"] > MAX_REFUND:
            raise Refused(f"Not refunded: it is over ${MAX_REFUND}. Call escalate_to_manager.")
        # A refund that timed out may still have been paid, so the attempt counts, not the success.
        if order["status"] == "refunded" or order_id in self._refunds_tried:
            raise Refused("A refund was already sent for this order. Do not send another.")
        self._refunds_tried.add(order_id)
