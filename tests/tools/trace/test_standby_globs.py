"""Standby with selectors that stand for several domains, as that of zones does."""

from switchboard import Switchboard
from switchboard.tools.trace._record.recording import Recording
from switchboard.tools.trace._record.settings import Settings


def test_an_open_span_keeps_its_handler_and_a_later_domain_stays_off(tmp_path, monkeypatch):
    board, seen = Switchboard(), []
    query = board.add_domain("db.main", ["query"])["query"]
    settings = Settings(events=["db.*"], standby=True)
    recording = Recording(board.subscriber("trace"), str(tmp_path), settings, seen.append)
    handler = lambda event: seen.append(event.site.name)  # noqa: E731
    monkeypatch.setattr(recording, "_handler", lambda function: handler)
    for later in "db.second", "db.third":
        recording.turn_on(None, 0, 1)
        assert all(domain["query"].active for domain in board.domains)
        with query.span():
            recording.turn_off()
        board.add_domain(later, ["query"])
        assert not any(domain["query"].active for domain in board.domains)
    assert seen == ["ENTER", "EXIT"] * 2
    recording.stop()
