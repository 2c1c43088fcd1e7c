"""Legal builds that keep a profile in another place or form (4.8)."""

from __future__ import annotations

import json

from mutants.catalogue import fs, variant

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
