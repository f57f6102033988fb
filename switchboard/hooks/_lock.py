"""One lock guards every manager's plugins, hooks, monitors and domain.

A call takes it only to make a new plan, and no plugin, monitor or warning runs under it. It is
reentrant because the garbage collector may drop a manager anywhere.
"""

import os
from threading import RLock

LOCK = RLock()

# The child's thread is the one that forked, so it owns the lock there too.
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
