"""Advice is a note and never a failure, and the reference gets none but on its credentials."""

import pytest

from conformance.cases import watching
from conformance.checks.credentials import advise_on_identity, advise_on_revoked_copy, listing_from_a_copy
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import bare
from conformance.world import advice
from tests.conformance.support import ADVERTISED, ALL_ADVERTISED, BIN, play, script, wrapper

FAILS, NEEDS = "the upstream's suite fails this", "the upstream's harness needs this"
EXAMPLE = "brg1.my-team.0123abcd"


def build(directory, name):
    return script(directory / "adapter", f'exec "{BIN}/bap-mutants" run {name} "$@"')


def advice_in(result, rule):
    assert result.status == "pass", result.reason
    return [note for note in result.notes if note.startswith(f"Advice {rule} ")]


def is_noted(result, rule, *phrases):
    return any(all(phrase in note for phrase in phrases) for note in advice_in(result, rule))


@pytest.mark.parametrize(
    ("does", "phrase"),
    [
        ('printf " "', "white space ahead"),
        ('printf %s "$("$REAL" "$@")"; exit', "exactly one line feed"),
        ('"$REAL" "$@"; echo; exit', "exactly one line feed"),
        ("""printf '%s\\r\\n' "$("$REAL" "$@")"; exit""", "exactly one line feed"),
    ],
    ids=["a leading space", "no line feed", "two", "CRLF"],
)
def test_white_space_around_the_envelope(does, phrase, tmp_path):
    assert is_noted(play("C-18", tmp_path, wrapper(tmp_path, "describe*", does)), "4.1.l", phrase, FAILS)


def test_an_event_line_over_a_mebibyte(tmp_path):
    def body(alice):
        alice.watch(alice.session()).heartbeat()

    assert is_noted(play(body, tmp_path, build(tmp_path, "long-event-lines")), "4.4.9.m", NEEDS)


def test_a_slow_poll_that_the_user_declared(tmp_path, monkeypatch):
    assert not advice_in(play("C-35", tmp_path, poll_interval=6), "4.4.9.n")

    monkeypatch.setattr(advice, "DELIVERY_SECONDS", 0)
    assert is_noted(play("C-35", tmp_path, poll_interval=6), "4.4.9.n", FAILS)


@pytest.mark.parametrize(
    ("on", "does", "phrase"),
    [
        ("session*", f"echo {EXAMPLE} >&2", "stderr holds"),
        ("session*", f'"$REAL" "$@" | sed "s/^{{/{{\\"help\\":\\"{EXAMPLE}\\",/"; exit', "stdout holds"),
        ("session*", f'echo {EXAMPLE} > "$HOME/help"', "the file alice/home/help"),
        ("describe*", "echo 'secrets start with brg1.' >&2", "`describe` holds `brg1.`"),
    ],
    ids=["stderr", "stdout", "a file", "describe"],
)
def test_text_that_looks_like_a_secret(on, does, phrase, tmp_path):
    def body(alice):
        alice.profile()
        alice.session()

    result = play(body, tmp_path, wrapper(tmp_path, on, does))

    assert is_noted(result, "4.5.14.c", phrase, FAILS)
    assert EXAMPLE not in str(result.notes)


def test_the_pattern_of_a_secret_in_a_help_text_is_no_lookalike(tmp_path):
    adapter = wrapper(tmp_path, "session*", "echo 'a secret is brg1.<team_ref>.<secret>' >&2")

    assert play("C-10", tmp_path, adapter).notes == ()


@pytest.mark.parametrize("name", ["no-profile-verbs", "profile-verbs-refuse"])
def test_an_init_that_cannot_be_forced(name, tmp_path):
    assert is_noted(play("X-32", tmp_path, build(tmp_path, name)), "4.2.e", NEEDS)


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("init-overwrites", "X-32"),
        ("reset-keeps-profile", "X-33"),
        ("revoke-resets", "X-34"),
        ("profile-verbs-refuse", "X-33"),
    ],
)
def test_profile_verbs_that_do_something_else(name, case, tmp_path):
    assert advice_in(play(case, tmp_path, build(tmp_path, name)), "4.2.c")


