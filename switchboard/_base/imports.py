"""In a forked child, this module repairs the imports of ours that another thread had begun.

Much of the package is imported when it is first needed, on whichever thread that is. A child
inherits such an import half done and locked, and would wait for it for good. Making `fork` wait
instead could deadlock, so the child forgets the import, and makes it afresh.
"""

import os
import sys
from _thread import get_ident


def _after_fork_in_child() -> None:
    references = sys.modules["_frozen_importlib"]._module_locks
    locks = filter(None, [reference() for reference in references.values()])
    owners = {lock.name: lock.owner for lock in locks if lock.owner not in (None, get_ident())}
    ours = {owner for name, owner in owners.items() if name.startswith("switchboard.")}
    for name in [name for name, owner in owners.items() if owner in ours]:
        del references[name]
        for loaded in [each for each in sys.modules if f"{each}.".startswith(f"{name}.")]:
            del sys.modules[loaded]


os.register_at_fork(after_in_child=_after_fork_in_child)
