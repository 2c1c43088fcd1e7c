"""What stays of a caller's commands, and of a text that repeats them."""

import base64
import json
import re
import shlex
from pathlib import Path

import pytest

from bap_masking import Credentials
from bap_masking.vocabulary import PROTOCOL_WORDS


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("node adapter.js serve --verbose", "node adapter.js serve --verbose"),
        ("java -jar adapter.js --root=. --dryRun", "java -jar adapter.js --root=. --dryRun"),
        ("node missing.js", "node [secret]"),
        ("./a --service-role plain --n=1 -x 2", "./a --service-role [secret] --n=[secret] -x [secret]"),
        ("./a Zq7 abcd-efgh -phunter --role --Zq7hunter", "./a [secret] [secret] [secret] --role [secret]"),
        ("env PGPASSWORD=x ./a", "env [secret] [secret]"),
        ("PGPASSWORD=x node", "[secret] node"),
        ("'node adapter.js --role x'", "[secret]"),
        ("./a plainword --role plainword", "./a [secret] --role [secret]"),
        ("./a --db {db} --url=pg://u:p@{db}/x", "./a --db {db} --url=[secret]{db}[secret]"),
    ],
)
def test_what_stays_of_a_command(tmp_path, typed, shown):
    (tmp_path / "adapter.js").touch()
    words = shlex.split(typed)

    assert " ".join(Credentials(str(tmp_path), commands=[words], public=["{db}"]).shown(words)) == shown


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("values", "text", "shown"),
    [
        (["db://me:hunter2@host"], "db://me:hunter2@host refused hunter2", "[secret] refused [secret]"),
        (["abcde", "uvwxyz"], "abcde uvwxyz", "abcde [secret]"),
        (["0123456789abcdef"], "2345678 and 23456789", "2345678 and [secret]"),
        (['line one\n"two"'], r'{"key":"line one\n\"two\""}', '{"key":"[secret]"}'),
        (["a<b>c/d"], r"a\u003cb\u003ec\/d a&lt;b&gt;c/d a%3Cb%3ec%2Fd", "[secret] [secret] [secret]"),
        (["ab\\'cd%41+e"], r"""ab\&#x27;cd%41+e ab\\'cd%41+e ab%5C%27cd%2541%2Be""", "[secret] [secret] [secret]"),
        (["secret"], "[secret] secrets", "[secret] [secret]s"),
        ([json.dumps({"a": {"b": "hunter2"}}, indent=4)], "f(hunter2)\n          ^", "f([secret])\n          ^"),
        (["a" + " " * 20 + "b"], "<a" + " " * 20 + "b>", "<[secret]      [secret]>"),
        (["abcdefgh", "efghijkl"], "<abcdefghijkl>", "<[secret]>"),
        (["hunter2-token"], "Basic " + in_base64("u:hunter2-token"), "Basic dTp[secret]"),
        (["Basic " + in_base64("u:hunter2")], "bad password hunter2", "bad password [secret]"),
        ([json.dumps({"private_key": "AAAA1111\nBBBB2222"})], "key: AAAA1111\nBBBB2222", "key: [secret]"),
        (["pg://h/session_store", "unavailable"], '"session_id" unavailable', '"session_id" unavailable'),
        (["my-message-session"], "my-message-session", "[secret]"),
        (["/usr/bin"], "/usr/bin/node", "/usr/bin/node"),
    ],
)
def test_what_stays_of_an_adapters_text(values, text, shown):
    assert Credentials("/", variables=values).mask(text) == shown


def test_our_own_sentences_lose_only_whole_values():
    credentials = Credentials("/", variables=["pg://h/conformance", "database"])

    assert credentials.mask_own("conformant database pg://h/conformance") == "conformant database [secret]"


def test_every_member_on_the_wire_is_a_protocol_word():
    def members(node):
        if isinstance(node, dict):
            yield from node.get("properties", ())
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from members(child)

    wire = json.loads((Path(__file__).parents[2] / "docs/schemas/wire.json").read_text())

    assert set(re.findall(r"\w+", " ".join(members(wire)))) - PROTOCOL_WORDS == set()