@pytest.mark.parametrize("member", ["model", "context_used_tokens", "human_label"])
def test_a_cap_that_goes_with_its_capability(member, tmp_path):
    adapter = wrapper(tmp_path, '"session register"', f"""sed 's/"{member}"/"x_unknown"/' | "$REAL" "$@"; exit""")

    (note,) = advice_in(play("X-35", tmp_path, adapter), "4.4.2.h")

    assert f"`{member}`" in note
    assert FAILS not in note


def test_members_that_are_reported_without_their_capability(tmp_path):
    result = play("X-43", tmp_path, advertised=Advertised(capabilities=(*ADVERTISED.capabilities, "session.model")))

    notes = advice_in(result, "4.4.3.d")
    assert [note.split("`")[1] for note in notes] == ["context_used_tokens", "brigade_version", "sync_peer"]
    assert not any(FAILS in note for note in notes)


@pytest.mark.parametrize(
    ("name", "case", "rule", "phrases"),
    [
        ("request-ids", "C-15", "4.3.j", ["`session close`"]),
        ("request-ids", "C-30", "4.3.j", ["`message ack`"]),
        ("chatty-watch", "C-33", "4.4.9.o", ["kind of event", "retryable `error`"]),
        ("unknown-members", "C-51", "4.4.10.ac", ["further members"]),
        ("lenient-admin", "C-49", "4.4.10.ad", ["`joined_secret_version`"]),
    ],
)
def test_what_only_the_upstreams_suite_fails(name, case, rule, phrases, tmp_path):
    result = play(case, tmp_path, build(tmp_path, name), ALL_ADVERTISED)

    assert all(is_noted(result, rule, phrase, FAILS) for phrase in phrases)


def test_a_late_ready(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_ADVISED_READY_SECONDS", 60)
    assert play("C-33", tmp_path).notes == ()

    monkeypatch.setattr(watching, "_ADVISED_READY_SECONDS", 0)
    assert is_noted(play("C-33", tmp_path), "4.4.9.p", FAILS)


def test_a_failed_create_that_binds_the_profile(tmp_path):
    assert advice_in(play("X-22", tmp_path, build(tmp_path, "failed-create-binds")), "4.4.10.aa")


def test_a_copy_of_a_revoked_credential(tmp_path):
    (note,) = play("X-34", tmp_path, advertised=ALL_ADVERTISED).notes
    assert note.startswith("Advice 4.2.c is not followed: a copy")

    def body(bob):
        from_a_copy = listing_from_a_copy(bob)
        bob.do(bare("profile revoke-credentials"))
        advise_on_revoked_copy(bob, from_a_copy)

    # That build ends the membership at the backend.
    assert not advice_in(play(body, tmp_path, build(tmp_path, "revoke-resets")), "4.2.c")


def test_a_teammates_ref_in_ones_own_profile(tmp_path):
    def body(alice, bob):
        advise_on_identity(bob, alice)
        assert bob.register().principal_ref == bob.ref

    assert is_noted(play(body, tmp_path), "4.5.5.b", "read another's messages")

    # A credential that the ref alone does not make up: it is kept encoded, and put back before each command.
    kept = '"$BRIGADE_CONFIG_DIR"/profiles/*/credential.json'
    seal = f"""[ -f "$HOME/sealed" ] && base64 -d < "$HOME/sealed" | tee {kept} > /dev/null
"$REAL" "$@" || exit
[ "$1" != team ] || cat {kept} | base64 > "$HOME/sealed"
"""
    assert not advice_in(play(body, tmp_path, script(tmp_path / "sealed", seal)), "4.5.5.b")


# Between them these meet each piece of advice, and have the suite's own secrets, tickets and lookalikes on disk.
@pytest.mark.parametrize("case", ["C-05", "C-15", "C-51", "X-22", "X-26", "X-32", "X-33", "X-43", "X-62"])
def test_the_reference_gets_no_note(case, tmp_path):
    result = play(case, tmp_path, advertised=ALL_ADVERTISED)

    assert (result.status, result.notes) == ("pass", ())


def test_the_reference_keeps_its_caps_whatever_is_advertised(tmp_path):
    assert not advice_in(play("X-35", tmp_path), "4.4.2.h")
