"""`--prompt`."""

import json
from typing import Any

from conformance.driver.principal import Principal
from conformance.protocol.commands import Command


def expect_prompt_refused_on_a_pipe(principal: Principal, command: Command[Any]) -> None:
    """The pipe holds a valid request on two lines, so neither ignoring the flag nor prompting gives `usage` by luck."""
    two_lines = json.dumps(command.document).replace("{", "{\n", 1).encode() + b"\n"
    principal.refused("4.4.10.c", command.with_flags("--prompt").with_stdin(two_lines), "usage")
