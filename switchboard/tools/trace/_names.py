"""This module shortens names, since that of a C++ kernel can have thousands of letters."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

_LONG = 60  # A name up to this long is left as it is.
_TOKEN = re.compile(r"[<>()]|[^<>()]+")
_WORD = re.compile(r"\w+")
_SIGNATURE = re.compile(r"[\w:, *&]+[<(].*[>)]( const)?", re.DOTALL)


def short_name(name: str) -> str:
    """Return a long function's name without its result, template arguments and parameters."""
    if len(name) <= _LONG or not _SIGNATURE.fullmatch(name):
        return name
    depth, outside, has_parameters = 0, [], False
    for token in _TOKEN.findall(name.replace("(anonymous namespace)::", "")):
        depth += token in "<("
        has_parameters |= token == "(" and depth == 1
        if depth == 0 and has_parameters and token != " const":
            return name
        outside += [token] if depth == 0 else []
        depth -= token in ">)" and depth > 0
    words = "".join(outside).removesuffix(" const").split()
    return words[-1] if words else name


def _differences(words: dict[str, list[str]], start: int = 0) -> dict[str, list[str]]:
    """Return for each name the first words, from that one on, that set it apart from the others."""
    found: dict[str, list[str]] = {name: [] for name in words}
    todo = [(list(words), start)]
    while todo:
        names, at = todo.pop()
        if len(names) > 1 and any(at < len(words[name]) for name in names):
            groups = defaultdict(list)
            for name in names:
                groups["".join(words[name][at : at + 1])].append(name)
            for word, group in groups.items():
                for name in group if word and len(groups) > 1 else ():
                    found[name].append(word)
                todo.append((group, at + 1))
    return found


def _cut(text: str, width: int) -> str:
    if len(text) > width:  # Namespaces say least.
        text = re.sub(r"^(\w+::)+(?=\w+(<.*)?$)", "", text) if text.count("::") > 1 else text
    return text if len(text) <= width else f"{text[: width // 2 - 3]}...{text[-(width // 2) :]}"


def short_names(names: Iterable[str], width: int) -> dict[str, str]:
    """Return a text of at most that width for each name. Different names get different texts."""
    namesakes, texts = defaultdict(list), {}
    for name in dict.fromkeys(names):
        namesakes[short_name(name) if len(name) > width else name].append(name)
    for short, group in namesakes.items():
        for name, words in _differences({each: _WORD.findall(each) for each in group}).items():
            is_whole = name == short or not words
            texts[name] = _cut(short if is_whole else f"{short}<{', '.join(words)}>", width)
    counts, seen = Counter(texts.values()), Counter[str]()
    for name, text in texts.items():
        if counts[text] > 1:
            seen[text := _cut(text, width - 5)] += 1
            texts[name] = f"{text} #{seen[text]}"
    return texts
