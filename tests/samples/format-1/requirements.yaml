orders: An order at the café is booked as it was asked for.
limit: No more than five of an item go in one order.
