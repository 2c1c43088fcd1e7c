"""Points a profile at another team, or another principal, behind the adapter's back."""

import contextlib
import enum
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from conformance.carrier.profile import Profile
from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes.directories import files_under
from conformance.protocol import commands
from conformance.protocol.answers import Success
from conformance.protocol.violation import Violation
from conformance.world.base import BaseWorld
from conformance.world.mentions import Mention, is_in_a_binary_file, is_value_in, mentions_of, rewritten
from conformance.world.principal import Principal
from conformance.world.provisioning import hook_document

NO_HOOK = ("none",)
"""`--adapter-rebind=none`: the user says that the credential alone decides the team."""
# Each costs a `describe`, and a log or a store can mention a short ref a thousand times.
_MOST_EDITS = 60

Edit = frozenset[Mention]


class _Effect(enum.Enum):
    """What an edit does to `session list`, once `describe` shows it."""

    FOLLOWED = enum.auto()
    IGNORED = enum.auto()
    DAMAGED = enum.auto()


def as_an_outsider(world: BaseWorld) -> str:
    """What a report calls the part of a case that uses `rebound`."""
    return f"a {'principal that names' if world.is_server else 'profile that is bound to'} a team it never joined"


@contextlib.contextmanager
def rebound(principal: Principal, team_ref: str) -> Iterator[None]:
    """For a check that needs the adapter to go by the team that its profile names."""
    with pointed_at(principal, team_ref) as is_followed:
        if not is_followed:
            raise Unchecked("capability", "the credential alone decides the team, whichever one the profile names")
        yield


@contextlib.contextmanager
def pointed_at(principal: Principal, team_ref: str) -> Iterator[bool]:
    """Gives False where the profile's team is only a note of the one that the credential decides."""
    if principal.world.is_server:
        with _naming(principal, team_ref):
            yield True
        return
    hook = principal.world.adapter.rebind
    if hook and hook != NO_HOOK:
        with _by_hook(principal, team_ref):
            yield True
        return

    second_best: dict[_Effect, Edit] = {}
    shown: list[Edit] = []
    for edit, is_surely_a_profile in itertools.islice(_edits(principal, shown), _MOST_EDITS):
        with _edited(principal, edit, principal.team.ref, team_ref):
            if not _shows_only_that_change(principal, team_ref):
                continue
            answer = principal.attempt(commands.list_sessions())
            if isinstance(answer, Success):
                effect = _Effect.IGNORED if answer.result.team_ref == principal.team.ref else _Effect.FOLLOWED
                # The file may be the backend's own, and then the edit has made a real member.
                if effect is _Effect.FOLLOWED and not is_surely_a_profile:
                    continue
            else:
                effect = _Effect.DAMAGED if answer.error.code in ("unauthenticated", "config") else _Effect.FOLLOWED
            if effect is _Effect.FOLLOWED:
                yield True
                return
        shown.append(edit)
        second_best[effect] = max(second_best.get(effect, edit), edit, key=len)

    # The team that counts may be the one in a file that cannot be edited.
    if second_best and not is_in_a_binary_file(principal.team.ref, _own_files(principal)):
        is_ignored = _Effect.IGNORED in second_best
        edit = second_best[_Effect.IGNORED if is_ignored else _Effect.DAMAGED]
        with _edited(principal, edit, principal.team.ref, team_ref):
            yield not is_ignored
    elif hook == NO_HOOK:
        raise Unchecked("option", "--adapter-rebind=none says that the credential alone decides the team")
    else:
        raise NotSetUp(
            "whether an outsider is kept out cannot be tried, as no edit of a text file points the profile at another "
            "team; pass --adapter-rebind=CMD, or --adapter-rebind=none if the credential alone decides the team"
        )


@contextlib.contextmanager
def posing_as(principal: Principal, other: Principal) -> Iterator[bool]:
    """Writes the other's ref wherever the principal's own text files hold its own. Gives whether any did."""
    mentions = mentions_of(principal.ref, _own_files(principal))
    edit = frozenset(each for each in mentions if each.is_likely or "principal" in each.place.lower())
    with _edited(principal, edit, principal.ref, other.ref):
        yield bool(edit)


def files_naming_team(team_ref: str, *directories: Path) -> list[Path]:
    return sorted({each.path for each in mentions_of(team_ref, files_under(*directories)) if each.is_likely})


def overwrite(path: Path, content: bytes) -> None:
    """Keeps the mode, which an adapter may check, even if that is read-only."""
    mode = path.stat().st_mode
    path.chmod(0o600)
    path.write_bytes(content)
    path.chmod(mode)


