"""The warm process behind an `entry` agent.

It runs in the agent's own interpreter (Python 3.9 or later), where Soundstage is not installed. So it uses
only the standard library and relative imports, and is loaded under a name of its own.
"""
