state: {ordered: 0, limit: 5, menu: {$file: menu.json}}
tools:
  order:
    description: Book an order.
    parameters: {item: string, count: integer}
    cases:
      - when: args.count > state.limit
        raises: "At most {{ state.limit }} at a time."
      - set: {ordered: "{{ args.count }}"}
        returns: {total: "{{ args.count * state.menu[args.item] }}"}
