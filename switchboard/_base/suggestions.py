"""This module suggests what the user may have meant."""


def with_suggestions(message: str, wanted: str, names: list[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(wanted, names, n=3, cutoff=0.5)
    if near:
        return f"{message}; did you mean {' or '.join(map(repr, near))}?"
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return f"{message}; there are: {', '.join(names[:8])}{more}" if names else message
