"""Names, globs and the `--events` syntax, on arbitrary text."""

from fnmatch import fnmatchcase

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.capped import run_capped

from switchboard import Switchboard, SwitchboardError, UnknownNameError
from switchboard.tools.trace._record.settings import split_selector

NAMES = st.sampled_from(["ab.*?[]\\", "abé"]).flatmap(
    lambda letters: st.lists(st.text(letters, min_size=1, max_size=3), min_size=1, unique=True)
)
PIECES = ["a", "b", ".", "\\", "*", "[ab]", "[!a]", "[a-b]", "[*]", "?", "é"]
GLOBS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
NOISE = st.text("ab*?[]!^-:=.,\\%sné\0\n\udc80", max_size=12) | st.text(max_size=300)
TERMS = NOISE | st.integers() | st.floats() | st.none() | st.binary(max_size=3)


def active(domain):
    return {callback.name for callback in domain if callback.active}


@settings(max_examples=250)
@given(NAMES, GLOBS)
def test_a_glob_chooses_what_fnmatch_does_whenever_the_callback_is_added(names, glob):
    assume("".join(names).isascii() or not {*"?["} & {*glob})  # these are for ASCII
    expected = {name for name in names if fnmatchcase(name, glob)}
    board = Switchboard()
    early, late = board.add_domain("early", names), board.add_domain("late")
    try:
        board.register(early, glob, id)
    except UnknownNameError:
        assert not expected
    assert active(early) == ({glob} if glob in names else expected)

    board.register(late, glob, id, pending=True)
    for name in names:
        late.add(name)
    assert active(late) == expected | {glob} & {*names}


@settings(max_examples=250)
@given(NAMES, TERMS | st.lists(TERMS, max_size=3), st.booleans())
def test_any_selector_is_undone_by_itself_or_refused_with_no_change(names, selector, pending):
    board = Switchboard()
    domain = board.add_domain("db", names)
    try:
        board.register(domain, selector, id, pending=pending)
    except SwitchboardError as error:
        assert str(error).isprintable() and board.stats().registrations == 0
    else:
        assert pending or active(domain)
        assert board.unregister(domain, selector, id)
    assert not active(domain)


@settings(max_examples=250)
@given(NOISE)
def test_what_events_accepts_the_board_accepts(text):
    try:
        domain, glob = split_selector(text)
    except SwitchboardError:
        return
    assert text in (domain, f"{domain}:{glob}")
    assert Switchboard().register(domain, glob, id, pending=True).active


def test_no_glob_takes_exponential_time():
    run_capped("""
        import switchboard
        board = switchboard.Switchboard()
        domain = board.add_domain("db", ["a" * 255, "é" * 127])
        for piece in "*a", "*?", "*[a]", "*é", "[", "[[:", "[a-":
            board.register(domain, piece * (254 // len(piece.encode())) + "b", id, pending=True)
        assert not any(callback.active for callback in domain)
    """)
