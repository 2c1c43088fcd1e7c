"""Adds its script to the result of a failed case, in the worker that ran it."""

from msgspec.structs import replace

from conformance.runner.result import CaseResult
from conformance.world.world import World


def with_script(result: CaseResult, world: World) -> CaseResult:
    """The failure matters more than its script, so nothing that goes wrong here may change the verdict."""
    try:
        if server := world.adapter.server:
            from conformance.repro import curl

            return replace(result, repro=curl.build(result, world, server))
        from conformance.repro.script import build  # Only now, as it imports the script engine.

        return replace(result, repro=build(result, world))
    except ImportError:
        why = "as another package has taken the place of our `txtar`; install bap-conformance again"
    except Exception as error:
        why = f"through a fault in the suite: {type(error).__name__}"
    return replace(result, notes=(*result.notes, f"--bap-repro wrote no script, {why}"))