@contextlib.contextmanager
def _naming(principal: Principal, team_ref: str) -> Iterator[None]:
    environment = principal.environment
    own = Profile.of(environment).team_ref
    structs.replace(Profile.of(environment), team_ref=team_ref).save(environment)
    try:
        yield
    finally:
        structs.replace(Profile.of(environment), team_ref=own).save(environment)


@contextlib.contextmanager
def _by_hook(principal: Principal, team_ref: str) -> Iterator[None]:
    try:
        _run_rebind(principal, team_ref)
        answer = principal.attempt(commands.describe_profile())
        if not (isinstance(answer, Success) and answer.result.profile.team_ref == team_ref):
            raise NotSetUp(
                "after --adapter-rebind, `describe` does not show the team", f"{team_ref}, for {principal.name}"
            )
        yield
    except BaseException:
        # A failure to undo must not take the place of what the case found.
        with contextlib.suppress(NotSetUp):
            _run_rebind(principal, principal.team.ref)
        raise
    _run_rebind(principal, principal.team.ref)


def _run_rebind(principal: Principal, team_ref: str) -> None:
    world = principal.world
    document = hook_document(principal, principal.team) | {"team_ref": team_ref}
    world.runner.run_hook("--adapter-rebind", world.adapter.rebind, principal.environment, document)


def _shows_only_that_change(principal: Principal, team_ref: str) -> bool:
    try:
        answer = principal.attempt(commands.describe_profile())
    except Violation:
        # An edit is a guess, and what a damaged file does to `describe` is another case's subject.
        return False
    if not isinstance(answer, Success):
        return False
    profile = answer.result.profile
    return (profile.team_ref, profile.principal_ref) == (team_ref, principal.ref)


def _edits(principal: Principal, shown: list[Edit]) -> Iterator[tuple[Edit, bool]]:
    """Each edit once, with whether its files are known to be the profile's.

    `shown` grows meanwhile, by the edits that changed `describe` and were not followed.
    """
    team_ref, own_files = principal.team.ref, _own_files(principal)
    own = _likely_first(mentions_of(team_ref, own_files))
    tried: set[Edit] = {frozenset()}

    def untried(*edits: Edit) -> Iterator[Edit]:
        for edit in edits:
            if edit not in tried:
                tried.add(edit)
                yield edit

    # Every copy at once comes first, since an adapter may refuse a profile whose copies disagree.
    likely = frozenset(each for each in own if each.is_likely)
    by_file = [frozenset(each for each in likely if each.path == path) for path in sorted({m.path for m in likely})]
    for edit in untried(likely, *by_file, frozenset(own), *(frozenset([each]) for each in own)):
        yield edit, True
    if shown:
        # `describe` may read one copy, and the other commands another.
        smallest = min(shown, key=len)
        yield from ((edit, True) for edit in untried(*(smallest | {each} for each in own)))
        return

    if principal.world.adapter.accounts:  # Other cases are using the shared files.
        return
    # The backend's own records may be among these, so they are changed one mention at a time.
    shared = mentions_of(team_ref, set(principal.environment.shared_files()) - set(own_files))
    profiles = {path for path in {each.path for each in shared} if is_value_in(path, principal.name)}
    for mention in sorted(_likely_first(shared), key=lambda each: each.path not in profiles):
        yield frozenset([mention]), mention.path in profiles


def _likely_first(mentions: list[Mention]) -> list[Mention]:
    return sorted(mentions, key=lambda each: not each.is_likely)


def _own_files(principal: Principal) -> list[Path]:
    """Those in its own directories, and those in the shared ones whose path has the profile's name."""
    environment = principal.environment
    name = re.compile(rf"(?<![A-Za-z0-9]){re.escape(environment.profile)}(?![A-Za-z0-9@])")
    root = environment.home.parents[1]
    named = [path for path in environment.shared_files() if name.search(str(path.relative_to(root)))]
    return [*files_under(environment.config, environment.home), *named]


@contextlib.contextmanager
def _edited(principal: Principal, edit: Edit, own_ref: str, new_ref: str) -> Iterator[None]:
    own_acts = principal.world.runner.transcript.own_acts
    originals: dict[Path, bytes] = {}
    try:
        for path in sorted({each.path for each in edit}):
            # A command may have written the file since the mentions were found, and moved them.
            places = {(each.place, each.spell) for each in edit if each.path == path}
            if here := [each for each in mentions_of(own_ref, [path]) if (each.place, each.spell) in places]:
                originals[path], spell = path.read_bytes(), here[0].spell
                own_acts.add("rebind", str(path), spell(own_ref), spell(new_ref), *(each.place for each in here))
                overwrite(path, rewritten(originals[path], here, new_ref))
        yield
    finally:
        for path, content in originals.items():
            with contextlib.suppress(FileNotFoundError):
                overwrite(path, content)
                own_acts.add("restore", str(path))
