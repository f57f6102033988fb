class OpenSpans:
    too_deep: int
    unlinked: int
