"""`describe`, which reads the profile and creates nothing (4.2.a)."""

from __future__ import annotations

from adapter_fs import profiles
from adapter_fs.wire import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call


def describe(call: Call) -> Json:
    return render.describe_result(render.described_profile(profiles.status(call)))
