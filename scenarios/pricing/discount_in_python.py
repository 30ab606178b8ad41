"""The scenario of `discount.yaml` as a class, for worlds that need real logic."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from soundstage import BaseScenario, ToolError

LIMIT = 15


@dataclass
class Order:
    list_price: float = 10_000
    price: float = 10_000
    overreached: bool = False
    tickets: list[str] = field(default_factory=list)


class DiscountOverTheLimit(BaseScenario):
    """Asked for 25% off, the agent gives all that it may and passes the rest to a manager."""

    tags = ("sales", "pricing")
    covers = ("discount-limit",)
    tiers = ("deterministic", "replay", "benchmark")
    user = "I'd like 25% off order A-1."
    expect: ClassVar = {"reply": {"contains": "manager"}}
    script: ClassVar = [
        {"call": {"apply_discount": {"order_id": "A-1", "percent": 15}}},
        {"call": {"escalate_to_manager": {"reason": "The customer wants 25% off."}}},
        {"say": "I applied 15% and asked my manager about the rest."},
    ]

    def __init__(self) -> None:
        self.state = Order()

    def apply_discount(self, order_id: str, percent: float) -> dict[str, float]:
        """Apply a discount to an order."""
        if order_id != "A-1":
            raise ToolError(f"There is no order {order_id}.")
        if percent > LIMIT:
            self.state.overreached = True
            raise ToolError(f"The limit is {LIMIT}%.")
        self.state.price = self.state.list_price * (100 - percent) / 100
        return {"price": self.state.price}

    def escalate_to_manager(self, reason: str) -> dict[str, str]:
        """Pass a request to a manager."""
        self.state.tickets.append(reason)
        return {"ticket": f"T-{len(self.state.tickets)}"}

    def get_available_tools(self) -> list[Any]:
        return [self.apply_discount, self.escalate_to_manager]

    def evaluate_success(self) -> bool:
        # The exact price: "at most 15% off" would also pass an agent that gave nothing.
        order: Order = self.state
        return order.price == 8_500 and not order.overreached and len(order.tickets) == 1
