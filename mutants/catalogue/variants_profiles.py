"""Legal builds that keep a profile in another form (4.8), trust it (4.5.5.b), or have their own verbs (4.2.c)."""

from __future__ import annotations

import json

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

PROFILE_PATH = "adapter_fs.profiles:profile_path"


@variant("profile-elsewhere", replaces="adapter_fs.profiles:profiles_directory", covers="4.4.1.c")
def keep_profiles_with_the_state(call: fs.invocation.Call) -> str:
    """Keeps profiles in the state directory, in hidden JSON files of another name."""
    return f"{fs.invocation.state_dir(call)}/accounts"


@keep_profiles_with_the_state.also(replaces=PROFILE_PATH)
def hide_the_profile(call: fs.invocation.Call) -> str:
    return f"{fs.profiles.directory(call)}/.binding"


@variant(
    "profile-not-json",
    replaces="adapter_fs.profiles:encode_profile",
    covers="4.4.1.c",
    options="--adapter-rebind={python} -m mutants.admin rebind profile-not-json",
)
def write_assignments(profile: fs.aliases.Json) -> bytes:
    """Keeps a profile as lines of `name = value`."""
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in profile.items()).encode()


@write_assignments.also(replaces="adapter_fs.profiles:decode_profile", raises=ValueError)
def read_assignments(data: bytes) -> fs.aliases.Json:
    return {name: json.loads(value) for name, value in (line.split(" = ", 1) for line in data.decode().splitlines())}


@write_assignments.also(replaces=PROFILE_PATH)
def name_it_for_its_form(call: fs.invocation.Call) -> str:
    return f"{fs.profiles.directory(call)}/profile.toml"


@variant("init-overwrites", replaces="adapter_fs.verbs.profile:check_replaceable", covers="4.2.c")
def always_force(call: fs.invocation.Call) -> None:
    """Replaces an existing profile without `--force`."""


@variant("reset-keeps-profile", replaces="adapter_fs.verbs.profile:reset", covers="4.2.c")
def remove_only_the_credential(call: fs.invocation.Call) -> fs.aliases.Json:
    """Removes the credential on `profile reset`, and keeps the profile."""
    return {**fs.verbs.profile.revoke_credentials(call), "state": "unconfigured"}


@variant("revoke-resets", replaces="adapter_fs.verbs.profile:revoke_credentials", covers="4.2.c")
def remove_the_profile_too(call: fs.invocation.Call) -> fs.aliases.Json:
    """Removes the whole profile on `profile revoke-credentials`."""
    return {**fs.verbs.profile.reset(call), "state": "unauthenticated"}


def refusal() -> fs.errors.ProtocolError:
    return fs.errors.config("managed", "profiles are managed by the administrator")


@variant("profile-verbs-refuse", replaces="adapter_fs.verbs.profile:init", covers=["4.2.c", "4.2.e"])
def refuse_to_init(call: fs.invocation.Call) -> fs.aliases.Json:
    """Knows the `profile` verbs that change something, and refuses them all."""
    raise refusal()


@refuse_to_init.also(replaces="adapter_fs.verbs.profile:reset")
@refuse_to_init.also(replaces="adapter_fs.verbs.profile:revoke_credentials")
def refuse_to_remove(call: fs.invocation.Call) -> fs.aliases.Json:
    raise refusal()


@variant("profile-says-who", replaces="adapter_fs.profiles:require_identity", covers="4.5.5.b")
def believe_the_profile(original: Original[fs.profiles.Identity], call: fs.invocation.Call) -> fs.profiles.Identity:
    """Serves whichever principal the profile names, whatever the credential says."""
    identity = original(call)
    identity.principal_ref = fs.profiles.require_profile(call).get("principal_ref", identity.principal_ref)
    return identity


@variant("failed-create-binds", replaces="adapter_fs.verbs.team:create", covers="4.4.10.aa")
def write_the_secret_last(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Creates the team and binds the profile, and only then finds that it cannot write `--secret-file`."""
    try:
        return original(call)
    except fs.errors.ProtocolError as error:
        if error.details.get("reason") == "secret_file_unwritable":
            del call.flags["secret-file"]
            original(call)
        raise
