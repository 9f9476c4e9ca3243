"""Jobs that misbehave on request. Workers import them by this module's name."""

import os
import re
import signal
import time


def square(item):
    if item == "raise":
        raise ValueError("two\nlines")
    if item == "hang":
        re.match(r"(a*)*b", "a" * 99)  # never releases the GIL
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "kill worker":
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
    if item == "print":
        os.write(1, b"chatter\n")
        return 0
    return item * item
