from typing import final

@final
class OpenSpans:
    too_deep: int
    unlinked: int
