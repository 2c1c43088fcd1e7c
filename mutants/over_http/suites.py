"""The conformance suite on the reference server, as the toolkit's matrix sees it."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import json, structs

from conformance.api import Adapter, Case, Unusable, all_cases, first_describe
from mutants.over_http import choice
from mutants.program import SERVER, SERVER_ON_BUILDS
from mutants.server_catalogue import TOKEN_VARIABLE, WITH_TOKEN
from mutants.suite import ConformanceSuite, result_of, settings_for
from mutants.toolkit import Catalogue
from mutants.toolkit.matrix import BrokenBuild, CaseInfo, Launcher, Refused, Result, Session

_TOKEN = "the-operators-create-token"
# A case that waits for a lapse gets a server with this shortest lease, and is told so. Or each would take 31 s.
_SHORT_LEASE = 1


class ServerSuite(ConformanceSuite):
    """Each case has a server of its own, on an empty store, so that the trace shows which case calls which seam."""

    program = SERVER
    subject = "server"

    def cases(self) -> list[CaseInfo]:
        return [
            structs.replace(case, is_long=case.is_long or _waits_for_a_lapse(all_cases()[case.id]))
            for case in super().cases()
        ]

    @contextlib.contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        os.environ[TOKEN_VARIABLE] = _TOKEN
        settings = settings_for("--bap-server=http://127.0.0.1", options, tier)
        arguments = ["--prefix=/brigade", *([f"--create-token-env={TOKEN_VARIABLE}"] if WITH_TOKEN in options else [])]

        def run(case_id: str, launcher: Launcher) -> Result:
            case = all_cases()[case_id]
            shortest = _SHORT_LEASE if _waits_for_a_lapse(case) else advertised.lease.min_seconds
            told = structs.replace(advertised, lease=structs.replace(advertised.lease, min_seconds=shortest))
            with _serving(launcher, settings.adapter, [*arguments, f"--shortest-lease={shortest}"]) as adapter:
                return result_of(case, adapter, told, settings.tier)

        try:
            with _serving(launcher, settings.adapter, arguments) as adapter:
                advertised = first_describe(adapter)
        except Unusable as refusal:
            raise Refused(str(refusal)) from None
        yield Session(run, json.encode(advertised).decode())


class BackendSuite(ServerSuite):
    """The adapter's builds that live in the backend's logic. Their whole sets are the adapter's matrix's to check."""

    program = SERVER_ON_BUILDS
    runs_only_declared = True

    def cases(self) -> list[CaseInfo]:
        return [case for case in super().cases() if case.id in choice.shared_cases()]

    def catalogue(self) -> Catalogue:
        return choice.catalogue()


def _waits_for_a_lapse(case: Case) -> bool:
    return case.cost.outlives_lease != "no"


@contextlib.contextmanager
def _serving(launcher: Launcher, adapter: Adapter, arguments: Sequence[str]) -> Iterator[Adapter]:
    """The same server as the suite sees it, at the URL of a new one."""
    assert adapter.server
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        ours, theirs = os.pipe()
        with open(ours) as output:
            with open(theirs, "wb"), open(os.devnull) as nothing:
                streams, env = (nothing.fileno(), theirs, log.fileno()), {"TMPDIR": folder, TOKEN_VARIABLE: _TOKEN}
                child = launcher.start(["--root=store", *arguments], streams, env=env, cwd=folder)
            url = output.readline().strip()
        try:
            if url:
                yield replace(adapter, server=replace(adapter.server, url=url))
        finally:
            if (status := child.poll() if url else child.wait()) is None:
                os.kill(child.pid, signal.SIGKILL)
                child.wait()
        if status is not None:
            log.seek(0)
            raise BrokenBuild(f"the server ended with status {status}: {log.read().decode(errors='replace')}")
