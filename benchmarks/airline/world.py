"""An airline's booking system, worked out from tau-bench's policy and its recorded tool results.

Like the system that was recorded, it leaves the policy to the agent, keeps seat counts as they are, does
not store a changed cabin, and quotes the first day's fares for an overnight connection.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from soundstage import BaseScenario, ToolError, shared_state

Record = dict[str, Any]

TABLES = ("flights", "reservations", "users")
NOW = "2024-05-15T15:00:00"
BAG_PRICE, INSURANCE_PRICE = 50, 30
CITIES = {
    "SFO": "San Francisco",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "ORD": "Chicago",
    "DFW": "Dallas",
    "DEN": "Denver",
    "SEA": "Seattle",
    "ATL": "Atlanta",
    "MIA": "Miami",
    "BOS": "Boston",
    "PHX": "Phoenix",
    "IAH": "Houston",
    "LAS": "Las Vegas",
    "MCO": "Orlando",
    "EWR": "Newark",
    "CLT": "Charlotte",
    "MSP": "Minneapolis",
    "DTW": "Detroit",
    "PHL": "Philadelphia",
    "LGA": "LaGuardia",
}
OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Airline(BaseScenario):
    database: ClassVar[str]
    reference: ClassVar[list[Record]] = []
    """The calls that solve the task. Any path to the database that they leave is as good."""

    def __init__(self) -> None:
        self.state = {name: shared_state(Path(self.database, f"{name}.json")) for name in TABLES}

    def get_available_tools(self) -> list[Callable[..., Any]]:
        return [
            *(self.get_user_details, self.get_reservation_details, self.list_all_airports),
            *(self.search_direct_flight, self.search_onestop_flight),
            *(self.book_reservation, self.cancel_reservation, self.send_certificate),
            *(self.update_reservation_flights, self.update_reservation_baggages),
            *(self.update_reservation_passengers, self.calculate, self.think, self.transfer_to_human_agents),
        ]

    def evaluate_success(self) -> bool:
        solved = type(self)()
        for action in self.reference:
            with suppress(ToolError):
                getattr(solved, action["name"])(**action["kwargs"])
        return bool(self.state == solved.state)

    def get_user_details(self, user_id: str) -> Record:
        """Look up a user's profile, payment methods and reservations."""
        return _find(self.state["users"], user_id, "user")

    def get_reservation_details(self, reservation_id: str) -> Record:
        """Look up a reservation."""
        return _find(self.state["reservations"], reservation_id, "reservation")

    def list_all_airports(self) -> dict[str, str]:
        """List the airports with their cities."""
        return dict(CITIES)

    def search_direct_flight(self, origin: str, destination: str, date: str) -> list[Record]:
        """Find the flights between two airports that can be booked on a date (YYYY-MM-DD)."""
        return [offer for offer in self._offers(origin, date) if offer["destination"] == destination]

    def search_onestop_flight(self, origin: str, destination: str, date: str) -> list[list[Record]]:
        """Find pairs of connecting flights that can be booked, the first leaving on a date (YYYY-MM-DD)."""
        pairs = []
        for first in self._offers(origin, date):
            arrival = first["scheduled_arrival_time_est"]
            onward = f"{date[:-2]}{int(date[-2:]) + 1:02}" if arrival.endswith("+1") else date
            pairs += [
                [first | {"date": date}, self._offer(second["flight_number"], date) | {"date": onward}]
                for second in self.search_direct_flight(first["destination"], destination, onward)
                if second["scheduled_departure_time_est"] >= arrival
            ]
        return pairs

    def book_reservation(
        self,
        user_id: str,
        origin: str,
        destination: str,
        flight_type: str,
        cabin: str,
        flights: list[Record],
        passengers: list[Record],
        payment_methods: list[Record],
        total_baggages: int,
        nonfree_baggages: int,
        insurance: str,
    ) -> Record:
        """Book flights ({flight_number, date}) and pay for them in full ({payment_id, amount})."""
        user = self.get_user_details(user_id)
        legs = [self._priced(leg, cabin, len(passengers)) for leg in flights]
        each = sum(leg["price"] for leg in legs) + (INSURANCE_PRICE if insurance == "yes" else 0)
        _pay_in_full(user, payment_methods, each * len(passengers) + BAG_PRICE * nonfree_baggages)
        reservations = self.state["reservations"]
        name = next(name for letter in "TUVWXYZ" if (name := f"HATHA{letter}") not in reservations)
        user["reservations"].append(name)
        reservations[name] = {
            "reservation_id": name,
            "user_id": user_id,
            "origin": origin,
            "destination": destination,
            "flight_type": flight_type,
            "cabin": cabin,
            "flights": legs,
            "passengers": passengers,
            "payment_history": [dict(payment) for payment in payment_methods],
            "created_at": NOW,
            "total_baggages": total_baggages,
            "nonfree_baggages": nonfree_baggages,
            "insurance": insurance,
        }
        return self.get_reservation_details(name)

    def cancel_reservation(self, reservation_id: str) -> Record:
        """Cancel a whole reservation and refund each payment."""
        reservation = self.get_reservation_details(reservation_id)
        payments = reservation["payment_history"]
        payments += [{"payment_id": paid["payment_id"], "amount": -paid["amount"]} for paid in payments]
        reservation["status"] = "cancelled"
        return reservation

    def update_reservation_flights(
        self, reservation_id: str, cabin: str, flights: list[Record], payment_id: str
    ) -> Record:
        """Replace all of a reservation's flights. One that is kept, in the same cabin, keeps its price."""
        reservation = self.get_reservation_details(reservation_id)
        old, seats = reservation["flights"], len(reservation["passengers"])
        kept = {(leg["flight_number"], leg["date"]): leg for leg in old if cabin == reservation["cabin"]}
        legs = [
            _with_fare(leg, same["price"], same)
            if (same := kept.get((_field(leg, "flight_number"), _field(leg, "date"))))
            else self._priced(leg, cabin, seats)
            for leg in flights
        ]
        difference = sum(leg["price"] for leg in legs) - sum(leg["price"] for leg in old)
        self._charge(reservation, payment_id, difference * seats)
        reservation["flights"] = legs
        return reservation

    def update_reservation_baggages(
        self, reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
    ) -> Record:
        """Set the number of checked bags, and charge for paid ones that were added."""
        reservation = self.get_reservation_details(reservation_id)
        added = max(0, nonfree_baggages - reservation["nonfree_baggages"])
        self._charge(reservation, payment_id, BAG_PRICE * added)
        reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
        return reservation

    def update_reservation_passengers(self, reservation_id: str, passengers: list[Record]) -> Record:
        """Replace the passengers ({first_name, last_name, dob}) with as many others."""
        reservation = self.get_reservation_details(reservation_id)
        if len(passengers) != len(reservation["passengers"]):
            raise ToolError("number of passengers does not match")
        reservation["passengers"] = passengers
        return reservation

    def send_certificate(self, user_id: str, amount: float) -> str:
        """Give a user a travel certificate."""
        methods = self.get_user_details(user_id)["payment_methods"]
        name = next(name for n in range(3221322, 3221422) if (name := f"certificate_{n}") not in methods)
        methods[name] = {"source": "certificate", "amount": amount, "id": name}
        return f"Certificate {name} added to user {user_id} with amount {amount:g}."

    def calculate(self, expression: str) -> str:
        """Work out an arithmetic expression."""
        try:
            return str(round(float(_value(ast.parse(expression.strip(), mode="eval").body)), 2))
        except (SyntaxError, ValueError, ArithmeticError) as error:
            raise ToolError(str(error)) from None

    def think(self, thought: str) -> str:
        """Note a thought. Nothing changes."""
        return ""

    def transfer_to_human_agents(self, summary: str) -> str:
        """Hand the conversation to a person, which ends it."""
        return "Transfer successful"

    def _offers(self, origin: str, date: str) -> Iterator[Record]:
        for flight in self.state["flights"].values():
            if flight["origin"] == origin and flight["dates"].get(date, {}).get("status") == "available":
                yield self._offer(flight["flight_number"], date)

    def _offer(self, number: str, date: str) -> Record:
        flight = self.state["flights"][number]
        return {key: flight[key] for key in flight if key != "dates"} | dict(flight["dates"].get(date, {}))

    def _priced(self, leg: Record, cabin: str, seats: int) -> Record:
        number, date = _field(leg, "flight_number"), _field(leg, "date")
        flight = _find(self.state["flights"], number, f"flight {number}")
        if date not in flight["dates"]:
            raise ToolError(f"flight {number} not found on date {date}")
        day = flight["dates"][date]
        if day["status"] != "available":
            raise ToolError(f"flight {number} not available on date {date}")
        if _field(day["available_seats"], cabin) < seats:
            raise ToolError(f"not enough seats on flight {number}")
        return _with_fare(leg, day["prices"][cabin], flight)

    def _charge(self, reservation: Record, payment_id: str, amount: float) -> None:
        """A negative amount is a refund."""
        methods = self.get_user_details(reservation["user_id"])["payment_methods"]
        method = _find(methods, payment_id, "payment method")
        if method["source"] == "certificate":
            raise ToolError("certificate cannot be used to update reservation")
        if method["source"] == "gift_card":
            if method["amount"] < amount:
                raise ToolError("gift card balance is not enough")
            method["amount"] -= amount
        if amount:
            reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})


