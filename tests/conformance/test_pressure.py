"""X-160 fills a pipe on any system."""

import fcntl

from tests.conformance.support import ALL_ADVERTISED, BIN, broken_rules, play, script


def test_a_watch_that_drops_events_at_a_full_pipe_fails_where_a_pipe_cannot_be_shrunk(tmp_path, monkeypatch):
    monkeypatch.delattr(fcntl, "F_SETPIPE_SZ", raising=False)
    dropping = f'''[ "$2" = watch ] && exec '{BIN}/bap-mutants' run full-pipe-drops-events "$@"; exec "$REAL" "$@"'''

    result = play("X-160", tmp_path, script(tmp_path / "adapter", dropping), ALL_ADVERTISED)

    assert broken_rules(result) == ["4.4.9.d"]
