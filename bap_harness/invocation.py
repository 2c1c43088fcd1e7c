"""One run of `bap-harness`: its command line, environment and streams."""

from collections.abc import Collection, Sequence
from typing import BinaryIO

from bap_harness import config
from bap_harness.errors import HarnessError
from bap_harness.log import LEVELS, Log

MOST_PATIENCE = 100


def usage(message: str, reason: str = "") -> HarnessError:
    return HarnessError("usage", message, reason)


class Arguments:
    """A command's words. Not argparse, which is slow to import, repeats what it rejects and refuses a value `-x`."""

    def __init__(self, words: Sequence[str], values: Collection[str] = (), switches: Collection[str] = ()) -> None:
        self._flags: dict[str, list[str]] = {}
        self.rest: list[str] = []
        """Every other word, in order, and with the `--` that ends the flags."""
        remaining = iter(words)
        for word in remaining:
            name, equals, value = word[2:].partition("=") if word.startswith("--") else ("", "", "")
            if word == "--":
                self.rest += [word, *remaining]
            elif name in values:
                if (given := value if equals else next(remaining, None)) is None:
                    raise usage(f"--{name} needs a value")
                self._flags.setdefault(name, []).append(given)
            elif name in switches and not equals:
                self._flags[name] = [""]
            else:
                self.rest.append(word)

    def __contains__(self, name: str) -> bool:
        return name in self._flags

    def __getitem__(self, name: str) -> str:
        return self._flags.get(name, [""])[-1]

    def every(self, name: str) -> list[str]:
        return self._flags.get(name, [])

    def operands(self) -> list[str]:
        end = self.rest.index("--") if "--" in self.rest else len(self.rest)
        if any(word.startswith("-") for word in self.rest[:end]):
            raise usage("unknown flag (an id that starts with a dash goes after --)")
        return self.rest[:end] + self.rest[end + 1 :]

    def alone(self) -> "Arguments":
        if self.operands():
            raise usage("this command takes flags only")
        return self


class Invocation:
    def __init__(self, env: config.Env, cwd: str, stdin: BinaryIO, stdout: BinaryIO, stderr: BinaryIO) -> None:
        self.env, self.cwd = env, cwd
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self.log = Log(lambda line: _write(stderr, line), token=config.token(env))
        self.json = False
        self.patience = 1.0
        """Every deadline is multiplied by this."""
        self.deadline = float("inf")
        """When a hook's budget ends, by the monotonic clock."""

    @property
    def in_session(self) -> bool:
        return config.in_session(self.env)

    def take_global_flags(self, words: Sequence[str]) -> list[str]:
        given = Arguments(words, ("log-level", "patience"), ("json",))
        self.json = "json" in given
        if "log-level" in given and given["log-level"] not in LEVELS:
            raise usage("--log-level must be error, warn, info or debug")
        level = given["log-level"] or config.own_variable(self.env, "LOG_LEVEL")
        self.log.level = level if level in LEVELS else "info"
        if "patience" in given:
            try:
                self.patience = float(given["patience"])
            except ValueError:
                self.patience = 0
            if not 1 <= self.patience <= MOST_PATIENCE:
                raise usage(f"--patience must be a number from 1 to {MOST_PATIENCE}")
        return given.rest

    def print(self, text: str) -> None:
        _write(self.stdout, f"{text}\n".encode(errors="replace"))

    def tell(self, text: str, end: str = "\n") -> None:
        _write(self.stderr, f"{text}{end}".encode(errors="replace"))


def _write(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()