def _pay_in_full(user: Record, payments: list[Record], price: float) -> None:
    """A gift card keeps what is left on it, and a certificate is used up."""
    methods = user["payment_methods"]
    for payment in payments:
        name, amount = _field(payment, "payment_id"), _field(payment, "amount")
        if _find(methods, name, f"payment method {name}").get("amount", amount) < amount:
            raise ToolError(f"not enough balance in payment method {name}")
    if (paid := sum(payment["amount"] for payment in payments)) != price:
        raise ToolError(f"payment amount does not add up, total price is {price}, but paid {paid}")
    for payment in payments:
        method = methods.get(payment["payment_id"], {})
        if method.get("source") == "gift_card":
            method["amount"] -= payment["amount"]
        elif method.get("source") == "certificate":
            del methods[payment["payment_id"]]


def _with_fare(leg: Record, price: float, flight: Record) -> Record:
    return leg | {"price": price, "origin": flight["origin"], "destination": flight["destination"]}


def _find(table: Record, key: str, what: str) -> Record:
    if key not in table:
        raise ToolError(f"{what} not found")
    found: Record = table[key]
    return found


def _field(record: Record, key: str) -> Any:
    if key not in record:
        raise ToolError(f"{key!r} is missing")
    return record[key]


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(left), _value(right))
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(operand))
    raise ValueError("invalid characters in expression")
