"""The agent alone. Usage: python bare.py SCENARIOS [THREADS]"""

import sys
from concurrent.futures import ThreadPoolExecutor

from discount import message, play

messages = map(message, range(int(sys.argv[1])))
if len(sys.argv) > 2:
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        sys.exit(not all(pool.map(play, messages)))
sys.exit(not all(map(play, messages)))
