"""Small scenarios for tests whose subject is not the scenario."""


def talk(user="hello", reply="hi", **keys):
    """The model says `reply`, and the agent must pass it on."""
    return {"user": user, "script": [{"say": reply}], "expect": {"reply": reply}, **keys}


def no_model(user, reply, **keys):
    """For an agent that answers by itself."""
    return {"user": user, "script": [], "flow": {"model_calls": 0}, "expect": {"reply": reply}, **keys}


def counter(**keys):
    """The model adds 2 to a total through a tool."""
    return {
        "user": "add two",
        "state": {"total": 0},
        "tools": {
            "add": {
                "description": "Add to the total.",
                "parameters": {"amount": "number"},
                "set": {"total": "{{ state.total + args.amount }}"},
                "returns": {"total": "{{ state.total }}"},
            }
        },
        "script": [{"call": {"add": {"amount": 2}}}, {"say": "done"}],
        "expect": {"state": {"total": 2}},
        **keys,
    }
