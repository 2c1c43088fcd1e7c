"""The lines under "Notes:", and the exchanges that the JSON report keeps for them."""

from tests.conformance.support import REFERENCE, script, suite, wrapper

_BUSY = '{"ok":false,"protocol_version":"1","error":{"code":"unavailable","message":"no %s","retryable":true}}'


def test_the_exchange_of_a_note_or_of_a_busy_backend_holds_no_private_value(tmp_path):
    busy_once = f"""mkdir "$TMPDIR/seen" && printf '{_BUSY}' "$KEY" && exit 9"""
    teardown = script(tmp_path / "teardown", 'echo "kept $KEY"; exit 1')
    options = ["--bap-case=C-12", "--adapter-env=KEY=Zq8hunter2", f"--adapter-teardown={teardown}"]

    done, report = suite(tmp_path, wrapper(tmp_path, "'session list'", busy_once), *options)

    (result,) = report["results"]
    assert '"no [secret]"' in result["busy"]["first"]["stdout"]
    assert "kept [secret]\n" in [each["exchange"]["stdout"] for each in result["noted"]]
    assert "the suite met 1 answer of `unavailable`, and repeated those commands." in done.stdout
    assert "hunter2" not in done.stdout + str(report)


def test_an_exchange_without_an_answer_says_so(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-18", "--adapter-teardown=false")

    assert "$ --adapter-teardown -> nothing on stdout\n" in done.stdout


def test_a_part_that_a_case_leaves_out_twice_is_noted_once(tmp_path):
    done, report = suite(tmp_path, REFERENCE, "--bap-case=X-02", "--adapter-accounts=30")

    assert len(report["results"][0]["notes"]) == 1
    assert "\n  X-02: Not checked: what `describe` creates" in done.stdout
